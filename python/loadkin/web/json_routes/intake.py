"""What a worker takes, and what it answers.

These types only describe. Readings are decoded in Rust, for speed, and tests check that the two agree.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from loadkin.web.asking import Asked
from loadkin.web.json_routes.declaring import Answer, Operation
from loadkin.web.json_routes.runs import ListedRun

# The format `date-time` would refuse most of these spellings.
AnyTime = Annotated[
    str,
    Field(
        description="An ISO 8601 calendar date and time of day with an offset, in any spelling.",
        examples=["2024-02-19T17:00:00Z", "2024-02-19 18:00:00+01", "20240219T170000Z"],
    ),
]
Values = float | Annotated[list[float | None], Field(min_length=1)] | None


class Message(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Reading(Message):
    """It has just one of kwh and register."""

    model_config = ConfigDict(
        json_schema_extra={"oneOf": [{"required": ["kwh"]}, {"required": ["register"]}]}
    )

    meter_id: str
    timestamp: AnyTime
    kwh: Values = None
    """The interval's energy, or a list for consecutive intervals. Null is a gap."""
    running_total: Values = Field(None, alias="register", title="Register")
    """A running total in kWh at the timestamp, or a list of them."""
    wraps_at: float | None = None
    """Where the register starts again from zero."""
    minutes: int | None = None
    """The length of the intervals."""
    updated_at: AnyTime | None = None
    """Orders corrections."""


class Weather(Message):
    """It has at least one variable."""

    timestamp: AnyTime
    station: str | int | None = None
    issued_at: AnyTime | None = None
    """Marks a weather forecast."""
    celsius: float | None = None
    ghi: float | None = None
    """Global horizontal irradiance in W/m2."""
    ghi_offset_minutes: float | None = None
    """From the timestamp to the middle of the period that ghi averages."""
    cloud: float | None = None
    """In percent."""
    wind_ms: float | None = None
    wind_100m_ms: float | None = None
    humidity: float | None = None
    """In percent."""


class Inputs(Message):
    """Every other field is an input, such as a price."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float | bool | None]

    timestamp: AnyTime
    issued_at: AnyTime | None = None


class RegisterRow(Message):
    """Every other field is an attribute, such as a feeder."""

    model_config = ConfigDict(extra="allow")

    meter_id: str | int
    valid_from: str | None = None
    """The first local day that the row is about."""
    valid_to: str | None = None
    """The last day on supply."""
    annual_kwh: float | str | None = None
    station: str | int | None = None


class RejectedLine(Answer):
    line: int
    reason: str
    detail: str


class Receipt(Answer):
    accepted: int
    """Lines that are now durable."""
    rejected: int
    readings: int
    """Values in the accepted lines."""
    errors: list[RejectedLine]
    """The first rejected lines."""


class ForDay(Asked):
    day: str | None = None
    """A local date, today or tomorrow. Without it, the day that is due."""


_REFUSALS = {
    400: "The request broke off, and none of it was taken.",
    408: "The request stalled, and none of it was taken.",
    413: "The request is too large.",
    429: "The queue is full: send it again after Retry-After.",
}
_MESSAGES: dict[str, tuple[str, type[Message]]] = {
    "readings": ("Add readings", Reading),
    "weather": ("Add weather", Weather),
    "inputs": ("Add other inputs", Inputs),
    "meters": ("Add to the register", RegisterRow),
}
OPERATIONS = [
    *(
        Operation("post", f"/v1/{kind}", summary, Receipt, body=body, statuses=_REFUSALS)
        for kind, (summary, body) in _MESSAGES.items()
    ),
    Operation(
        "post",
        "/v1/forecasts",
        "Make a run now",
        ListedRun,
        ForDay,
        statuses={200: "It would be the same as this run, so none was added.", 201: "This run was added."},
    ),
]
