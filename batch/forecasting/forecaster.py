"""From readings to one day's forecast: sum the active meters, predict, and check the result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.forecasting.combining.reconcile import reconcile
from loadkin.batch.forecasting.effects.causes import CAUSES
from loadkin.batch.forecasting.experts.interface import Expert
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.inputs.exogenous import Exogenous
from loadkin.batch.forecasting.intraday import update
from loadkin.batch.forecasting.predict import FEWEST_DAYS, Prediction, predict
from loadkin.batch.forecasting.result import Forecast, Trust
from loadkin.batch.forecasting.scenarios import Scenarios
from loadkin.batch.population.adding import Errand
from loadkin.batch.population.completeness import ACTIVE_DAYS
from loadkin.batch.population.executor import executor
from loadkin.batch.population.groupings.choice import Grouping
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.guard import out_of_range, step_notes
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import Recent, read_recent
from loadkin.batch.population.screening import Screened
from loadkin.errors import NotEnoughDataError
from loadkin.meters.panel import Readings
from loadkin.meters.portfolio.register import Register
from loadkin.meters.store import Store
from loadkin.settings.forecasting import ForecastSettings, Model

# To bound the memory, many series' history is cut to this many sums in all, but not below five weeks.
_MOST_SUMS, _SHORTEST_TRAINING_DAYS = 25_000_000, 35
_TOO_SHORT = f"This is the simple forecast, as the others need {FEWEST_DAYS + 1} days of readings."
_FELL_BACK = "This is the simple forecast, as the model's total was far outside anything that it has done."


@dataclass(frozen=True)
class Basis:
    """The meters that are forecast for a day, and their summed load up to the origin."""

    recent: Recent
    groups: Groups
    first: int
    load: Float64s
    """`groups.series` x the slots from `first`."""
    names: dict[str, str]
    stations: list[dict[str, float]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Workings:
    """One day's forecast, with what a backtest needs to judge it."""

    forecast: Forecast
    basis: Basis
    baselines: dict[str, Float64s]
    """Plainer forecasts of the whole day, series x slots, with NaN where there is none."""


