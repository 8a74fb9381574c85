"""What the models assume of each weather variable."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variable:
    label: str
    """Its name in a note."""
    lowest: float
    highest: float
    """A value outside these is a fault or a code, not weather."""
    persistence: float
    """The share of yesterday's departure from the recent mean that is expected to last until today."""
    forecast_error: float
    """The standard deviation assumed of a day-ahead forecast where the store has no past ones to measure."""
    relative: bool = False
    """Whether that error is a share of the value, rather than in the variable's unit."""


WEATHER_VARIABLES = {
    "celsius": Variable("temperature", -70, 57, persistence=0.7, forecast_error=1.4),
    "ghi": Variable("irradiance", -20, 1500, persistence=0.2, forecast_error=0.25, relative=True),
    "cloud": Variable("cloud cover", 0, 101, persistence=0.2, forecast_error=22),
    "wind_ms": Variable("wind at 10 m", 0, 60, persistence=0.3, forecast_error=0.22, relative=True),
    "wind_100m_ms": Variable("wind at 100 m", 0, 75, persistence=0.3, forecast_error=0.2, relative=True),
    "humidity": Variable("humidity", 0, 105, persistence=0.5, forecast_error=9),
}


def other_input(name: str) -> Variable:
    """A series such as a price, which is known exactly once it is announced."""
    return Variable(f"input {name!r}", -1e30, 1e30, persistence=0, forecast_error=0)
