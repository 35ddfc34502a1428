"""The days that most of a country, or of one of its regions, takes off."""

from collections import Counter
from datetime import date
from functools import cache

from tapshift.errors import InputError

# With no region named, a regional holiday counts if this share of the regions keep it. At a half,
# Germany would gain Reformation Day, on which two thirds of its people work.
_MOST_REGIONS = 0.75
# Days that the law leaves to employers, and that nearly all of them give.
_CUSTOMARY = {"BR": ("Carnival", "Corpus Christi")}


@cache
def public_holidays(country: str, year: int) -> dict[date, str]:
    """
    >>> public_holidays("SE", 2025)[date(2025, 6, 20)]
    'Midsummer Eve'
    """
    import holidays  # Slow to import, and most commands never ask.

    code, _, region = country.upper().partition("-")

    def days(subdivision: str | None = None, *categories: str) -> holidays.HolidayBase:
        return holidays.country_holidays(
            code, subdivision, years=year, language="en_US", categories=categories or None
        )

    try:
        national = days()
        regions = [region] if region else national.subdivisions
        # A region that the library does not list has no holidays of its own.
        known = [one for one in regions if one in national.subdivisions or not _in_iso(code, one)]
        regional = [days(one) for one in known]
    except NotImplementedError:
        raise InputError(
            f"unknown country or region {country!r}: give an ISO code, such as PT or ES-CL"
        ) from None
    kept = Counter(day for own in regional for day in own)
    found = {
        day: name
        for own in regional
        for day, name in own.items()
        if kept[day] >= len(regional) * _MOST_REGIONS
    }
    if "de_facto" in national.supported_categories:
        found |= days(None, "de_facto")
    if customary := _CUSTOMARY.get(code):
        found |= {day: name for day, name in days(None, "optional").items() if name in customary}
    return found if region and regional else found | dict(national)


def _in_iso(country: str, region: str) -> bool:
    import pycountry

    return pycountry.subdivisions.get(code=f"{country}-{region}") is not None
