"""A layout in the making for one table: what the user has said, then what is proposed, then the options."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

from loadkin.errors import InputError
from loadkin.meters.files.cells.distinct import Meters
from loadkin.meters.files.engine.head import Head
from loadkin.meters.files.inference.sample import Sample
from loadkin.meters.files.inference.vocabulary import name
from loadkin.meters.files.layouts.model import TIME_ROLES, Column, Layout, Role
from loadkin.meters.files.layouts.options import ColumnOptions


class Draft:
    """It starts with the roles that the layout and the options give. The other columns are `free`."""

    def __init__(self, head: Head, layout: Layout, options: ColumnOptions, meters: Meters) -> None:
        self.head, self.layout, self.options, self.is_stored = head, layout, options, meters.is_stored
        self.samples = [
            Sample(n, key, name(head.names[n]), head.samples[n]) for n, key in enumerate(head.keys)
        ]
        ignored = {self.named(key).key: Column(role="ignore") for key in options.ignore_columns}
        matched = head.match((layout.columns or {"*": Column(role="infer")}) | ignored)
        self.columns = {self.samples[at]: column for at, column in matched.items() if column.role != "infer"}
        self._open = [self.samples[at] for at, column in matched.items() if column.role == "infer"]
        above = head.match_above(layout)
        for at, (label, value) in enumerate(head.above.items(), 1):
            sample = Sample(-at, label, name(label), (value,))
            if label in above:
                self.columns[sample] = above[label]
            elif layout.is_open:
                self._open.append(sample)
        self._listed = {self.named(k): sign for k, sign in options.signs.items() if head.find(k) is not None}
        self.label_signs = {} if self._listed else options.signs
        """Of --import-channels and --export-channels, if they name labels and not columns."""
        self.assumed_starts = False
        """The times were taken as starts, though nothing showed which edge they mark."""
        self._give_roles()

    def named(self, key: str) -> Sample:
        if (at := self.head.find(key)) is None:
            raise self.question(f"there is no column {key!r}.", "")
        return self.samples[at]

    def question(self, doubt: str, way_on: str) -> InputError:
        return InputError(f"{doubt} {self.head.listing} {way_on}".rstrip())

    def is_outer(self, sample: Sample) -> bool:
        """It stands above the table or, in JSON, around it. So it describes values, and holds none."""
        return not 0 <= sample.index < len(self.samples) - self.head.sheet.outer

    def free(self, *, outer: bool = False) -> list[Sample]:
        return [one for one in self._open if one not in self.columns and (outer or not self.is_outer(one))]

    def having(self, *roles: Role) -> list[Sample]:
        return [sample for sample, column in self.columns.items() if column.role in roles]

    def holding(self, variable: str) -> list[Sample]:
        return [sample for sample in self.having("value") if self.columns[sample].name == variable]

    def assign(self, sample: Sample, role: Role, **details: Any) -> None:
        """What has been said of a column in that role stands, and `details` fill in the rest."""
        if (given := self.columns.get(sample)) and given.role == role:
            details |= {key: said for key, said in vars(given).items() if said is not None and key != "role"}
        self.columns[sample] = Column(role=role, **details)

    def take(
        self, role: Role, fits: Callable[[Sample], object], most: int | None = 1, *, outer: bool = False
    ) -> None:
        """Give a role to the first free columns that fit, unless it has been given."""
        if not self.having(role):
            for sample in list(islice(filter(fits, self.free(outer=outer)), most)):
                self.assign(sample, role)

    def take_named(self, *roles: Role) -> None:
        """For columns of whole numbers whose names are among their roles' words."""
        for role in roles:
            named = [one for one in self.free() if one.name.is_one_of(role) and one.mostly(str.isdecimal)]
            self.take(role, named.__contains__)

    def state_unit(self, sample: Sample, said: str | None, choices: str, *, by_row: bool = False) -> None:
        """A unit is never guessed, and --unit may not contradict the one that the file has `said`."""
        given = self.options.unit
        if given and said not in (None, given):
            raise InputError(f"it gives {sample.key!r} in {said}, but --unit says {given}.")
        self.assign(sample, "value", unit=said, pattern=sample.suffix and f"(.*?) ?{sample.suffix}")
        if not (
            given or self.columns[sample].unit or self.layout.values.unit or self.having("unit") or by_row
        ):
            raise InputError(f"the unit of {sample.key!r} is not stated. Give --unit {choices}.")

    def edge_named(self) -> str | None:
        """`end` or `start`, if the names of the times say one."""
        times = self.having(*TIME_ROLES)
        return next((edge for edge in ("end", "start") if any(one.name.has(edge) for one in times)), None)

    def say(self, section: str, **details: Any) -> None:
        self.layout = replace(self.layout, **{section: replace(getattr(self.layout, section), **details)})

    def finished(self) -> Layout:
        """With the options' details, with where the table is, and with every column named."""
        self._give_details()
        head, columns = self.head, dict(self.columns)
        for one in self.free(outer=True):
            if one.index >= 0:
                columns[one] = Column(role="ignore" if one.has_no_bearing else "unused")
        ordered = sorted(columns.items(), key=lambda pair: pair[0].index)
        above = {key: one for key, one in self.layout.above.items() if key not in head.above}
        above |= {one.key: column for one, column in ordered if one.index < 0 and column.role != "ignore"}
        self.say("table", skip=head.skip, header_rows=head.header_rows, separator=head.sheet.separator)
        self.say(
            "table", path=head.sheet.path or None, names=() if head.header_rows else self.layout.table.names
        )
        within = {one.key: column for one, column in ordered if one.index >= 0}
        return replace(self.layout, signature=None, above=above, columns=within)

    def unfinished(self) -> Layout:
        """For a file that is refused. What is in doubt stays open, so that this layout alone asks again."""
        self.columns |= dict.fromkeys(self.free(), Column(role="infer"))
        self.say("time", stamps=None if self.assumed_starts else self.layout.time.stamps)
        return self.finished()

    def _give_roles(self) -> None:
        options = self.options

        def choose(role: Role, key: str | None, rivals: list[Sample] | None = None) -> None:
            """An option takes its role from the columns that the layout gave it to."""
            if key:
                for sample in self.having(role) if rivals is None else rivals:
                    if sample is not self.named(key):
                        self.assign(sample, "ignore")
                self.assign(self.named(key), role)

        of_day = options.time_column and self.named(options.time_column).holds_times
        choose("time_of_day" if of_day else "time", options.time_column)
        choose("meter", options.meter_column)
        choose("station", options.station_column)
        choose("channel", options.channel_column)
        is_weather = self.layout.kind == "weather"
        choose("value", options.value_column, self.holding("celsius") if is_weather else None)
        if is_weather and options.value_column:
            self._override([self.named(options.value_column)], name="celsius")
        if self._listed and not options.value_column:
            for sample in [*self.having("value"), *self._listed]:
                self.assign(sample, "value" if sample in self._listed else "ignore")
        if self.layout.values.meter:
            for sample in filter(self.is_outer, self.having("meter")):
                self.assign(sample, "ignore")
            if any(column.meter for column in self.columns.values()):
                raise InputError("the layout gives each column a meter, so --meter does not apply.")

    def _give_details(self) -> None:
        options, channels = self.options, self.having("channel")
        values = self.holding("celsius") if self.layout.kind == "weather" else self.having("value")
        self._override(values, unit=options.unit, scale=options.scale)
        self._override(self.holding("ghi"), covers=options.ghi_covers)
        self._override(self.having("time", "end"), format=options.time_format)
        self._override(self.having("flag") if options.missing_flags else [], labels={})
        for sample in self._listed.keys() & values:
            self._override([sample], sign=self._listed[sample])
        if self.label_signs:
            # Of several columns, one that has none of the listed channels only helps to tell them apart.
            listing = [one for one in channels if self.label_signs.keys() & map(str.strip, one.rows)]
            self._override(self.having("flow", "channel"), labels={})
            self._override([one for one in channels if listing and one not in listing], labels={"*": ""})

    def _override(self, samples: list[Sample], **details: Any) -> None:
        if given := {key: value for key, value in details.items() if value is not None}:
            self.columns |= {sample: replace(self.columns[sample], **given) for sample in samples}
