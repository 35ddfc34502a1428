"""The span that a forecast covers, in whole intervals."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.errors import LimitError

Every = Literal["hour", "day", "month"]

MOST_DAYS_AHEAD = 7  # For the baseline. The seasons serve the days after these.
MOST_HOURS = MOST_DAYS_AHEAD * 24
MOST_DAYS = 731


@dataclass(frozen=True)
class Horizon:
    start: datetime
    end: datetime

    @classmethod
    def of(cls, start: datetime, hours: int, minutes: int, calendar: Calendar) -> Self:
        """From the interval that holds `start`, which is local if it has no zone.

        Of daily counts, a time names the service day of its date, as it does in a file.

        >>> span = Horizon.of(datetime(2025, 6, 2, 8, 40), 3, 60, Calendar("Asia/Kolkata"))
        >>> f"{span.start:%H:%M} to {span.end:%H:%M %Z}"
        '02:30 to 05:30 UTC'
        """
        if not 1 <= hours <= MOST_HOURS:
            raise LimitError(f"a forecast runs for 1 to {MOST_HOURS} hours, not {hours}")
        if minutes == DAY_MINUTES:
            return cls.of_days(start, math.ceil(hours / 24), calendar)
        first = _local(start, calendar).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        return cls(first, first + timedelta(hours=hours))

    @classmethod
    def of_days(cls, start: datetime, days: int, calendar: Calendar) -> Self:
        """Whole service days, from that of the start's date."""
        first = _local(start, calendar).date()
        return cls(calendar.start_of(first), calendar.start_of(first + timedelta(days=days)))


def _local(moment: datetime, calendar: Calendar) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or calendar.zone).astimezone(calendar.zone)


def interval_start(instant: datetime, minutes: int, calendar: Calendar) -> datetime:
    """When the interval that is under way at an instant began."""
    start: datetime = calendar.intervals(instant, instant + timedelta(seconds=1), minutes)["time"][
        0
    ]
    return start
