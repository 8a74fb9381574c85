"""All that is computed from stored readings. Each package imports only those that are named before it.

`calendar` knows days off and the sun. `population` screens readings and sums the active meters. `features`
describes households, `clustering` groups them for forecasts, and `segments` by daily shape. `forecasting`
turns sums into forecasts, `archive` stores them, and `evaluation` scores them. `jobs` strings these together,
and `simulation` makes up readings.
"""
