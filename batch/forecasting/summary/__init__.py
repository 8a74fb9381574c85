"""Each day's energy and peak, with bands of their own, and the chance of passing a rating.

`daily` makes the table. `distributions` come from past days' errors, and `ratings` reads the limits.
"""

from loadkin.batch.forecasting.summary.daily import summarize
from loadkin.batch.forecasting.summary.ratings import Ratings, read_ratings

__all__ = ["Ratings", "read_ratings", "summarize"]
