"""The load that is due to the weather, to special days and to other inputs.

`response` regresses the `anomalies` of each series on those of its `local_weather`. Its regressors come from
`consumption` and `daylight`, from `generation` at the estimated `capacity`, from `special_days` and from
`other_inputs`; they share the curves in `shapes`. `causes` splits a forecast by what the response found.
"""
