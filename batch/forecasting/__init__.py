"""Forecasts of summed load. docs/models.md describes the models.

`forecaster` sums the meters, and `inputs` lays that load out as a `history`, beside the weather. `predict`
hands it out in `blocks` of series. There the `effects` are taken out, the `experts` forecast the rest, and
`combining` blends them and adds quantiles. All of them learn by `ridge`, starting from `priors`. The `result`
may then be updated by `intraday`, summed up by `summary` from its `scenarios`, and converted by `market`.
"""
