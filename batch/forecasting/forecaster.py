"""From readings to a forecast. The command, the service and the backtest all go through here."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from loadkin.arrays import Float64s
from loadkin.batch.clustering.result import Clustering
from loadkin.batch.forecasting.combining.reconcile import reconcile
from loadkin.batch.forecasting.inputs.exogenous import Exogenous
from loadkin.batch.forecasting.predict import FEWEST_DAYS, predict
from loadkin.batch.forecasting.result import Forecast, Trust
from loadkin.batch.population.groupings.choice import Grouping
from loadkin.batch.population.groups import Groups
from loadkin.batch.population.kept_sums import KeptSums
from loadkin.batch.population.recent import ACTIVE_DAYS, Recent, read_recent
from loadkin.errors import NotEnoughDataError
from loadkin.meters.clock import day_date
from loadkin.meters.panel import Readings
from loadkin.meters.store import Store
from loadkin.settings.forecasting import ForecastSettings

_SIMPLE = f"This is the simple forecast, as the others need {FEWEST_DAYS + 1} days of readings."


@dataclass(frozen=True)
class Workings:
    """A forecast, with what a backtest needs to judge it."""

    forecast: Forecast
    recent: Recent
    groups: Groups
    unclustered: Float64s
    last_week: Float64s


class Forecaster:
    """It keeps sums between calls to save reading; a fresh one gives the same answer."""

    def __init__(
        self,
        store: Store,
        settings: ForecastSettings,
        kept: KeptSums | None = None,
        *,
        belated_weather: bool = False,
    ) -> None:
        """`belated_weather` suits a forecast of the present, for which all that is stored is known."""
        self.settings, self.kept = settings, kept or KeptSums()
        self.exogenous = self.conditions = Exogenous(store, settings, belated_weather=belated_weather)
        self._clock = store.clock

    def origin(self, day: int) -> int:
        """The forecast of `day` uses the readings before this slot."""
        return self.exogenous.schedule.origin(day)

    def forecast(self, readings: Readings, partition: Clustering | Grouping, day: int) -> Forecast:
        return self.work_out(readings, partition, day).forecast

    def work_out(self, readings: Readings, partition: Clustering | Grouping, day: int) -> Workings:
        clock, settings = self._clock, self.settings
        recent = self.active(readings, day)
        groups = (
            partition.groups(recent) if isinstance(partition, Clustering) else partition.groups(recent, day)
        )
        load, first = self._sums(readings, recent, groups)
        self.exogenous.refresh()
        # A lone group is the total.
        series = load if len(load) == 1 else groups.sum_up(load)
        rows = np.minimum(np.arange(len(groups.series)), len(series) - 1)
        predictions, notes = [], []
        for ahead in range(settings.horizon_days):
            history = self.exogenous.lay_out(series, first, day, ahead, summed=groups.flat and len(load) > 1)
            prediction = predict(history, settings.model, settings.levels)
            predictions.append(reconcile(prediction, groups) if len(load) > 1 else prediction)
            if prediction.model != settings.model:
                notes.append(_SIMPLE)
            elif prediction.model != "simple":
                notes.append(" ".join(history.notes))
            else:
                notes.append("")

        def on_slots(days: list[Float64s]) -> Float64s:
            """A repeated time of day gets the same forecast twice."""
            edges = [clock.midnight(day + ahead) for ahead in range(len(days) + 1)]
            faces = (clock.time_of_day(*ends) for ends in pairwise(edges))
            return np.concatenate(
                [values[..., face] for values, face in zip(days, faces, strict=True)], axis=-1
            )

        forecast = Forecast(
            clock=clock,
            day=day,
            model=predictions[0].model,
            origin=recent.origin,
            series=groups.series,
            meters=groups.sum_up(groups.sizes).tolist(),
            load=on_slots([each.load[rows] for each in predictions]),
            levels=settings.levels,
            quantiles=on_slots([each.quantiles[:, rows] for each in predictions]),
            notes=(*_by_day(notes, day), *groups.notes),
            trust=Trust(recent.origin),
        )
        unclustered = on_slots([each.unclustered for each in predictions])
        return Workings(
            forecast, recent, groups, unclustered, on_slots([each.last_week[rows] for each in predictions])
        )

    def active(self, readings: Readings, day: int) -> Recent:
        """The meters whose load is forecast."""
        recent = read_recent(readings, self.origin(day))
        if not recent.meters:
            raise NotEnoughDataError(
                f"No meter reported in the {ACTIVE_DAYS} days before "
                f"{self._clock.time(recent.origin):%Y-%m-%d %H:%M} UTC, so there is nothing to forecast."
            )
        return recent

    def _sums(self, readings: Readings, recent: Recent, groups: Groups) -> tuple[Float64s, int]:
        """The groups' load up to the origin, and its first slot."""
        clock, origin, readings = self._clock, recent.origin, readings.until(recent.origin)
        first = max(clock.midnight(clock.day_of(origin) - self.settings.training_days), readings.span.start)
        load = self.kept.update(readings, recent, groups, first, origin).load
        if np.isnan(load[0]).all():
            # Too few meters ever reported at the same time to make a sum, but each has a profile.
            first = origin - clock.slots_per_day
            usual = [recent.profiles[groups.labels == label].sum(axis=0) for label in range(len(load))]
            load = np.array(usual, np.float64)[:, clock.time_of_day(first, origin)]
        return load, first


def _by_day(notes: list[str], first_day: int) -> tuple[str, ...]:
    """From a note or "" for each day. One that is not about every day names its days."""
    if len(set(notes)) == 1:
        return tuple(filter(None, notes[:1]))
    days = {note: [day for day, own in enumerate(notes, first_day) if own == note] for note in notes if note}
    return tuple(f"{', '.join(str(day_date(day)) for day in own)}: {note}" for note, own in days.items())
