"""Checks that settings share."""

from collections.abc import Iterable
from dataclasses import fields
from numbers import Real
from types import NoneType
from typing import Any, Literal, TypeVar, get_args, get_origin

from loadkin.errors import SettingError

Group = TypeVar("Group")


def given_or_default(settings: Group | None, kind: type[Group]) -> Group:
    if settings is not None and not isinstance(settings, kind):
        raise SettingError(
            f"Give these settings as loadkin.{kind.__name__}(...), not as {type(settings).__name__}."
        )
    return kind() if settings is None else settings


def as_tuple(given: Any) -> tuple[Any, ...]:
    """Where an option takes several values, a Python caller may give a list, or just one."""
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def check_range(
    option: str, value: float | None, low: float, high: float | None = None, why: str = ""
) -> None:
    if value is not None and not isinstance(value, Real):
        raise SettingError(f"{option} must be a number, not {value!r}.")
    if value is not None and not (low <= value and (high is None or value <= high)):
        allowed = f"at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise SettingError(f"{option} must be {allowed}{f' ({why})' if why else ''}, not {value}.")


def check_choices(settings: Any) -> None:
    """Refuse a value that a `Literal` field of a dataclass does not list."""
    for field in fields(settings):
        value, optional = getattr(settings, field.name), NoneType in get_args(field.type)
        if optional and value is None:
            continue
        kind = get_args(field.type)[0] if optional else field.type
        if get_origin(kind) is Literal and value not in (choices := get_args(kind)):
            option = "--" + field.name.replace("_", "-")
            raise SettingError(f"{option} must be one of {', '.join(map(str, choices))}, not {value!r}.")
