"""The store's small tables, a module an area.

Every `TableSpec` in a module of this package is a table of the store, and so is seen by upkeep, `verify` and
`forget`.
"""

import importlib
import pkgutil
from functools import cache

from loadkin.meters.store.spec import TableSpec


@cache
def all_specs() -> tuple[TableSpec, ...]:
    modules = (
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    )
    specs = {v.name: v for module in modules for v in vars(module).values() if isinstance(v, TableSpec)}
    return tuple(specs[name] for name in sorted(specs))
