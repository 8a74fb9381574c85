"""Chronos-2 as a peer. It needs PyTorch, so it runs in an environment of its own: see accuracy.py."""

import sys
import time

import numpy as np
import torch
from chronos import Chronos2Pipeline

_CONTEXT = 8192


def main(source: str, target: str) -> None:
    """Arrays are days x times of day. Each day in `origins` is forecast from the days before it."""
    torch.set_num_threads(1)
    model = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    covariates = dict(np.load(source))
    load, origins = covariates.pop("load"), covariates.pop("origins")
    start, quantiles = time.process_time(), []
    for day in origins:
        task = {
            "target": load[:day].ravel()[-_CONTEXT:],
            "past_covariates": {
                name: values[:day].ravel()[-_CONTEXT:] for name, values in covariates.items()
            },
            "future_covariates": {name: values[day] for name, values in covariates.items()},
        }
        found, _ = model.predict_quantiles([task], load.shape[1], quantile_levels=[0.1, 0.5, 0.9])
        quantiles.append(found[0][0].numpy())
    np.savez(target, quantiles=quantiles, seconds=time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
