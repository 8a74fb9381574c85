"""How forecasts did.

`actual` measures the load that a forecast was for, and `scores` defines the errors. Both serve stored runs,
through `outcomes`, and the backtest, whose findings are in `result`.
"""
