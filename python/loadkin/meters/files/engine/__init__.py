"""Reads a table by a layout. It knows no column's name and no label's meaning, except from the layout.

`head` finds the layout's columns in a sheet, or refuses the sheet. `table` then makes `Rows` of each batch,
with `timing` (and `clocks` and `midnight`), `values`, `labels` and the `sieve` that accounts for every cell.
`lists` reads tables that have no times, and `describe` puts a layout into words.
"""
