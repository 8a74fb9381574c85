"""Each job once, for the command, the service and the backtest.

`cluster` and `segment` store a new version of theirs. `forecast` makes a day's forecast and drafts its run,
`target` says which day that is and whether the readings are good enough, and `backtest` tries past days.
"""
