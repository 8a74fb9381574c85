"""Weekends and public holidays by region: a country code, or country-subdivision such as GB-ENG."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from loadkin.errors import SettingError
from loadkin.meters.clock import day_date, day_number
from loadkin.meters.zone_cities import city_of

# Countries whose holidays differ by subdivision, each with its most populous one. The United States is left
# out on purpose: a state's own holidays close its offices and little else, so load follows the federal ones.
_MOST_POPULOUS = {
    "AD": "07",
    "AR": "B",
    "AU": "NSW",
    "BA": "BIH",
    "BO": "S",
    "BQ": "BON",
    "BR": "SP",
    "BT": "15",
    "CA": "ON",
    "CH": "ZH",
    "CL": "RM",
    "CV": "PR",
    "DE": "NW",
    "ES": "AN",
    "FM": "TRK",
    "GB": "ENG",
    "IN": "UP",
    "IT": "RM",
    "MY": "10",
    "NI": "MN",
    "NZ": "AUK",
    "PT": "11",
    "SH": "HL",
    "SV": "SS",
}
# Zones whose clock the country's most populous subdivision does not keep.
_REGION_OF_ZONE = {
    "America/Bahia": "BR-BA",
    "America/Belem": "BR-PA",
    "America/Campo_Grande": "BR-MS",
    "America/Cuiaba": "BR-MT",
    "America/Edmonton": "CA-AB",
    "America/Fortaleza": "BR-CE",
    "America/Halifax": "CA-NS",
    "America/Manaus": "BR-AM",
    "America/Moncton": "CA-NB",
    "America/Recife": "BR-PE",
    "America/Regina": "CA-SK",
    "America/St_Johns": "CA-NL",
    "America/Vancouver": "CA-BC",
    "America/Whitehorse": "CA-YT",
    "America/Winnipeg": "CA-MB",
    "Asia/Kuching": "MY-13",
    "Atlantic/Azores": "PT-20",
    "Atlantic/Canary": "ES-CN",
    "Atlantic/Madeira": "PT-30",
    "Australia/Adelaide": "AU-SA",
    "Australia/Brisbane": "AU-QLD",
    "Australia/Darwin": "AU-NT",
    "Australia/Hobart": "AU-TAS",
    "Australia/Melbourne": "AU-VIC",
    "Australia/Perth": "AU-WA",
    "Pacific/Chatham": "NZ-CIT",
}
# These link to one city's zone, but many countries keep them.
_SHARED_ZONES = {"CET", "EET", "EST", "MET", "MST", "WET"}
NONE = "none"
"""Given in place of a region, for no public holidays."""


@dataclass(frozen=True)
class DaysOff:
    """One year's local day numbers."""

    holidays: tuple[int, ...]
    weekend: tuple[int, ...]
    worked: tuple[int, ...]
    """Weekend days that are working days by decree, as in China around a holiday."""


@lru_cache(maxsize=256)
def days_off_in(region: str | None, year: int) -> DaysOff:
    """Without a region there are no holidays, and the weekend is Saturday and Sunday."""
    days = [day_date(day) for day in range(day_number(date(year, 1, 1)), day_number(date(year + 1, 1, 1)))]
    if region is None:
        return DaysOff((), tuple(day_number(day) for day in days if day.weekday() >= 5), ())
    import holidays

    country, _, subdivision = region.partition("-")
    try:
        calendar = holidays.country_holidays(country, subdivision or None, years=year)
    except NotImplementedError:
        known = holidays.list_supported_countries().get(country)
        hint = f"{country} has {', '.join(known)}" if known else "give a code such as FR, GB-ENG or AU-NSW"
        raise SettingError(f"No public holidays are known for {region!r}: {hint}.") from None
    weekend = list(filter(calendar.is_weekend, days))
    kinds = (calendar, weekend, filter(calendar.is_working_day, weekend))
    return DaysOff(*(tuple(map(day_number, kind)) for kind in kinds))


def check_region(region: str) -> str:
    """The region's code in its usual spelling."""
    code = region.upper() if len(region.partition("-")[2]) <= 3 else region
    days_off_in(code, 2025)
    return code


@dataclass(frozen=True)
class ChosenRegion:
    code: str | None
    note: str | None = None
    """What to tell the user, where the region is not just the one that was given."""


def default_region(timezone: str, given: str | None = None) -> ChosenRegion:
    """A new store's region: the one given, or else the time zone's country, narrowed to a subdivision."""
    if given and given.strip().lower() == NONE:
        return ChosenRegion(None)
    city = None if timezone in _SHARED_ZONES else city_of(timezone)
    try:
        country = check_region(given or (city.country if city else NONE))
    except SettingError:
        if given:
            raise
        return ChosenRegion(
            None, f"No public holidays are known for {timezone}, so none are used. Give them with --holidays."
        )
    # The library also knows countries by three letters, and Britain as UK.
    country = _two_letters(country) if "-" not in country else country
    local = _REGION_OF_ZONE.get(city.zone, "") if city else ""
    code = country
    if local.startswith(f"{country}-"):
        code = local
    elif country in _MOST_POPULOUS:
        code = f"{country}-{_MOST_POPULOUS[country]}"
    if given and code == country:
        return ChosenRegion(code)
    source = f"for {given}, which names no subdivision" if given else f"from the time zone {timezone}"
    return ChosenRegion(
        code, f"Public holidays are those of {code}, taken {source}. --holidays gives others."
    )


def _two_letters(country: str) -> str:
    import holidays

    return str(holidays.country_holidays(country).country)
