"""Fit batch/forecasting/priors.toml on the cases of benchmarks/accuracy_cases.py.

    python -m scripts.fit_priors [--rounds N]              rewrite the file's numbers
    python -m scripts.fit_priors --leave-out FOLDER        write FOLDER/POPULATION.toml, fitted without each

Coefficients' priors are fitted by empirical Bayes. Constants take Newton steps on the hindcasts' error, from
where they stand in the file. Each population counts equally in that error. Without a population, the
coefficients are fitted afresh, and each constant takes the step that the other populations ask for.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy_cases import cases
from loadkin.arrays import Float32s, Float64s
from loadkin.batch.forecasting.combining.blend import blend
from loadkin.batch.forecasting.effects.response import Response
from loadkin.batch.forecasting.experts.gaussian_process import GaussianProcess
from loadkin.batch.forecasting.experts.kwf import Kwf
from loadkin.batch.forecasting.experts.regression import Regression
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.predict import HINDCAST_DAYS
from loadkin.batch.forecasting.priors import Coefficients, Constants, Prior, Priors, parse_priors
from loadkin.batch.forecasting.ridge import Fit, Regressor, Ridge
from scripts.fit_coefficients import Evidence, fitted_coefficients

FILE = Path(__file__).resolve().parent.parent / "batch/forecasting/priors.toml"
# The tables that each expert reads. A change in any other table but the blend's changes the response.
_READS = {
    "process": ("correction", "process", "covariance", "swell", "peaks", "ripples"),
    "regression": ("regression", "profile"),
    "kwf": ("kwf_correction", "kwf"),
}
_EXPERTS = {"regression": Regression(), "kwf": Kwf()}
_BLEND = ("blend", "shares")
# The bands are judged on forecasts, not hindcasts: see fit_bands.py.
_NOT_HERE = ("bands",)
# Constants are probed and moved by at most this factor, and held back by this much loss at that step.
_STEP, _INERTIA = 1.6, 4e-5
_SHARES_OF_ONE = ("carried", "outlier_trim", "persistence", "holiday_weight")


@dataclass(frozen=True)
class Window:
    """One history, whose last hindcasts stand for as many forecasts."""

    population: str
    weight: float
    history: History
    actual: Float64s

    @property
    def days(self) -> int:
        return min(HINDCAST_DAYS, self.history.days - self.history.lead)


def windows() -> list[Window]:
    found = []
    for case in cases():
        with tempfile.TemporaryDirectory() as folder:
            history = case.histories(Path(folder, "store"))
            spans = np.array_split(case.test_days, -(-len(case.test_days) // (HINDCAST_DAYS - 1)))
            for span in spans:
                actual = np.array([case.actual(day) for day in span.tolist()])
                found.append(
                    Window(case.population, case.weight / len(spans), history(int(span[-1])), actual)
                )
    return found


class Trial:
    """The hindcasts of every window under some constants, and coefficients' priors for each population."""

    def __init__(
        self,
        over: Sequence[Window],
        constants: Constants,
        coefficients: Mapping[str, Coefficients],
        like: "Trial | None" = None,
        table: str = "",
    ) -> None:
        """A trial `like` this one but for one `table` saves the work that the table has no part in."""
        self.windows, self.constants, self.coefficients = over, constants, coefficients
        self.parts: list[tuple[History, Float32s, dict[str, Float32s]]] = []
        same_response = table in _BLEND or any(table in tables for tables in _READS.values())
        losses = []
        for place, window in enumerate(over):
            priors, days = Priors(constants, coefficients[window.population]), window.days
            history = replace(window.history, priors=priors)
            if like and same_response:
                base, effect, hindcasts = like.parts[place]
            else:
                (base, effect), hindcasts = Response.of(history, days).base(), {}
            base, hindcasts = replace(base, priors=priors), dict(hindcasts)
            for name, tables in _READS.items():
                if name not in hindcasts or table in tables:
                    expert = GaussianProcess(base, days) if name == "process" else _EXPERTS[name]
                    hindcasts[name] = expert.hindcast(base, days) + effect
            self.parts.append((base, effect, hindcasts))
            forecast = blend(history, hindcasts)[0, -len(window.actual) :] * history.scale[0]
            losses.append(np.nansum(np.abs(forecast - window.actual)) / np.nansum(np.abs(window.actual)))
        self.losses = np.log(losses)
        """The logarithm of each window's WAPE."""

    def moved(self, table: str, key: str, factor: float) -> "Trial":
        return Trial(self.windows, scaled(self.constants, table, key, factor), self.coefficients, self, table)

    def probes(self, table: str, key: str) -> Float64s:
        """3 x windows: the losses with the constant lower, as it is, and higher."""
        lower, higher = (self.moved(table, key, factor).losses for factor in (1 / _STEP, _STEP))
        return np.array([lower, self.losses, higher])


def shares(over: Sequence[Window], without: str = "") -> Float64s:
    """Each window's part in the loss."""
    names, weights = np.array([each.population for each in over]), np.array([each.weight for each in over])
    weights = weights / ((names[:, None] == names) @ weights) * (names != without)
    return np.asarray(weights / weights.sum())


