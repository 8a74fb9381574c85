"""How forecasts did.

`actual` measures the load that a forecast was for, and `scores` defines the errors. Both serve the
backtest, whose findings are in `result`, and stored runs: `measuring` puts one beside its load, and
`outcomes` keeps that up to date for a line. `summary` and `clustering_gain` add a backtest's other tables.
"""
