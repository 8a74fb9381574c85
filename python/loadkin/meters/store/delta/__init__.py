"""Delta Lake's transaction log, as far as loadkin uses it.

state        what a table holds, and a change to that
entries      a change as a JSON entry, and checkpoints as Parquet
log          following a log and committing to it
cleanup      deleting files and entries that nothing needs
mending      finding and repairing damaged entries

The `deltalake` library is not used to write. It lists the log on every commit, takes an empty entry for an
empty commit, does not flush entries to disk, and cannot write to a table that is closed to older workers.
"""
