"""Columns that give each row's channel or unit."""

from dataclasses import dataclass

import numpy as np

from loadkin.arrays import Bools
from loadkin.errors import InputError
from loadkin.meters.reading import names
from loadkin.meters.reading.cells import Distinct, trimmed
from loadkin.meters.reading.channels import Channel
from loadkin.meters.reading.header import Column
from loadkin.meters.reading.intake import Intake
from loadkin.meters.reading.names import UNITS, name
from loadkin.meters.reading.plan import Plan
from loadkin.meters.reading.rows import Array
from loadkin.meters.reading.sheet import Batch

NOT_LOAD = "of gas, reactive energy or something else that is not electrical load"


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
        self._load: set[str] = set()
        self._unknown: dict[str, Column] = {}

    def __call__(self, batch: Batch, counted: Bools) -> Labels:
        """`counted` is false for rows that are rejected anyway, whose labels may be anything."""
        plan, channel, not_load, in_kilo, power = self._plan, None, None, None, None
        if plan.unit:
            units = Distinct.of(batch.columns[plan.unit.index])
            found = [name(text).unit or UNITS.get((self._intake.settings.unit or "").lower()) for text in units.texts]
            in_kilo = units.spread(np.array([unit.in_kilo if unit else np.nan for unit in found]))
            power = units.spread(np.array([bool(unit and unit.power) for unit in found], bool))
            not_load = units.spread(np.array([_is_other_unit(text) for text in units.texts], bool))
            counted = counted & ~not_load
        if columns := plan.channels + plan.kinds:
            distinct = [Distinct.of(batch.columns[column.index]) for column in columns]
            key = np.ravel_multi_index([d.codes for d in distinct], [max(len(d.texts), 1) for d in distinct])
            _, firsts, index = np.unique(np.where(counted, key, -1), return_index=True, return_inverse=True)
            numbers = [
                self._number([trimmed(d.texts[int(d.codes[row])]) for d in distinct]) if counted[row] else 0
                for row in firsts
            ]
            channel = np.array(numbers, np.int8)[index]
            not_load = (channel < 0) if not_load is None else not_load | (channel < 0)
        return Labels(channel if channel is not None and (channel > 0).any() else None, not_load, in_kilo, power)

    def _number(self, texts: list[str]) -> int:
        """The channel that a row's labels name, or -1 if it is not load."""
        settings, strong = self._intake.settings, len(self._plan.channels)
        listed = dict.fromkeys(settings.import_channels, "import") | dict.fromkeys(settings.export_channels, "export")
        flows = [listed.get(text) or name(text).flow for text in texts]
        if "other" in flows or (listed and strong and not any(flows[:strong]) and any(texts[:strong])):
            return -1
        if not self._plan.channels:
            return self._intake.channels.number(Channel("export", export=True)) if "export" in flows else 0
        label = " ".join(filter(None, texts[:strong]))
        self._load.add(label)
        if not any(flows[:strong]) and not any(name(text).has(names.IMPORT | names.EXPORT) for text in texts):
            self._unknown[label] = self._plan.channels[0]
        if self._unknown and len(self._load) > 1:
            unknown, column = next(iter(self._unknown.items()))
            raise InputError(
                f"{column.label} has several channels, and {unknown!r} may be import or export. "
                "Give --import-channels and --export-channels; unknown channels in neither are left out."
            )
        return self._intake.channels.number(Channel(label.casefold(), export="export" in flows))


def _is_other_unit(text: str) -> bool:
    return name(text).has(names.NOT_LOAD) or trimmed(text) in ("V", "A")
