"""Columns that give each row's channel or unit."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.files.cells import names
from loadkin.meters.files.cells.distinct import Distinct, trimmed
from loadkin.meters.files.cells.names import UNITS, name
from loadkin.meters.files.intake import Intake
from loadkin.meters.files.rows import Array
from loadkin.meters.files.series.channels import Channel
from loadkin.meters.files.sheets.sheet import Batch
from loadkin.meters.files.tables.plan import Plan

NOT_LOAD = "of gas, reactive energy or something else that is not electrical load"
_CHANNEL_OPTIONS = "Give --import-channels and --export-channels."
_ABOUT_READINGS = names.NOT_LOAD | names.VALUE | names.FILLER | names.IMPORT | names.EXPORT | names.GENERATION
_ABOUT_READINGS |= {"natural", *UNITS}


@dataclass(frozen=True)
class Labels:
    """A place for each row, or None where the table has no such column."""

    channel: Array | None
    not_load: Bools | None
    in_kilo: Array | None
    """NaN for a unit that is not known."""
    power: Bools | None


class Labeller:
    def __init__(self, plan: Plan, intake: Intake) -> None:
        self._plan, self._intake = plan, intake
        self._seen: dict[str, bool] = {}

    def __call__(self, batch: Batch, counted: Bools) -> Labels:
        """`counted` is false for rows that are rejected anyway, whose labels may be anything."""
        plan, channel, not_load, in_kilo, power = self._plan, None, None, None, None
        if plan.roles.unit:
            units = Distinct.of(batch.columns[plan.roles.unit.index])
            found = [
                name(text).unit or UNITS.get((self._intake.settings.unit or "").lower())
                for text in units.texts
            ]
            in_kilo = units.spread(np.array([unit.in_kilo if unit else np.nan for unit in found]))
            power = units.spread(np.array([bool(unit and unit.power) for unit in found], bool))
            not_load = units.spread(np.array([_is_other_unit(text) for text in units.texts], bool))
            counted = counted & ~not_load
        if columns := plan.roles.channels + plan.roles.kinds:
            distinct = [Distinct.of(batch.columns[column.index]) for column in columns]
            key = np.ravel_multi_index([d.codes for d in distinct], [max(len(d.texts), 1) for d in distinct])
            _, firsts, index = np.unique(np.where(counted, key, -1), return_index=True, return_inverse=True)
            numbers = [
                self._number([trimmed(d.texts[int(d.codes[row])]) for d in distinct]) if counted[row] else 0
                for row in firsts
            ]
            channel = np.array(numbers, np.int8)[index]
            not_load = (channel < 0) if not_load is None else not_load | (channel < 0)
        return Labels(
            channel if channel is not None and (channel > 0).any() else None, not_load, in_kilo, power
        )

    def _number(self, texts: list[str]) -> int:
        """The channel that a row's labels name, or -1 if it is not load."""
        settings, roles = self._intake.settings, self._plan.roles
        listed = dict.fromkeys(settings.import_channels, "import")
        listed |= dict.fromkeys(settings.export_channels, "export")
        own, kinds = texts[: len(roles.channels)], texts[len(roles.channels) :]
        flows = [listed.get(text) or name(text).flow for text in own]
        if listed and any(own) and not listed.keys() & own:
            return -1
        flows += [listed.get(text) or _kind_flow(text) for text in kinds]
        if "other" in flows:
            return -1
        label = " ".join(filter(None, own))
        if not listed:
            self._check(
                label, known=any(flows[: len(own)]) or "export" in flows or any(map(_is_import, kinds))
            )
        if not own:
            return self._intake.channels.number(Channel("export", export=True)) if "export" in flows else 0
        return self._intake.channels.number(Channel(label.casefold(), export="export" in flows))

    def _check(self, label: str, *, known: bool) -> None:
        """One channel is the load, whatever its name. Several have to say how they add up."""
        self._seen[label] = self._seen.get(label, False) or known
        doubtful = [seen for seen, clear in self._seen.items() if not clear]
        if any(name(seen).has(names.EXPORT) for seen in self._seen):
            doubtful += [seen for seen in self._seen if name(seen).has(names.GENERATION)]
        if doubtful and len(self._seen) > 1:
            raise InputError(
                f"{self._plan.roles.channels[0].label} has several channels, and it is not clear how "
                f"{doubtful[0]!r} counts. {_CHANNEL_OPTIONS} Channels in neither are left out."
            )


def _kind_flow(text: str) -> str | None:
    """A `type` may describe the customer, so `Water works` is not water and `Solar` need not be export."""
    label = name(text)
    if not label.words or not _ABOUT_READINGS.issuperset(label.words):
        return None
    if label.words in (["solar"], ["pv"]):
        raise InputError(
            f"rows of the type {text!r} may be a home's load or its panels' output. {_CHANNEL_OPTIONS}"
        )
    return label.flow


def _is_import(text: str) -> bool:
    return name(text).has(names.IMPORT)


def _is_other_unit(text: str) -> bool:
    return name(text).has(names.NOT_LOAD) or trimmed(text) in ("V", "A")