class Forecaster:
    """Forecasts a store's days. It keeps its sums between calls, to read less, which changes no result."""

    def __init__(
        self,
        store: Store,
        settings: ForecastSettings,
        kept: KeptSums | None = None,
        *,
        experts: Sequence[Expert] = (),
        belated_weather: bool = False,
        scheduler: str | None = None,
    ) -> None:
        """With `belated_weather`, weather from after the issue time is used if none came before it."""
        self.settings = replace(settings, location=settings.location or store.settings.location)
        self.kept, self.register = kept or KeptSums(), Register.of(store)
        self.exogenous = Exogenous(store, self.settings, belated_weather=belated_weather)
        self._store, self._clock, self._experts = store, store.clock, tuple(experts)
        self._executor = executor(scheduler) if scheduler else None

    def origin(self, day: int) -> int:
        """By the schedule, the forecast of `day` uses the readings before this slot."""
        return self.exogenous.schedule.origin(day)

    def days(
        self,
        readings: Readings,
        partition: Clustering | Grouping,
        day: int,
        origin: int,
        *,
        explain: bool = False,
        scenarios: bool = False,
    ) -> Iterator[Workings]:
        """Each day of the horizon from `day` on, for the meters on supply that day."""
        basis = self.basis(readings, partition, day, origin)
        for ahead in range(self.settings.horizon_days):
            target = day + ahead
            if ahead and Screened.of(readings).supply_changes(target - 1, target):
                basis = self.basis(readings, partition, target, origin)
            yield self.work_out(basis, day, ahead, explain=explain, scenarios=scenarios)

    def active(
        self, readings: Readings, day: int, origin: int | None = None, errand: Errand | None = None
    ) -> Recent:
        """The meters whose load on `day` is forecast."""
        origin = self.origin(day) if origin is None else origin
        recent = read_recent(readings, origin, day, self._executor, errand)
        if not recent:
            which = " that is on supply" if self.register else ""
            raise NotEnoughDataError(
                f"No meter{which} reported in the {ACTIVE_DAYS} days before "
                f"{self._clock.time(recent.origin):%Y-%m-%d %H:%M} UTC, so there is nothing to forecast. "
                "Readings that were set aside or excluded do not count, and `loadkin include` restores them."
            )
        return recent

    def basis(self, readings: Readings, partition: Clustering | Grouping, day: int, origin: int) -> Basis:
        self.exogenous.refresh()
        self.register = self.register.refreshed(self._store)
        errand = self.kept.errand(readings, origin)
        clock, readings, recent = (
            self._clock,
            readings.until(origin),
            self.active(readings, day, origin, errand),
        )
        if isinstance(partition, Clustering):
            groups = partition.groups(recent)
            names = {series: partition.name_of(series) for series in groups.names}
        else:
            groups, names = partition.groups(recent, day), {}
        notes = [*recent.notes, *groups.notes]

        days = max(_MOST_SUMS // (len(groups.series) * clock.slots_per_day), _SHORTEST_TRAINING_DAYS)
        first = max(clock.midnight(clock.day_of(origin) - self.settings.training_days), readings.span.start)
        if (earliest := clock.midnight(clock.day_of(origin) - days)) > first:
            first = earliest
            notes.append(f"With {len(groups.series):,} series, the models learn from the last {days} days.")
        load = self.kept.update(
            readings, recent, groups, first, origin, self._executor, salvaging=True, errand=errand
        ).load
        if np.isnan(load[0, : max(clock.midnight(day) - first, 0)]).all():
            # Too few meters ever reported at the same time to make a sum, but each has a profile.
            first = min(origin, clock.midnight(day)) - clock.slots_per_day
            usual = np.zeros((len(groups.names), clock.slots_per_day))
            np.add.at(usual, groups.labels, recent.profiles)
            load = usual[:, clock.time_of_day(first, origin)]

        of_groups = self.register.stations(day, recent.meter_ids, groups.labels, len(groups.names))
        stations = [_added(each) for each in groups.series_of(of_groups)]
        return Basis(recent, groups, first, groups.sum_up(load), names, stations, tuple(notes))

    def work_out(
        self, basis: Basis, day: int, ahead: int = 0, *, explain: bool = False, scenarios: bool = False
    ) -> Workings:
        """The day that lies `ahead` days after `day`.

        If the basis reaches into that day, the forecast is updated by it, and starts with what was measured.
        """
        clock, groups, recent = self._clock, basis.groups, basis.recent
        past = basis.load[:, : clock.midnight(day) - basis.first]
        # A lone group is the total, and is forecast once.
        count = 1 if len(groups.names) == 1 else len(past)
        history = self.exogenous.lay_out(
            past[:count],
            basis.first,
            day,
            ahead,
            summed=groups.flat and count > 1,
            stations=basis.stations[:count],
        )
        prediction, notes = self._predict(history, past, groups, explain)
        rows = np.minimum(np.arange(len(past)), count - 1)
        # A time of day that the clocks repeat gets the same forecast twice.
        face = clock.time_of_day(clock.midnight(day + ahead), clock.midnight(day + ahead + 1))

        def on_slots(values: Float64s) -> Float64s:
            return values[..., rows[:, None], face]

        def scenarios_of(prediction: Prediction) -> Scenarios:
            own = Scenarios.of(prediction, face, self.settings.levels)
            return own[rows] if count == 1 else own

        load = on_slots(prediction.load)
        unsound = frozenset(np.array(groups.series)[out_of_range(load, past, clock.slots_per_day)].tolist())
        if unsound:
            notes.append(
                f"{len(unsound):,} of the series are forecast far outside anything that they have done."
            )
        notes += step_notes(past[0], clock.slots_per_day)
        generation = {"solar": prediction.solar, "wind": prediction.wind} if explain else {}
        forecast = Forecast(
            clock=clock,
            day=day + ahead,
            model=prediction.model,
            origin=min(recent.origin, clock.midnight(day)),
            series=groups.series,
            meters=groups.sum_up(groups.sizes).tolist(),
            load=load,
            levels=self.settings.levels,
            quantiles=on_slots(prediction.quantiles),
            notes=(*notes, *basis.notes),
            trust=Trust(
                data_until=recent.origin - round(recent.age_hours * 60 / clock.minutes),
                reported_share=recent.reported_share,
                silent_share=recent.silent_share + recent.unread_share,
                set_aside=recent.set_aside.shares(),
                sound=groups.series[0] not in unsound,
            ),
            names=basis.names,
            unsound=unsound,
            generation={name: on_slots(kwh) for name, kwh in generation.items() if not np.isnan(kwh).all()},
            scenarios=scenarios_of(prediction) if scenarios or self.settings.intraday else None,
        )
        baselines = {"last_week": on_slots(prediction.last_week), "unclustered": np.full_like(load, np.nan)}
        baselines["unclustered"][0] = prediction.unclustered[face]
        if self.settings.intraday:
            baselines["day_ahead"] = load
        if recent.origin > forecast.origin:
            forecast = update(forecast, basis.load[:, past.shape[1] :], groups)
        if prediction.causes is not None:
            causes = dict(zip(CAUSES, on_slots(prediction.causes), strict=True))
            # The causes must sum to the forecast, so the intraday update and the reconciliation go here.
            causes["recent_level"] += forecast.load - sum(causes.values())
            forecast = replace(forecast, causes=causes)
        return Workings(forecast, basis, baselines)

    def _predict(
        self, history: History, past: Float64s, groups: Groups, explain: bool
    ) -> tuple[Prediction, list[str]]:
        def by(model: Model) -> Prediction:
            prediction = predict(history, model, self.settings.levels, self._experts, explain, self._executor)
            return reconcile(prediction, groups) if len(groups.names) > 1 else prediction

        prediction = by(self.settings.model)
        if prediction.model == "simple":
            return prediction, [] if self.settings.model == "simple" else [_TOO_SHORT]
        if out_of_range(prediction.load[:1], past[:1], history.slots)[0]:
            return by("simple"), [_FELL_BACK]
        return prediction, list(history.notes)


def _added(weights: list[dict[str, float]]) -> dict[str, float]:
    total: Counter[str] = Counter()
    for each in filter(None, weights):
        total.update(each)
    return dict(total)
