"""The OpenAPI description of the routes that programs call. Tests hold real answers against it."""

from typing import Any

from aiohttp import web

from loadkin.web.asking import MOST_ROWS, PAGE_ROWS

Json = dict[str, Any]

routes = web.RouteTableDef()


@routes.get("/openapi.json")
async def description(request: web.Request) -> web.Response:
    """A dashboard alone takes no readings, so only the routes that this server has are described."""
    served = {resource.canonical for resource in request.app.router.resources()}
    return web.json_response(
        {
            "openapi": "3.1.0",
            "info": {"title": "loadkin", "version": "1", "description": _ABOUT},
            "servers": [{"url": "."}],
            "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
            "security": [{"token": []}, {}],
            "paths": {path: item for path, item in _PATHS.items() if path in served},
        }
    )


def _value(kinds: str, about: str = "", **more: object) -> Json:
    """`kinds` is a JSON type, or several with spaces between."""
    names = kinds.split()
    return {"type": names if len(names) > 1 else kinds, **({"description": about} if about else {}), **more}


def _object(**fields: Json) -> Json:
    return _value("object", properties=fields, required=list(fields))


def _list(item: Json, about: str = "") -> Json:
    return _value("array", about, items=item)


def _time(about: str = "", kinds: str = "string") -> Json:
    return _value(kinds, about, format="date-time")


def _parameter(name: str, schema: Json, place: str = "query") -> Json:
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


def _operation(summary: str, answer: Json, *parameters: Json, errors: dict[int, str] | None = None) -> Json:
    def response(about: str, schema: Json) -> Json:
        return {"description": about, "content": {"application/json": {"schema": schema}}}

    failures = {401: "The token is missing or wrong.", 503: "The store cannot be used."} | (errors or {})
    failures |= {400: "A parameter is wrong."} if parameters else {}
    responses = {str(code): response(why, _object(error=_TEXT)) for code, why in sorted(failures.items())}
    return {
        "summary": summary,
        "parameters": list(parameters),
        "responses": {"200": response("Done.", answer), **responses},
    }


def _get(summary: str, answer: Json, *parameters: Json, absent: str = "") -> Json:
    return {"get": _operation(summary, answer, *parameters, errors={404: absent} if absent else None)}


def _post(summary: str, line: Json) -> Json:
    answer = _object(
        accepted=_value("integer", "Lines that are now durable."),
        rejected=_WHOLE,
        readings=_value("integer", "Values in the accepted lines."),
        errors=_list(_object(line=_WHOLE, reason=_TEXT, detail=_TEXT), "The first rejected lines."),
    )
    errors = {413: "The request is too large.", 429: "The queue is full: send it again after Retry-After."}
    body = {"description": "One such object a line.", "content": {"application/x-ndjson": {"schema": line}}}
    return {"post": _operation(summary, answer, errors=errors) | {"requestBody": body}}


def _page(meter: Json, **more: Json) -> Json:
    following = _value("string null", "The path of the next page, or null on the last.")
    return _object(
        **more, total=_value("integer", "Meters on all pages."), meters=_list(meter), next=following
    )


