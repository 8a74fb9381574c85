"""The live service, and replays of stored-up readings through the same Faust agents.

A message comes by HTTP or from `kafka`, is decoded and committed by `intake`, and updates the households in
`state`. `jobs` decides when to forecast and recluster. `worker` runs all of that in one process, with
`upkeep`, `health` and `metrics` beside it. `senders` makes messages out of files or simulated homes.
"""
