"""Proposes what a layout leaves unsaid, from the `words` of a header and a `sample` of each column.

`start` finds the header. In `proposal`, `times`, `zones`, `labels`, `readings` (with `wide`) and `weather`
give the roles. `doubts` and `breaks` watch the rest of the file. What is not borne out raises a question.
"""
