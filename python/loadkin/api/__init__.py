"""What each command does, as Python calls that take and return data frames.

A module has the name of its command, or of a few related ones. `loadkin/__init__.py` lists the public calls.
"""
