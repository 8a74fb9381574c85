"""What a request asks for, checked. A mistake raises an error that the server answers with 400."""

from datetime import UTC, date, datetime
from typing import Annotated, TypeVar

from aiohttp import web
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from loadkin.batch.archive.runs import current_run, find_run
from loadkin.errors import SettingError
from loadkin.meters.clock import day_number
from loadkin.settings.forecasting import parse_date
from loadkin.web.views.absent import found
from loadkin.web.views.live import Views
from loadkin.web.views.runs import Shown, read_shown

VIEWS = web.AppKey("views", Views)
SIMULATED = web.AppKey("simulated", bool)
"""Set while the service feeds itself simulated readings."""

_WANTED = {
    "int_parsing": "a whole number",
    "bool_parsing": "true or false",
    "datetime_from_date_parsing": "a time such as 2024-03-14T10:00:00Z, with any plus sign written as %2B",
    "timezone_aware": "a time with an offset, such as 2024-03-14T10:00:00Z",
}
_FIRST_YEAR, _LAST_YEAR = 1900, 9000


def _in_utc(time: datetime) -> datetime:
    if not _FIRST_YEAR <= time.year <= _LAST_YEAR:
        raise SettingError(f"No store has runs near {time.date()}.")
    return time.astimezone(UTC)


Day = Annotated[date, BeforeValidator(parse_date)]
Instant = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Number = Annotated[int, Field(ge=0, lt=2**31)]


class Asked(BaseModel):
    """The parameters of a route. Those that it does not know are ignored."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class OfLine(Asked):
    line: str | None = None
    """A line of runs. Without it, the default line."""


Parameters = TypeVar("Parameters", bound=Asked)


def asked(request: web.Request, kind: type[Parameters]) -> Parameters:
    try:
        return kind.model_validate({**request.query, **request.match_info})
    except ValidationError as error:
        fault = error.errors()[0]
        name, given = fault["loc"][0], fault["input"]
        if fault["type"] == "value_error":
            raise SettingError(f"{name}: {fault['ctx']['error']}") from None
        wanted = _WANTED.get(fault["type"], fault["msg"].removeprefix("Input should be "))
        raise SettingError(f"{name} must be {wanted}, not {given!r}.") from None


def day_asked(day: date) -> int:
    """No store has readings in the calendar's first or last years, where sums of days would overflow."""
    found(_FIRST_YEAR <= day.year <= _LAST_YEAR or None, f"forecast to show for {day}")
    return day_number(day)


async def run_asked(
    views: Views,
    *,
    run: int | None = None,
    line: str | None = None,
    day: date | None = None,
    as_of: datetime | None = None,
) -> Shown | None:
    """That run, or else the current one of a line and a day. None if there is none, or it is too small."""
    archive, store = await views.archive.get(), views.store
    if run is not None:
        chosen = found(await views.run(find_run, store, run), f"run {run}")
        return await views.run(read_shown, store, archive, chosen)
    # At a past time, the default line is the one that was the default then.
    line = None if as_of and line is None else archive.line(line)
    current = await views.run(current_run, store, line=line, day=day_asked(day) if day else None, as_of=as_of)
    return await views.run(read_shown, store, archive, current)
