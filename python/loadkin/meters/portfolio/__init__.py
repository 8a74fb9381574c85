"""The register of meters: who is on supply on each day, and where each hangs in the grid.

`records` checks what users send and makes entries of it. `periods` has the rules by which an entry changes a
meter's dated periods, and `amend` stores the result. `register` answers questions about a day.
`rows` converts between entries and frames, and `lookalikes` finds misspelt IDs.
"""
