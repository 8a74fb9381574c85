"""Series such as prices or school holidays, as regressors."""

from collections.abc import Mapping

import numpy as np

from loadkin.arrays import Float32s
from loadkin.batch.forecasting.history import History
from loadkin.batch.forecasting.ridge import Regressor

# An input's unit is this quantile of its departures, and its effect stops growing at this many units.
_LARGE, _MOST_UNITS = 0.9, 2


def input_regressors(history: History, inputs: Mapping[str, Float32s]) -> list[Regressor]:
    """Each input's rises above its median and falls below it, which need not have the same effect."""
    found, prior = [], history.priors.coefficients["set"]["input"]
    for name, values in inputs.items():
        past = history.inputs[name].observed[:, : -history.lead]
        middle = np.median(past)
        for label, side in (("high", 1), ("low", -1)):
            beyond = side * (past - middle)
            if (beyond > 0).any():
                unit = np.quantile(beyond[beyond > 0], _LARGE)
                # The effect is not extrapolated beyond what has been seen.
                units = np.clip(side * (values - middle), 0, min(_MOST_UNITS * unit, beyond.max())) / unit
                found.append(
                    Regressor(f"{name}_{label}", f"{unit:.4g} of {name}", units, "inputs", prior=prior)
                )
    return found