def evidence(over: Sequence[Window], priors: Priors) -> dict[str, list[tuple[str, Evidence]]]:
    """For each regression, what each window's fit says of its coefficients, after the window's population."""
    found: dict[str, list[tuple[str, Evidence]]] = {name: [] for name in priors.coefficients}
    plain_fit = Ridge.fit

    def fit(
        ridge: Ridge, regressors: Sequence[Regressor], target: Float32s, weights: Float32s, days: int
    ) -> Fit:
        result = plain_fit(ridge, regressors, target, weights, days)
        for name, table in priors.coefficients.items():
            if ridge.priors is table:
                found[name].append((window.population, Evidence.of(ridge, regressors, result)))
        return result

    with patch.object(Ridge, "fit", fit):
        for window in over:
            Trial([window], priors.constants, {window.population: priors.coefficients})
    return {name: own for name, own in found.items() if own}


def with_coefficients(
    priors: Priors, found: Mapping[str, list[tuple[str, Evidence]]], without: str = ""
) -> Priors:
    tables = dict(priors.coefficients)
    for name, own in found.items():
        names = dict.fromkeys(each for _, seen in own for each in seen.fitted)
        kept = [seen for population, seen in own if population != without]
        tables[name] = fitted_coefficients(list(names), kept, priors.constants[name].get("family_spread", 0))
    return replace(priors, coefficients=tables)


def cross_validated(
    over: Sequence[Window], priors: Priors, found: Mapping[str, list[tuple[str, Evidence]]]
) -> Trial:
    """Each population has the others' priors, so that the constants learn how far a prior can be trusted."""
    populations = dict.fromkeys(each.population for each in over)
    return Trial(
        over,
        priors.constants,
        {name: with_coefficients(priors, found, name).coefficients for name in populations},
    )


def free_constants(text: str) -> Iterator[tuple[str, str]]:
    for table, body in re.findall(r"^\[(\w+)\]\n((?:\w.*\n)+)", text, re.M):
        for line in body.splitlines() if table not in _NOT_HERE else ():
            if "# set" not in line:
                yield table, line.split()[0]


def scaled(constants: Constants, table: str, key: str, factor: float) -> Constants:
    value = min(constants[table][key] * factor, 1 if key in _SHARES_OF_ONE else np.inf)
    return {**constants, table: {**constants[table], key: value}}


def best_factor(lower: float, here: float, higher: float) -> float:
    """From the loss at a step to each side: the least of their parabola, within one step."""
    slope, curve = (higher - lower) / 2, max(higher + lower - 2 * here, 0) + 2 * _INERTIA
    return float(_STEP ** np.clip(-slope / curve, -1, 1))


def rewritten(text: str, priors: Priors) -> str:
    """The file with these numbers, and its comments as they were."""
    lines, table = [], ""
    for line in text.splitlines():
        if header := re.fullmatch(r"\[([\w.]+)\]", line):
            table = header[1]
            lines.append(line)
            if table.startswith("coefficients."):
                own = priors.coefficients[table.partition(".")[2]]
                lines += [f"{name} = [{mean:.4f}, {spread:.4f}]" for name, (mean, spread) in own.items()]
        elif not (entry := re.match(r"(\w+) = \S+", line)):
            lines.append(line)
        elif table in priors.constants:
            lines.append(
                f"{entry[1]} = {float(f'{priors.constants[table][entry[1]]:.3g}')}{line[entry.end() :]}"
            )
    return "\n".join(lines) + "\n"


def fit(rounds: int, only: Sequence[str]) -> None:
    over, text = windows(), FILE.read_text()
    priors, weights = parse_priors(text), shares(over)
    # A regressor that is new to the code starts with no effect.
    tables = {name: defaultdict(lambda: Prior(0, 0.1), table) for name, table in priors.coefficients.items()}
    priors = replace(priors, coefficients=tables)
    for _ in range(rounds):
        found = evidence(over, priors)
        trial = cross_validated(over, priors, found)
        for table, key in free_constants(text):
            if table in only or not only:
                probed = trial.probes(table, key) @ weights
                # A step that cannot gain enough is not tried.
                if min(probed) < probed[1] - _INERTIA:
                    after = trial.moved(table, key, best_factor(*probed))
                    trial = min(trial, after, key=lambda each: each.losses @ weights)
        priors = with_coefficients(replace(priors, constants=trial.constants), found)
        print(f"Geometric mean WAPE: {100 * np.exp(trial.losses @ weights):.4f}", flush=True)
        FILE.write_text(rewritten(text, priors))
    FILE.write_text(rewritten(text, with_coefficients(priors, evidence(over, priors))))


def leave_out(folder: Path) -> None:
    over, text = windows(), FILE.read_text()
    priors = parse_priors(text)
    found = evidence(over, priors)
    trial = cross_validated(over, priors, found)
    losses = {constant: trial.probes(*constant) for constant in free_constants(text)}
    folder.mkdir(parents=True, exist_ok=True)
    for population in dict.fromkeys(each.population for each in over):
        own = with_coefficients(priors, found, population)
        for constant, probed in losses.items():
            # Only the part of the step that comes of leaving the population out.
            with_all, without = (best_factor(*probed @ shares(over, name)) for name in ("", population))
            own = replace(own, constants=scaled(own.constants, *constant, without / with_all))
        (folder / f"{population}.toml").write_text(rewritten(text, own))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--rounds", type=int, default=2, help="passes over the constants; 0 fits only coefficients"
    )
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="TABLE", help="the tables of constants to fit"
    )
    parser.add_argument("--leave-out", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.leave_out:
        leave_out(options.leave_out)
    else:
        fit(options.rounds, options.only)
