"""Ways to forecast a day from the days before it. `interface` says what an expert is.

`gaussian_process` (with `covariance` and `process_filter`), `regression` and `kwf` (with `analogues`) make up
the model `auto`. They are given the load without the weather's effects. `simple` serves a short history.
"""
