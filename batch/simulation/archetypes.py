"""The kinds of household that the simulation plants. Their shapes are modelled on London's in 2013."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from loadkin.settings.simulation import SimulationSettings


class Peak(NamedTuple):
    hour: float
    width: float
    """Hours, like a standard deviation."""
    height: float


@dataclass(frozen=True)
class Archetype:
    name: str
    share: float
    """Its weight among the homes that have no solar panels and no equipment."""
    working_day: tuple[Peak, Peak, Peak]
    day_off: tuple[Peak, Peak, Peak]
    size: float = 1.0
    """Its use beside that of a typical home."""
    base_share: float = 0.33
    """The share of its use that runs day and night."""
    appliance_share: float = 0.22
    heating: float = 0.008
    """The rise in its use for each degree of cold, as a share."""
    solar: float = 0.0
    """kW peak for each kW of its mean use."""
    equipment: Literal["car", "heat pump", "wind turbine"] | None = None


_EVENING = (Peak(8, 1.2, 0.25), Peak(14, 3.5, 0.22), Peak(19.3, 1.9, 1.0))
_WEEKEND = (Peak(9.8, 1.5, 0.35), Peak(14, 3, 0.36), Peak(19.3, 2.0, 0.88))

ARCHETYPES = (
    Archetype("evening", 0.30, _EVENING, _WEEKEND, size=1.1),
    Archetype(
        "daytime",
        0.22,
        (Peak(9.8, 1.6, 0.75), Peak(13.3, 2.2, 0.85), Peak(18.3, 2.6, 0.7)),
        (Peak(10.2, 1.6, 0.75), Peak(13.5, 2.2, 0.9), Peak(18.3, 2.6, 0.7)),
    ),
    Archetype(
        "morning and evening",
        0.16,
        (Peak(7.2, 1.0, 1.0), Peak(13, 3.5, 0.1), Peak(20, 2.0, 0.65)),
        (Peak(8.3, 1.3, 0.72), Peak(13.5, 3, 0.25), Peak(20, 2.1, 0.58)),
        size=0.9,
    ),
    Archetype(
        "late evening",
        0.13,
        (Peak(10, 2, 0.16), Peak(18, 3, 0.25), Peak(23, 1.8, 1.0)),
        (Peak(11.5, 2, 0.25), Peak(17, 3, 0.28), Peak(23.3, 1.9, 0.92)),
        size=0.95,
    ),
    Archetype("always on", 0.11, _EVENING, _WEEKEND, size=0.65, base_share=0.8, appliance_share=0.12),
    Archetype(
        "night heating",
        0.04,
        (Peak(2.5, 1.7, 1.0), Peak(9, 2.5, 0.15), Peak(19, 2.5, 0.28)),
        (Peak(2.5, 1.7, 1.0), Peak(11, 3, 0.2), Peak(19, 2.5, 0.28)),
        size=1.2,
        base_share=0.2,
        heating=0.07,
    ),
    Archetype("solar", 0, _EVENING, _WEEKEND, size=1.25, solar=6.5),
    Archetype("electric car", 0, _EVENING, _WEEKEND, size=1.2, equipment="car"),
    Archetype("heat pump", 0, _EVENING, _WEEKEND, size=1.1, equipment="heat pump"),
    Archetype("wind turbine", 0, _EVENING, _WEEKEND, size=1.25, equipment="wind turbine"),
)


def shares_of(settings: SimulationSettings) -> tuple[float, ...]:
    """The share of homes of each archetype."""
    given = {
        "solar": settings.solar,
        "electric car": settings.cars,
        "heat pump": settings.heat_pumps,
        "wind turbine": settings.wind_turbines,
    }
    rest = (1 - sum(given.values())) / sum(kind.share for kind in ARCHETYPES)
    return tuple(given.get(kind.name, rest * kind.share) for kind in ARCHETYPES)
