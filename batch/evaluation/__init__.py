"""Forecasts beside the actual load, and their scores."""
