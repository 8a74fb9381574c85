"""Proposes what a layout leaves unsaid, from each column's name (`vocabulary`) and first cells (`sample`).

`start` finds the header, and `roles` gives the columns their roles, with `times`, `readings` and `weather`.
As the engine reads, `labels` tells it what texts mean, and `doubts` asks about what the rows do not bear out.
"""
