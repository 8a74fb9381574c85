"""Costs of a short-lived process that a command need not pay."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


@contextmanager
def lean() -> Iterator[None]:
    """Arrow loads pandas wherever it is installed, only to recognise its types, and no command is given any.

    Python looks for cycles among the modules' objects hundreds of times as they load, and again on its way
    out, and finds next to none. OpenBLAS's threads spin for a tenth of a second after each product, on cores
    that the kernels could use.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # 2 ** 20 cycles
    atexit.register(gc.freeze)
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        gc.set_threshold(*thresholds)
