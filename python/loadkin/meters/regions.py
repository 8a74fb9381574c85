"""Public holidays by region: a country code, or country-subdivision such as GB-ENG."""

from functools import lru_cache

from loadkin.errors import SettingError
from loadkin.meters.clock import day_number


@lru_cache(maxsize=256)
def public_holidays(region: str, year: int) -> tuple[int, ...]:
    import holidays

    country, _, subdivision = region.partition("-")
    try:
        return tuple(map(day_number, holidays.country_holidays(country, subdivision or None, years=year)))
    except NotImplementedError:
        known = holidays.list_supported_countries().get(country)
        hint = f"{country} has {', '.join(known)}" if known else "give a code such as FR, GB-ENG or AU-NSW"
        raise SettingError(f"No public holidays are known for {region!r}: {hint}.") from None


def check_region(region: str) -> str:
    """The region's code in its usual spelling."""
    code = region.upper() if len(region.partition("-")[2]) <= 3 else region
    public_holidays(code, 2025)
    return code
