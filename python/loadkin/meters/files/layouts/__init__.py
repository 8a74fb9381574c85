"""A layout says how to read a table.

`model` is its type, `toml` loads and saves it, `options` lays a command's options over it, and `named/` holds
the publishers' layouts.
"""
