"""The user's own series, in place of clusters: a file of groups, levels of the register, or each meter alone.

`choice` has those three groupings. `pooling` merges series that would show too few homes, which `exposure`
finds. `peers` groups homes by their attributes, for a joiner that has no readings yet.
"""
