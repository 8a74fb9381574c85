"""Local days, as far as they are known long before they come.

`days` joins `days_off` and the `sun` over a `place` into the calendar that the models see. `schedule` says
when each day is forecast, and from which readings.
"""
