"""The models whose forecasts are combined."""
