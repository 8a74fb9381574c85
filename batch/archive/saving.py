"""Adding runs. A run exists once its row is in the list, so a crash before that leaves none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import uuid4

import numpy as np
import polars as pl

from loadkin.batch.archive.groupings import Members, save_groupings
from loadkin.batch.archive.lines import Recipe
from loadkin.batch.archive.run_series import read_forecast, series_rows
from loadkin.batch.archive.runs import Run, Versions, list_runs
from loadkin.batch.forecasting.result import Forecast
from loadkin.meters.store import Store
from loadkin.meters.store.schemas.runs import RUN_SERIES, RUNS

# Summed absolute differences, as shares of the total's load and of another series'.
_MATERIAL_FOR_TOTAL, _MATERIAL_FOR_PART = 0.01, 0.1


@dataclass(frozen=True, eq=False)
class Draft:
    """A forecast with all that its run will record."""

    forecast: Forecast
    members: Members
    line: str
    recipe: Recipe
    intraday: bool
    issue_at: datetime
    versions: Versions


@dataclass(frozen=True)
class Saved:
    run: Run
    new: bool
    """False if nothing was added, and `run` is the one that was current already."""


Worth = Callable[[Store, Run, Draft], bool]
"""Whether a draft is worth adding after the run that is current for its line and day."""


def differs(store: Store, run: Run, draft: Draft) -> bool:
    """By more than the rounding that comes of adding the same readings in another order."""
    new = draft.forecast
    if (run.settings, run.grouping, run.notes) != (draft.recipe.settings, draft.members.key, new.notes):
        return True
    old = read_forecast(store, run)
    if (old.series, old.slots, old.trust.data_until) != (new.series, new.slots, new.trust.data_until):
        return True
    tolerance = 1e-5 * np.nanmax(np.abs(new.quantiles), axis=(0, 2))[:, None]
    moved = (np.abs(old.load - new.load) > tolerance) | (np.abs(old.quantiles - new.quantiles) > tolerance)
    return bool(moved.any()) or not _limits(new) <= _limits(old)


def differs_materially(store: Store, run: Run, draft: Draft) -> bool:
    """By enough that those who act on the forecast should hear of it."""
    new, old = draft.forecast, read_forecast(store, run)
    # A run whose numbers were lost with a damaged file has no slots.
    if (old.model, old.trust.sound, old.slots) != (new.model, new.trust.sound, new.slots):
        return True
    moved = np.abs(new.load[0] - old.load[0]).sum() > _MATERIAL_FOR_TOTAL * np.abs(old.load[0]).sum()
    if moved or (run.versions.clustering and run.versions.clustering != draft.versions.clustering):
        # New clusters alone are no reason: they wait for the next day.
        return bool(moved)
    if old.series != new.series:
        return True
    moves, sizes = (np.nansum(np.abs(kwh), axis=1) for kwh in (new.load - old.load, old.load))
    return bool((moves > _MATERIAL_FOR_PART * sizes).any())


def never(store: Store, run: Run, draft: Draft) -> bool:
    """For a scheduled job, which is done once for a day."""
    return False


def save_runs(store: Store, drafts: Sequence[Draft], worth: Worth = differs) -> list[Saved]:
    """Store the drafts, which are for different days or lines, safely beside other writers."""
    table, days = store.table(RUNS), [draft.forecast.day for draft in drafts]
    contents: dict[Draft, str] = {}
    while drafts:
        follows = int(table.read(columns=["run"])["run"].to_numpy().max(initial=0))
        current = {(run.line, run.day): run for run in list_runs(store, first_day=min(days))}
        standing = {
            draft: run
            for draft in drafts
            if (run := current.get((draft.line, draft.forecast.day))) and not worth(store, run, draft)
        }
        fresh = [draft for draft in drafts if draft not in standing]
        if unwritten := {draft: uuid4().hex for draft in fresh if draft not in contents}:
            save_groupings(store, (draft.members for draft in unwritten))
            rows = (series_rows(draft.forecast, draft.members, key) for draft, key in unwritten.items())
            store.table(RUN_SERIES).append(pl.concat(rows))
            contents |= unwritten
        added = {
            draft: _run(draft, number, contents[draft]) for number, draft in enumerate(fresh, follows + 1)
        }
        listed = pl.DataFrame([run.row() | {"follows": follows} for run in added.values()], RUNS.schema)
        if len(table.append_new(listed, ["follows"])) == len(added):
            return [Saved(added.get(draft) or standing[draft], draft in added) for draft in drafts]
    return []


def _limits(forecast: Forecast) -> set[tuple[object, ...]]:
    """The ratings that its summary was given."""
    if forecast.summary is None or "limit_kw" not in forecast.summary.columns:
        return set()
    return set(
        forecast.summary.select("series", "limit_kw", "export_limit_kw").drop_nulls("limit_kw").iter_rows()
    )


def _run(draft: Draft, number: int, content: str) -> Run:
    forecast = draft.forecast
    return Run(
        number=number,
        line=draft.line,
        clock=forecast.clock,
        day=forecast.day,
        intraday=draft.intraday,
        made_at=datetime.now(UTC),
        issue_at=draft.issue_at,
        origin=forecast.origin,
        start=forecast.slots.start,
        model=forecast.model,
        settings=draft.recipe.settings,
        levels=forecast.levels,
        meters=forecast.meters[0],
        series=len(forecast.series),
        notes=forecast.notes,
        content=content,
        grouping=draft.members.key,
        versions=draft.versions,
        trust=forecast.trust,
    )
