"""The span that a forecast covers, in whole intervals."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.errors import LimitError

MOST_DAYS_AHEAD = 7
MOST_HOURS = MOST_DAYS_AHEAD * 24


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
        local = start.replace(tzinfo=start.tzinfo or calendar.zone).astimezone(calendar.zone)
        if minutes == DAY_MINUTES:
            last = local.date() + timedelta(days=math.ceil(hours / 24) - 1)
            return cls(calendar.start_of(local.date()), calendar.end_of(last))
        first = local.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        return cls(first, first + timedelta(hours=hours))


def interval_start(instant: datetime, minutes: int, calendar: Calendar) -> datetime:
    """When the interval that is under way at an instant began."""
    start: datetime = calendar.intervals(instant, instant + timedelta(seconds=1), minutes)["time"][
        0
    ]
    return start