_ABOUT = "Times are interval starts in UTC. Energy is in kWh. What is unknown is null, never zero."
_TEXT, _WHOLE, _NUMBER, _MAYBE = map(_value, ("string", "integer", "number", "number null"))
_FLAG, _DAY = _value("boolean"), _value("string", "A local date.", format="date")
_PAGING = (
    _parameter("limit", _value("integer", minimum=1, maximum=MOST_ROWS, default=PAGE_ROWS)),
    _parameter("after", _value("string", "Only meters whose IDs sort after this one.")),
)
_FORECAST = _object(
    day=_DAY,
    timezone=_TEXT,
    minutes=_value("integer", "The length of an interval."),
    model=_TEXT,
    origin=_time("Only readings before it were used."),
    notes=_list(_TEXT),
    meters=_value("object", "How many meters each series has.", additionalProperties=_WHOLE),
    rows=_list(
        _object(timestamp=_time(), series=_TEXT, forecast=_NUMBER, q10=_NUMBER, q90=_NUMBER),
        "A series is total or a cluster. Any other quantiles follow q90.",
    ),
)
_SCORES = {
    "series": _TEXT,
    "wape": _value("number null", "Absolute error over absolute load, as a ratio."),
    "bias": _value("number null", "Signed error over absolute load. Above zero is too high."),
    "coverage": _value("number null", "The share of intervals between q10 and q90."),
    "last_week_wape": _value("number null", "The error of taking the load of a week before."),
    "intervals": _WHOLE,
}
_CLUSTER = _object(
    cluster=_WHOLE,
    size=_WHOLE,
    daily_kwh=_value("number", "Of all its meters, in the two weeks before the origin."),
    energy_share=_MAYBE,
    daily_kw=_value("object", "Percentiles of its meters by local time.", additionalProperties=_list(_MAYBE)),
    distances=_list(_NUMBER, "The WER distance to each cluster, in this list's order."),
)
_MEMBER = _object(
    meter_id=_TEXT, cluster=_WHOLE, placed_without_features=_FLAG, previous_cluster=_value("integer null")
)
_METER = _object(
    meter_id=_TEXT,
    cluster=_value("integer null", "Null before the first clustering."),
    provisional=_value("boolean", "It is not in the newest clustering, so this is its nearest cluster."),
    first_reading=_time(),
    last_reading=_time(),
    median_kwh=_list(_MAYBE, "Its median profile, by local time of day."),
    energies=_list(_MAYBE, "Relative wavelet energies, coarsest first."),
    periods_hours=_list(_NUMBER, "The shortest period of each level."),
    history=_list(_object(version=_WHOLE, origin=_time(), cluster=_WHOLE)),
)
_VALUES = {"type": ["number", "array"], "items": _MAYBE, "description": "A list is of consecutive intervals."}
_READING = _value(
    "object",
    properties={
        "meter_id": _TEXT,
        "timestamp": _time(),
        "kwh": _VALUES,
        "register": _VALUES,
        "wraps_at": _value("number", "Where the register starts again from zero."),
        "minutes": _value("integer", "The length of the intervals."),
        "updated_at": _time("Orders corrections."),
    },
    required=["meter_id", "timestamp"],
    oneOf=[{"required": ["kwh"]}, {"required": ["register"]}],
)
_TEMPERATURE = _value(
    "object",
    properties={"timestamp": _time(), "celsius": _NUMBER, "issued_at": _time("Marks a weather forecast.")},
    required=["timestamp", "celsius"],
)

_PATHS = {
    "/v1/readings": _post("Add readings", _READING),
    "/v1/weather": _post("Add temperatures", _TEMPERATURE),
    "/v1/store": _get("The store's clock", _object(timezone=_TEXT, minutes=_WHOLE)),
    "/v1/forecasts/latest": _get("The newest forecast", _FORECAST, absent="There is none to show."),
    "/v1/forecasts/{day}": _get(
        "A day's forecast", _FORECAST, _parameter("day", _DAY, "path"), absent="There is none to show."
    ),
    "/v1/accuracy": _get(
        "The scores of recent forecasts",
        _object(
            series=_list(_object(**_SCORES)),
            days=_list(_object(day=_DAY, **_SCORES)),
            days_to_score=_value("integer", "Days that are left out until they are worked out."),
        ),
    ),
    "/v1/clusters": _get(
        "The newest clustering",
        _object(version=_WHOLE, origin=_time(), meters=_WHOLE, moved=_WHOLE, clusters=_list(_CLUSTER)),
        absent="There is no clustering yet.",
    ),
    "/v1/meters": _get(
        "The meters of the newest clustering, by ID",
        {"oneOf": [_page(_MEMBER, version=_WHOLE), _METER]},
        *_PAGING,
        _parameter("cluster", _WHOLE),
        _parameter("moved", _value("boolean", "Only those that changed cluster.")),
        _parameter("id", _value("string", "Answer as /v1/meters/{id}: for IDs that no path can hold.")),
        absent="There is no clustering yet, or no such meter.",
    ),
    "/v1/meters/{id}": _get(
        "One meter", _METER, _parameter("id", _TEXT, "path"), absent="The store has no reading from it."
    ),
    "/v1/feed": _get(
        "The feed's health",
        _object(
            reported_until=_time("Most meters have reported up to it.", "string null"),
            age_seconds=_value("integer null"),
            active_meters=_WHOLE,
            late_meters=_WHOLE,
            stuck_meters=_WHOLE,
            rejected=_list(_object(reason=_TEXT, messages=_WHOLE, last_at=_time()), "In the last 24 hours."),
        ),
    ),
    "/v1/feed/meters": _get(
        "The active meters, by ID",
        _page(_object(meter_id=_TEXT, reported_until=_time(), hours_behind=_NUMBER, stuck=_FLAG)),
        *_PAGING,
        _parameter("late", _value("boolean", "Only those behind most meters.")),
        _parameter("stuck", _value("boolean", "Only those that look stuck.")),
        absent="There are no readings yet.",
    ),
    "/healthz": {
        "get": {
            "summary": "Whether intake is running",
            "security": [],
            "responses": {"200": {"description": "It is."}, "503": {"description": "It is not, and why."}},
        }
    },
}
