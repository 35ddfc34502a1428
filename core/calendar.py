"""One calendar for the network: its zone, service days, holidays and local intervals."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import polars as pl

from tapshift import zones
from tapshift.arrays import Indices
from tapshift.holidays import public_holidays

HOUR_MINUTES = 60
DAY_MINUTES = 24 * HOUR_MINUTES
INSTANT = zones.INSTANT

_INTERVALS_A_BLOCK = 1440  # Working out so many costs little more than one does.


@dataclass(frozen=True)
class Calendar:
    """How instants map to the days and hours that a network runs by.

    `country` is an ISO 3166 code, with a region if holidays differ by region (`ES-CL`).
    `extra_holidays` are days that the agency runs as holidays although its country does not.

    >>> lisbon = Calendar("Europe/Lisbon", "PT")
    >>> lisbon.day_of(datetime(2025, 6, 7, 0, 40, tzinfo=lisbon.zone))
    datetime.date(2025, 6, 6)
    """

    timezone: str = "UTC"
    country: str | None = None
    day_starts_at: int = 3
    extra_holidays: frozenset[date] = frozenset()

    def __post_init__(self) -> None:
        zones.zone_named(self.timezone)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def holiday(self, day: date) -> str | None:
        """The name of the holiday on this day, if it is one."""
        public = public_holidays(self.country, day.year).get(day) if self.country else None
        return public or ("Local holiday" if day in self.extra_holidays else None)

    def day_of(self, instant: datetime) -> date:
        """The service day that holds an instant."""
        return (instant.astimezone(self.zone) - timedelta(hours=self.day_starts_at)).date()

    def start_of(self, day: date) -> datetime:
        return _start_of(day, self.day_starts_at, self.timezone)

    def end_of(self, day: date) -> datetime:
        return self.start_of(day + timedelta(days=1))

    def wall_time(self, instants: pl.Expr) -> pl.Expr:
        """What local clocks showed, with no zone attached."""
        return zones.wall_time(instants, self.zone)

    def instants(self, wall: pl.Expr) -> pl.Expr:
        """When local clocks showed these times."""
        return zones.instant(wall, self.zone)

    def service_days(self, instants: pl.Expr) -> pl.Expr:
        return (self.wall_time(instants) - timedelta(hours=self.day_starts_at)).dt.date()

    def day_starts(self, days: pl.Expr) -> pl.Expr:
        def starts(column: pl.Series) -> pl.Series:
            known = {day: self.start_of(day) for day in column.drop_nulls().unique()}
            return column.replace_strict(known, default=None, return_dtype=INSTANT)

        return days.map_batches(starts, return_dtype=INSTANT, is_elementwise=True)

    def floor(self, instants: pl.Expr, minutes: int) -> pl.Expr:
        """The start, in UTC, of the local interval that holds each instant.

        Stepping back from the instant keeps apart the two hours that share a name when
        summer time ends.
        """
        if minutes == DAY_MINUTES:
            return self.day_starts(self.service_days(instants))
        wall = self.wall_time(instants)
        return instants.dt.convert_time_zone("UTC") - (wall - wall.dt.truncate(f"{minutes}m"))

    def intervals(self, start: datetime, end: datetime, minutes: int) -> pl.DataFrame:
        """Each interval that overlaps [start, end).

        Columns: `time` (its start, UTC), `day` (its service day) and `minute` (its start on
        the local clock, in minutes from midnight).
        """
        return _intervals(self, start.astimezone(UTC), end.astimezone(UTC), minutes).clone()


def day_numbers(rows: pl.DataFrame) -> Indices:
    """The `day` of each row, in days since the epoch."""
    return rows["day"].cast(pl.Int64).to_numpy()


@lru_cache(maxsize=4096)
def _start_of(day: date, hour: int, timezone: str) -> datetime:
    return datetime.combine(day, time(hour), ZoneInfo(timezone)).astimezone(UTC)


@lru_cache(maxsize=32)  # Every step of a day's work asks for the same few spans.
def _intervals(calendar: Calendar, start: datetime, end: datetime, minutes: int) -> pl.DataFrame:
    length = _INTERVALS_A_BLOCK * minutes // DAY_MINUTES
    first, last = (calendar.day_of(edge).toordinal() // length for edge in (start, max(start, end)))
    blocks = (_block(calendar, one * length, length, minutes) for one in range(first, last + 1))
    rows = pl.concat(blocks, rechunk=True)
    starts = rows["time"].cast(pl.Int64).to_numpy()
    top = starts.searchsorted(microseconds(start), "right") - 1
    return rows[top : starts.searchsorted(microseconds(end))]


@lru_cache(maxsize=128)
def _block(calendar: Calendar, ordinal: int, days: int, minutes: int) -> pl.DataFrame:
    """The intervals of so many days."""
    start, end = (calendar.start_of(date.fromordinal(day)) for day in (ordinal, ordinal + days))
    if minutes == DAY_MINUTES:
        first = date.fromordinal(ordinal)
        times = calendar.day_starts(pl.date_range(first, first + timedelta(days=days - 1)))
    else:
        # Every zone's offset is a whole number of quarter hours, so these probes miss nothing.
        step = minutes if minutes < HOUR_MINUTES else 15
        probes = pl.datetime_range(start, end, f"{step}m", closed="left", time_unit="us")
        times = calendar.floor(probes, minutes).unique().sort()
    wall = calendar.wall_time(pl.col("time"))
    return pl.select(time=times).with_columns(
        day=calendar.service_days(pl.col("time")),
        minute=wall.dt.hour().cast(pl.Int16) * HOUR_MINUTES + wall.dt.minute(),
    )


def microseconds(moment: datetime) -> int:
    """Since the epoch, as a column of instants holds it."""
    return (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta.resolution
