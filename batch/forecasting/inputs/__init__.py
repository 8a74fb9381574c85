"""What is known ahead of a day besides past load.

`exogenous` reads the store and lays out a `History`. For that, `as_known` puts each variable's `records` on
the days as they were known at the issue time, drops what fails `plausibility` and fills it by `stand_ins`.
The result is an `outlook`, by `stations`, and the `notes` say where it came from.
"""
