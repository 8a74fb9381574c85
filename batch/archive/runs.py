"""The list of forecast runs: what each was made from, and which was current when."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from loadkin.batch.archive.lines import default_line
from loadkin.batch.forecasting.result import Trust
from loadkin.meters.clock import Clock, day_date, day_number
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import RUNS

_AS_STORED = ("line", "intraday", "made_at", "issue_at", "model", "meters", "series", "content", "grouping")


@dataclass(frozen=True)
class Versions:
    """Of the code and of the store's tables that a run used. None is not used, or not known."""

    loadkin: str | None = None
    readings: int | None = None
    weather: int | None = None
    inputs: int | None = None
    register: int | None = None
    exclusions: int | None = None
    clustering: int | None = None
    calendar: str | None = None
    """The store's holidays and location, in words."""


@dataclass(frozen=True)
class Run:
    """All about a stored forecast but its numbers, which `read_forecast` gives."""

    number: int
    """Counts from 1, in the order in which runs were stored."""
    line: str
    clock: Clock
    day: int
    intraday: bool
    made_at: datetime
    issue_at: datetime
    """When the line's schedule wants this day's forecast."""
    origin: int
    start: int
    """The first slot that is forecast."""
    model: str
    settings: Mapping[str, Any]
    """Those that differ from the defaults, and the grouping."""
    levels: tuple[float, ...]
    meters: int
    series: int
    """How many, with the total."""
    notes: tuple[str, ...]
    content: str
    """The key of its numbers."""
    grouping: str | None
    """The key of its meters and their groups. Format 1 did not keep the user's own groups."""
    versions: Versions
    trust: Trust

    @property
    def data_age(self) -> timedelta:
        """How old the newest readings were when it was made."""
        return self.trust.age(self.clock, self.made_at)

    def row(self) -> dict[str, Any]:
        """As the table holds it."""
        return {
            **{name: getattr(self, name) for name in _AS_STORED},
            **{f"{name}_version": version for name, version in asdict(self.versions).items()},
            "run": self.number,
            "day": day_date(self.day),
            "origin": self.clock.time(self.origin),
            "start": self.clock.time(self.start),
            "settings": json.dumps(self.settings),
            "levels": list(self.levels),
            "notes": list(self.notes),
            "data_until": self.clock.time(self.trust.data_until),
            "reported_share": self.trust.reported_share,
            "silent_share": self.trust.silent_share,
            "set_aside": [{"reason": name, "share": share} for name, share in self.trust.set_aside.items()],
            "sound": self.trust.sound,
        }


def list_runs(
    store: Store,
    *,
    line: str | None = None,
    first_day: int | None = None,
    stop_day: int | None = None,
    as_of: datetime | None = None,
) -> list[Run]:
    """Oldest first, and of every line unless one is named. `as_of` leaves out those made later."""
    return _runs(store, _matching(line, first_day, stop_day, as_of))


def find_run(store: Store, number: int) -> Run | None:
    found = _runs(store, pl.col("run") == number) if 0 < number < 2**63 else []
    return found[0] if found else None


def current_run(
    store: Store, *, line: str | None = None, day: int | None = None, as_of: datetime | None = None
) -> Run | None:
    """A line's newest run for a day, now or at a past time. By default, the default line and its last day."""
    if (line := line or default_line(store, as_of)) is None:
        return None
    where = _matching(line, day, None if day is None else day + 1, as_of)
    newest = store.table(RUNS).read(where).sort("day", "run").tail(1)
    return None if newest.is_empty() else _run(store.clock, newest.row(0, named=True))


def scored_runs(runs: Iterable[Run]) -> list[Run]:
    """For each line and day, the last run made by its issue time, or else its first. `runs` are oldest first.

    That is the forecast which could be acted on, so a rerun with hindsight never improves a score.
    """
    chosen: dict[tuple[int, str], Run] = {}
    for run in runs:
        if (run.day, run.line) not in chosen or run.made_at <= run.issue_at:
            chosen[run.day, run.line] = run
    return [chosen[key] for key in sorted(chosen)]


def runs_frame(runs: Sequence[Run]) -> pl.DataFrame:
    """The columns of `loadkin forecasts`."""
    set_aside = pl.col("set_aside").list
    cause = pl.format("{} {}", pl.element().struct["reason"], pl.element().struct["share"].round(6))
    return pl.DataFrame([run.row() for run in runs], RUNS.schema).select(
        *("run", "line", "day", "made_at", "model", "issue_at", "origin", "data_until"),
        pl.Series(
            "data_age_hours", [round(run.data_age / timedelta(hours=1), 2) for run in runs], pl.Float64
        ),
        *("meters", "series", "reported_share", "silent_share"),
        pl.when(pl.col("reported_share").is_not_null())
        .then(set_aside.eval(pl.element().struct["share"]).list.sum().abs())
        .alias("set_aside_share"),
        set_aside.eval(cause).list.join("; "),
        *("sound", "settings", "grouping"),
        *(_version(f"{each.name}_version") for each in fields(Versions)),
        pl.col("notes").list.join(" "),
    )


def _version(column: str) -> pl.Expr:
    """A table that does not exist yet has version -1, and is shown as having none."""
    return pl.col(column).replace(-1, None) if RUNS.schema[column] == pl.Int64 else pl.col(column)


def _matching(
    line: str | None, first_day: int | None, stop_day: int | None, as_of: datetime | None
) -> pl.Expr:
    where = pl.col("run") > 0
    if line is not None:
        where &= pl.col("line") == line
    if first_day is not None:
        where &= pl.col("day") >= day_date(first_day)
    if stop_day is not None:
        where &= pl.col("day") <= day_date(stop_day - 1)
    if as_of is not None:
        where &= pl.col("made_at") <= as_of
    return where


def _runs(store: Store, where: pl.Expr) -> list[Run]:
    return [_run(store.clock, row) for row in store.table(RUNS).read(where).sort("run").iter_rows(named=True)]


def _run(clock: Clock, row: dict[str, Any]) -> Run:
    def slot(column: str) -> int:
        return clock.slot_of(row[column])

    return Run(
        **{name: row[name] for name in _AS_STORED},
        number=row["run"],
        clock=clock,
        day=day_number(row["day"]),
        origin=slot("origin"),
        start=slot("start"),
        settings=json.loads(row["settings"]),
        levels=tuple(row["levels"]),
        notes=tuple(row["notes"]),
        versions=Versions(**{each.name: row[f"{each.name}_version"] for each in fields(Versions)}),
        trust=Trust(
            data_until=slot("data_until"),
            reported_share=row["reported_share"],
            silent_share=row["silent_share"],
            set_aside={each["reason"]: each["share"] for each in row["set_aside"] or []},
            sound=row["sound"],
        ),
    )
