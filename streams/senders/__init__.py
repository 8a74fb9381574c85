"""Readings out as messages.

`paced` encodes and times them, and `simulated` feeds a worker made-up homes.
"""
