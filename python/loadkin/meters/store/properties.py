"""A store's settings as properties of its readings table, where one commit changes them."""

from collections.abc import Mapping

from loadkin.meters.clock import Clock
from loadkin.settings.store import StoreSettings


def clock_properties(clock: Clock) -> dict[str, str]:
    return {"loadkin.timezone": clock.timezone, "loadkin.minutes": str(clock.minutes)}


def stored_clock(properties: Mapping[str, str]) -> Clock:
    return Clock(properties["loadkin.timezone"], int(properties["loadkin.minutes"]))


def settings_properties(settings: StoreSettings) -> dict[str, str]:
    return {
        "loadkin.holidays": settings.holidays or "",
        "loadkin.location": ",".join(map(str, settings.location or ())),
        "loadkin.keepDays": str(int(settings.keep_days or 0) or ""),
        "loadkin.aggregates": str(settings.aggregates).lower(),
    }


def stored_settings(properties: Mapping[str, str]) -> StoreSettings:
    latitude, _, longitude = properties.get("loadkin.location", "").partition(",")
    return StoreSettings(
        holidays=properties["loadkin.holidays"] or None,
        location=(float(latitude), float(longitude)) if latitude else None,
        keep_days=int(properties.get("loadkin.keepDays") or 0) or None,
        aggregates=properties.get("loadkin.aggregates") == "true",
    )
