"""A layout in the making for one table: what the user has said, then what is proposed, then the options."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from loadkin.errors import InputError
from loadkin.meters.files.engine.head import Head
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import name
from loadkin.meters.files.layouts.model import Column, Layout, Role
from loadkin.meters.files.layouts.options import ColumnOptions
from loadkin.meters.files.state import ImportState

_OPEN = Column(role="infer")


class Draft:
    """A column has the role `infer` until the layout, an option or a proposal gives it another."""

    def __init__(self, head: Head, layout: Layout, options: ColumnOptions, state: ImportState) -> None:
        self.head, self.layout, self.options, self.state = head, layout, options, state
        self.samples = [
            Sample(at, key, name(head.names[at]), head.samples[at], at >= len(head.keys) - head.sheet.outer)
            for at, key in enumerate(head.keys)
        ]
        ignored = {self._named(key).key: Column(role="ignore") for key in options.ignore_columns}
        within = head.match((layout.columns or {"*": _OPEN}) | ignored)
        above = dict.fromkeys(head.above if layout.is_open else (), _OPEN) | head.match_above(layout)
        self.columns = {self.samples[at]: column for at, column in within.items()}
        self.columns |= {Sample(-1, key, name(key), (head.above[key],), True): above[key] for key in above}
        self._listed = {self._named(k): sign for k, sign in options.signs.items() if head.find(k) is not None}
        self.label_signs = {} if self._listed else options.signs
        """Of --import-channels and --export-channels, if they name labels and not columns."""
        self.assumed: set[Literal["starts", "meters"]] = set()
        """What was proposed though nothing showed it: that times are starts, or that columns are meters."""
        self._obey_options()

    def question(self, doubt: str, way_on: str = "") -> InputError:
        return InputError(f"{doubt} {self.head.listing} {way_on}".rstrip())

    def having(self, *roles: Role) -> list[Sample]:
        return [sample for sample, column in self.columns.items() if column.role in roles]

    def free(self) -> list[Sample]:
        """The table's own columns that have no role yet."""
        return [sample for sample in self.having("infer") if not sample.is_outer]

    def values(self, variable: str = "celsius") -> list[Sample]:
        """Of weather, only those of one variable."""
        every = self.layout.kind != "weather"
        return [sample for sample in self.having("value") if every or self.columns[sample].name == variable]

    def assign(self, samples: Iterable[Sample], role: Role, **details: Any) -> None:
        """What has been said of a column in that role stands, and `details` fill in the rest."""
        for sample in samples:
            given = self.columns[sample] if self.columns[sample].role == role else Column(role=role)
            self.columns[sample] = replace(given, **{k: details[k] for k in details if not vars(given)[k]})

    def take(self, role: Role, samples: Iterable[Sample], most: int | None = 1) -> None:
        """Give a role to the first of these, unless a column has it."""
        if not self.having(role):
            self.assign([*samples][:most], role)

    def state_unit(self, sample: Sample, said: str | None, *, by_row: bool) -> None:
        """A unit is never guessed, and --unit may not contradict the one that the file has `said`."""
        given = self.options.unit
        if given and said not in (None, given):
            raise InputError(f"it gives {sample.key!r} in {said}, but --unit says {given}.")
        self.assign([sample], "value", unit=said, pattern=sample.suffix and f"(.*?) ?{sample.suffix}")
        if not (given or self.columns[sample].unit or self.layout.values.unit or by_row):
            choices = "C, F or K" if self.layout.kind == "weather" else "kWh, Wh, kW or W"
            raise InputError(f"the unit of {sample.key!r} is not stated. Give --unit {choices}.")

    def say(self, section: str, **details: Any) -> None:
        self.layout = replace(self.layout, **{section: replace(getattr(self.layout, section), **details)})

    def finished(self, *, refused: bool = False) -> Layout:
        """If the file was `refused`, what is in doubt stays open, so that this layout alone asks again."""
        head, table = self.head, self.layout.table
        self._override_details()
        self.say("table", skip=head.skip, header_rows=head.header_rows, separator=head.sheet.separator)
        self.say("table", path=head.sheet.path or None, names=() if head.header_rows else table.names)
        if refused and "starts" in self.assumed:
            self.say("time", stamps=None)
        above, within = {key: one for key, one in self.layout.above.items() if key not in head.above}, {}
        for one, column in self.columns.items():
            if one.index < 0:
                above = above if column.role in ("infer", "ignore") else {one.key: column} | above
            elif column.role == "infer" and (one.is_outer or not refused):
                within[one.key] = Column(role="ignore" if one.has_no_bearing else "unused")
            else:
                within[one.key] = _OPEN if refused and column.meter and "meters" in self.assumed else column
        return replace(self.layout, signature=None, above=above, columns=within)

    def _named(self, key: str) -> Sample:
        if (at := self.head.find(key)) is None:
            raise self.question(f"there is no column {key!r}.")
        return self.samples[at]

    def _obey_options(self) -> None:
        """An option takes its role from the columns that the layout gave it to."""
        for role, key in self.options.by_role.items():
            chosen = [self._named(key)] if key else [*self._listed] if role == "value" else []
            given = "time_of_day" if role == "time" and chosen and chosen[0].holds == "clock" else role
            rivals = self.values() if given == "value" else self.having(given)
            self.assign({*rivals} - {*chosen} if chosen else (), "ignore")
            self.assign(chosen, given)
            if given == "value" and self.layout.kind == "weather":
                self.columns |= {one: replace(self.columns[one], name="celsius") for one in chosen}
        if self.layout.values.meter:
            self.assign([one for one in self.having("meter") if one.is_outer], "ignore")
            if any(column.meter for column in self.columns.values()):
                raise InputError("the layout gives each column a meter, so --meter does not apply.")

    def _override_details(self) -> None:
        def override(samples: Iterable[Sample], **details: Any) -> None:
            if given := {key: value for key, value in details.items() if value is not None}:
                self.columns |= {sample: replace(self.columns[sample], **given) for sample in samples}

        options, channels = self.options, self.having("channel")
        for sample in self.values():
            override([sample], unit=options.unit, scale=options.scale, sign=self._listed.get(sample))
        override(self.values("ghi"), covers=options.ghi_covers)
        override(self.having("time", "end"), format=options.time_format)
        override(self.having("flag") if options.missing_flags else [], labels={})
        override(self.having("flow", "channel") if self.label_signs else [], labels={})
        # Of several columns, one that has none of the listed channels only helps to tell them apart.
        listing = [one for one in channels if self.label_signs.keys() & map(str.strip, one.rows)]
        override([one for one in channels if listing and one not in listing], labels={"*": ""})
