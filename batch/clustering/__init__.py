"""Two-stage clustering of meters. `recluster` is the way in, and gives a `result`.

`chunks` takes each chunk of meters to `points`, and by the `first_stage` to `super_consumers`. `rounds` pools
the chunks. The `second_stage` groups the super-consumers, and `kinds` keeps distinct kinds apart.
`warm_start` and `identity` carry the clusters from week to week, and `names` names them. `kmedoids`, `wer`
and `estimator` offer the parts on plain arrays.
"""
