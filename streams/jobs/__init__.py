"""What is due, and running it.

A replay takes its jobs from `triggers`. A live worker has `duties`: `store_follower` watches the store with
a `roll_keeper`, `completion` says which days the readings have settled, `agenda` says which jobs that leaves
to do, and the `leader` has them run by `live` in a `child_process`. Both do the jobs with `runner`.
"""
