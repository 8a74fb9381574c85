"""The rest of today, updated from the newest readings.

`conditioning` has the statistics for one series, and `rest_of_day` applies them to a forecast.
"""

from loadkin.batch.forecasting.intraday.rest_of_day import update

__all__ = ["update"]
