"""Forecasts of summed load."""
