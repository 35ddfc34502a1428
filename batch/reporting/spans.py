"""A report's period: its name, and the earlier periods that it is held against."""

from datetime import date, timedelta
from typing import Literal

from tapshift.periods import Period

Cycle = Literal["week", "month"]

_DAY, _WEEK, _WEEKS_A_YEAR = timedelta(days=1), timedelta(weeks=1), 52


def period_before(period: Period) -> Period:
    """As many calendar months, or else the nearest span that has the same weekdays.

    >>> [str(period_before(Period.parse(one))) for one in ("2024-03-01..2024-03-31", "2024-03-05")]
    ['2024-02-01..2024-02-29', '2024-02-27..2024-02-27']
    """
    if months := _months(period):
        return _months_back(period, months)
    return _weeks_back(period, -(-len(period) // 7))


def year_before(period: Period) -> Period:
    """The same months, or else the same weekdays. A longer period than a year would be held
    against a part of itself, so it gets the period before.

    >>> str(year_before(Period.parse("2025-10-06..2025-10-12")))
    '2024-10-07..2024-10-13'
    """
    back = _months_back(period, 12) if _months(period) else _weeks_back(period, _WEEKS_A_YEAR)
    return back if back.last < period.first else period_before(period)


def latest(cycle: Cycle, last: date) -> Period:
    """The newest week, from Monday, or month that has ended by the end of a day.

    >>> str(latest("week", date(2025, 10, 11))), str(latest("month", date(2025, 10, 31)))
    ('2025-09-29..2025-10-05', '2025-10-01..2025-10-31')
    """
    after = last + _DAY
    if cycle == "week":
        monday = after - after.weekday() * _DAY
        return Period(monday - _WEEK, monday - _DAY)
    return Period(_month_start(after, -1), _month_start(after, 0) - _DAY)


def name_of(period: Period) -> str:
    """
    >>> for one in "2025-10-01..2025-10-31", "2025-01-01..2025-03-31", "2025-09-29..2025-10-05":
    ...     print(name_of(Period.parse(one)))
    October 2025
    January to March 2025
    29 September to 5 October 2025
    """
    first, last, months = period.first, period.last, _months(period)
    if months == 12 and first.month == 1:
        return str(first.year)
    start, end = (
        [*[str(day.day)] * (not months), f"{day:%B}", str(day.year)] for day in (first, last)
    )
    while start and start[-1] == end[len(start) - 1]:  # What both ends share is said once.
        start.pop()
    return " ".join([*start, *["to"] * bool(start), *end])


def _months(period: Period) -> int:
    """How many whole calendar months it is, if it is nothing else."""
    first, after = period.first, period.last + _DAY
    whole = first.day == after.day == 1
    return whole * (12 * (after.year - first.year) + after.month - first.month)


def _month_start(day: date, months_on: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months_on, 12)
    return date(year, month + 1, 1)


def _months_back(period: Period, months: int) -> Period:
    return Period(_month_start(period.first, -months), _month_start(period.last, 1 - months) - _DAY)


def _weeks_back(period: Period, weeks: int) -> Period:
    return Period(period.first - weeks * _WEEK, period.last - weeks * _WEEK)
