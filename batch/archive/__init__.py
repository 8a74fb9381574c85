"""What jobs leave in the store.

`clusterings` and `segments` keep every version of those. A forecast is kept as a run: `runs` lists them and
`saving` adds to them, `run_series` holds their numbers and `groupings` their meters, and `lines` says which
runs belong together and which line is the default.
"""
