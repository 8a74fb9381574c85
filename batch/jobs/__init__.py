"""Each job once, for the command, the service and the backtest."""
