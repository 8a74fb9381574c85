"""The steps that bring an older store to the current format.

A step is a module of this package with `FORMAT`, the format that it leads to, and `migrate(store)`. Steps run
in order of format and then of name. A step may be killed anywhere and run again, also by two processes at
once, so it must be idempotent. A new column needs no step.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loadkin.meters.store import Store


def steps_after(format_: int) -> list[Callable[["Store"], None]]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    modules.sort(key=lambda module: (module.FORMAT, module.__name__))
    return [module.migrate for module in modules if format_ < module.FORMAT]
