"""Bytes to tables: containers and file formats, each parsed by a library."""
