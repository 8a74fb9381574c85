"""What a request asks for, checked. A mistake raises an error that the server answers with 400."""

from datetime import date

from aiohttp import web

from loadkin.errors import SettingError
from loadkin.settings.checks import check_range
from loadkin.settings.forecasting import parse_date
from loadkin.web.views.listing import Listing
from loadkin.web.views.live import Views

VIEWS = web.AppKey("views", Views)
SIMULATED = web.AppKey("simulated", bool)
"""Set while the service feeds itself simulated readings."""
PAGE_ROWS, MOST_ROWS = 1000, 10_000


def listing_of(request: web.Request, limit: int = PAGE_ROWS) -> Listing:
    asked = _whole_number(request, "limit", 1, MOST_ROWS)
    cluster = _whole_number(request, "cluster", 0, 2**31 - 1)
    return Listing(asked or limit, request.query.get("after"), cluster, flag(request, "moved"))


def flag(request: web.Request, name: str) -> bool:
    text = request.query.get(name, "false")
    if text not in ("true", "false"):
        raise SettingError(f"{name} must be true or false, not {text!r}.")
    return text == "true"


def date_of(request: web.Request, name: str) -> date | None:
    return parse_date(request.query[name]) if name in request.query else None


def _whole_number(request: web.Request, name: str, least: int, most: int) -> int | None:
    if name not in request.query:
        return None
    try:
        value = int(request.query[name])
    except ValueError:
        raise SettingError(f"{name} must be a whole number, not {request.query[name]!r}.") from None
    check_range(name, value, least, most)
    return value
