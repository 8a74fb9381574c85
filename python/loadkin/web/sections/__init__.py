"""What each page and report says, as blocks to display.

Most modules are one page. The pages share `choosing` (the fields for a line, a level and a series), `load`
(charts of a forecast), `trust` (whether to rely on a run), `tables` and `terms`.
"""
