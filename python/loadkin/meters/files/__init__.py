"""One reader for meter files and frames. Its front door is `source.Source`.

First each file becomes `Rows` in its own order, through `sheets` and `tables`, or `nem12` or `greenbutton`.
The rows wait in a spool. Then `series` takes whole meters out of it, so that no result depends on where a
file was cut or how it was sorted: folds -> repeats -> steps (or totals) -> grid -> channels -> `Runs`.
"""
