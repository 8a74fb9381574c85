"""One reader for meter files and frames, in two stages.

First each file is parsed into `Rows` in its own order: files -> sheets -> header -> plan -> table, or nem12 or
greenbutton. The rows wait in a `Spool`. Then whole meters come out of it, so that no result depends on where
a file was cut or how it was sorted: folds -> repeats -> steps (or totals) -> grid -> channels -> `Runs`.
"""
