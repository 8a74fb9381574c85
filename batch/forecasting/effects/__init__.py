"""The load that is due to the weather, to special days and to other inputs.

`response` regresses the `anomalies` of each series on those of its `local_weather`, through the `regressors`
for consumption, for `generation` and for `special_days`. `causes` splits a forecast by what it found.
"""
