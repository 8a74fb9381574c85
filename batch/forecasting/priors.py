"""The numbers that were fitted once, across many populations. `scripts/fit_priors.py` fits them again."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Prior(NamedTuple):
    """What a coefficient is expected to be until a series' own history says otherwise."""

    mean: float
    spread: float
    """The standard deviation of the coefficient across populations."""


Constants = Mapping[str, Mapping[str, float]]
"""By model, then by name."""
Coefficients = Mapping[str, Mapping[str, Prior]]
"""By regression, then by regressor."""


@dataclass(frozen=True)
class Priors:
    """priors.toml says what each number is."""

    constants: Constants
    coefficients: Coefficients


@cache
def fitted_priors() -> Priors:
    return parse_priors(files("loadkin.batch.forecasting").joinpath("priors.toml").read_text("utf-8"))


def parse_priors(text: str) -> Priors:
    tables = tomllib.loads(text)
    coefficients = {
        model: {name: Prior(*prior) for name, prior in table.items()}
        for model, table in tables.pop("coefficients").items()
    }
    return Priors(tables, coefficients)
