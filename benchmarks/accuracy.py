"""The error of the total on every case of accuracy_cases.py, with no clusters: see docs/accuracy.md.

Notes give WAPE / coverage / interval score, and times are CPU seconds. `--size small` samples the days.
With $CHRONOS_PYTHON naming a Python that has `chronos-forecasting`, `left_out` also runs Chronos-2.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy_cases import DATA, Case, cases, with_weather_forecasts
from benchmarks.accuracy_scores import Scores, over_chronos
from benchmarks.harness import Result, Size, kept
from loadkin.arrays import Float64s
from loadkin.batch.forecasting.predict import predict
from loadkin.batch.forecasting.priors import Priors, fitted_priors, parse_priors

_SAMPLED_DAYS = 14


def forecasts(case: Case, days: Sequence[int], priors: Priors | None = None) -> Float64s:
    """Days x (q10, forecast, q90) x times of day."""
    bands = []
    with tempfile.TemporaryDirectory() as folder:
        for history in map(case.histories(Path(folder, "store")), days):
            made = predict(replace(history, priors=priors or fitted_priors()), "auto", (0.1, 0.9))
            bands.append([made.quantiles[0, 0], made.load[0], made.quantiles[1, 0]])
    return np.array(bands)


def left_out(size: Size) -> Iterator[Result]:
    """Each case under priors that were fitted without its population."""
    command = [sys.executable, "-m", "scripts.fit_priors", "--leave-out"]
    folder = kept("priors-left-out", lambda path: subprocess.run([*command, path], check=True))
    for case in cases():
        priors = parse_priors((folder / f"{case.population}.toml").read_text())
        result = _scored(case, size, priors)
        if python := os.environ.get("CHRONOS_PYTHON"):
            days = _days(case, size)
            bands, seconds = _chronos(python, case, days)
            note = f"{result.note}; peer: {Scores.of(bands, np.array([case.actual(day) for day in days]))}"
            result = replace(result, peer="Chronos-2", peer_seconds=seconds, note=note)
        yield result


def weather_errors(size: Size) -> Iterator[Result]:
    """With forecasts that err in place of observed weather: all along, and from the test's first day only."""
    for case in cases():
        if case.name in ("total", "heat pumps", "hot city", "solar homes", "wind and sun"):
            for since, label in ((case.first_day, "forecast weather"), (case.test_days.start, "new feed")):
                yield _scored(
                    replace(with_weather_forecasts(case, since), name=f"{case.name}, {label}"), size
                )


def prices(_: Size) -> Iterator[Result]:
    """The bias of London's dynamic-tariff homes in cheap and in dear periods, with and without the prices."""
    case = next(case for case in cases() if case.inputs is not None)
    assert case.inputs is not None
    stamps = case.clock.slot_at(case.inputs["timestamp"].dt.epoch("us").to_numpy())
    departures = np.sign(case.inputs["value"] - case.inputs["value"].median()).to_numpy()
    sides = {
        day: np.interp(case.clock.wall_slots(day, day + 1)[0], stamps, departures) for day in case.test_days
    }
    days = [day for day in case.test_days if sides[day].any()]
    side, actual = np.array([sides[day] for day in days]), np.array([case.actual(day) for day in days])
    for label, each in (("with prices", case), ("without", replace(case, inputs=None))):
        start = time.process_time()
        errors = forecasts(each, days)[:, 1] - actual
        biases = [
            f"{name}: {100 * np.nansum(errors[side == sign]) / np.nansum(actual[side == sign]):+.1f}%"
            for name, sign in (("cheap", -1), ("dear", 1))
        ]
        note = f"{len(days)} days; {', '.join(biases)}"
        yield Result(f"dynamic tariff, {label}", time.process_time() - start, note=note)


def _days(case: Case, size: Size) -> list[int]:
    return list(case.test_days) if size == "large" else case.sample(int(_SAMPLED_DAYS * case.weight))


def _scored(case: Case, size: Size, priors: Priors | None = None) -> Result:
    days, start = _days(case, size), time.process_time()
    bands = forecasts(case, days, priors)
    seconds, actual = time.process_time() - start, np.array([case.actual(day) for day in days])
    note = f"{len(days)} days: {Scores.of(bands, actual)}"
    if case.name == "total":
        slots = np.vstack([case.clock.wall_slots(day, day + 1) for day in days])
        note += over_chronos(DATA / case.population, case.clock, slots, bands[:, 1], actual)
    return Result(f"{case.population}: {case.name}", seconds, note=note)


def _chronos(python: str, case: Case, days: list[int]) -> tuple[Float64s, float]:
    """It is given the days off, the other inputs and the stations' mean of each weather variable."""
    with tempfile.TemporaryDirectory() as folder:
        history = case.histories(Path(folder, "store"))(days[-1])
        load = history.load[0] * history.scale[0]
        arrays = {"load": load, "rest": np.broadcast_to(history.calendar.resting[:, None], load.shape)}
        arrays |= {name: each.outlook.observed.mean(axis=0) for name, each in history.stations.items()}
        arrays |= {name: each.observed[0] for name, each in history.inputs.items()}
        source, target = Path(folder, "in.npz"), Path(folder, "out.npz")
        origins = np.array(days) - history.calendar.days[0]
        np.savez(source, origins=origins, **{name: each.astype(np.float32) for name, each in arrays.items()})
        subprocess.run([python, Path(__file__).with_name("_chronos.py"), source, target], check=True)
        with np.load(target) as found:
            return found["quantiles"].swapaxes(1, 2), float(found["seconds"])


CASES = {"left_out": left_out, "weather_errors": weather_errors, "prices": prices}
