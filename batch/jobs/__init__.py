"""Each job once, for the command, the service and the backtest.

`cluster` and `segment` store a new version of theirs. `forecast` carries out an `order` and drafts its run,
`target` says which day that is for and whether the readings will do, and `backtest` tries past days.
`doubtful_register` marks a forecast whose register seems to have misspelt IDs or a wrong unit.
"""
