"""One reader for files and frames: `source` gives readings, and `frames` weather, inputs and lists.

    sheets/     bytes to tables of cells, each format parsed by a library
    layouts/    the typed description of a table, as TOML, and the publishers' layouts
    inference/  proposes what a layout leaves unsaid, and asks where the file does not bear that out
    engine/     reads a table by a whole layout, with the parsers in cells/
    series/     from a meter's rows to its load on the store's intervals

`walk` takes each file through the first four, or `nem12` and `greenbutton` read it. The rows wait in a spool,
from which `series` takes whole meters, so that no result depends on how a file was cut or sorted.
"""
