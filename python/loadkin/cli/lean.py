"""Two costs of a short-lived process that a command need not pay."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


@contextmanager
def lean() -> Iterator[None]:
    """For work on files, once its modules are imported.

    Arrow loads pandas wherever it is installed, only to recognise its types (0.17 s), and Python looks
    through every module's objects for cycles on its way out (0.1 s).
    """
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
