"""From the experts' forecasts to one forecast with quantiles."""
