"""Reading counts back, by any kind of place and at any interval."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.clock import Clock
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid, days_with_data
from tapshift.periods import HourBand, Period
from tapshift.places import PlaceKind
from tapshift.stops import Stops
from tapshift.store.database import Database
from tapshift.store.network import read_calendar, read_stops

DAYS_AT_ONCE = 7

_ALL_TIME = Period(date(1970, 1, 1), date(2999, 12, 31))
_MODE = "coalesce(c.mode, own.mode, station.mode)"
_PLACE: dict[PlaceKind | None, str] = {
    "stop": "coalesce(own.station, c.stop)",
    "route": "c.route",
    "line": "line",
    "zone": "coalesce(own.zone, station.zone)",
    "mode": _MODE,
    None: "NULL::VARCHAR",
}
_LINES = """LEFT JOIN (SELECT stop, unnest(lines) AS line FROM stops) AS served
            ON served.stop = coalesce(own.station, c.stop)"""


@dataclass(frozen=True)
class History:
    """The stored counts. With a `horizon`, nothing from that clock's future can be seen."""

    database: Database
    horizon: Clock | None = None

    def calendar(self) -> Calendar:
        with self.database.read() as reader:
            return read_calendar(reader)

    def stops(self) -> Stops:
        with self.database.read() as reader:
            return read_stops(reader)

    def days(self) -> pl.DataFrame:
        """The days with data, oldest first: `day`, `minutes`, and the rest of the `days` table."""
        with self.database.read() as reader:
            days = reader.frame("FROM days ORDER BY day")
        if self.horizon:
            days = days.filter(pl.col("day") <= self.calendar().day_of(self.horizon.now()))
        return days.filter(pl.col("day").is_in(days_with_data(days.rename({"riders": "count"}))))

    def counts(
        self,
        by: PlaceKind | None,
        minutes: int,
        period: Period | None = None,
        *,
        start: datetime | None = None,
        end: datetime | None = None,
        hours: HourBand | None = None,
        mode: str | None = None,
        only: tuple[str, ...] = (),
    ) -> pl.DataFrame:
        """Unordered sums with columns `day`, `time`, `place`, `entries` and `exits`.

        `by=None` sums the network. `place` is null for taps that have no such place, and a stop
        on two lines counts for both. Under an hour, rows come at the interval they were stored.
        """
        calendar, period = self.calendar(), period or _ALL_TIME
        if self.horizon:
            end = min(end or self.horizon.now(), self.horizon.now())
        first = max(period.first, calendar.day_of(start)) if start else period.first
        last = min(period.last, calendar.day_of(end)) if end else period.last
        filters: dict[str, Any] = {
            "c.day >= ?": first,
            "c.day <= ?": last,
            "c.time >= ?": start,
            "c.time < ?": end,
            f"{_MODE} = ?": mode,
            f"{_PLACE[by]} IN (SELECT unnest(?))": list(only) or None,
        }
        with self.database.read() as reader:
            if hours:
                hourly = reader.frame(
                    "SELECT DISTINCT time FROM hourly_counts WHERE day BETWEEN ? AND ?",
                    [first, last],
                )
                in_band = calendar.wall_time(pl.col("time")).dt.hour().is_in(hours.hours())
                band = hourly.filter(in_band)["time"].dt.epoch("us").to_list()
                filters["epoch_us(c.time) IN (SELECT unnest(?::BIGINT[]))"] = band
            given = {clause: value for clause, value in filters.items() if value is not None}
            sums = reader.frame(
                f"""
                SELECT c.day, {"" if minutes == DAY_MINUTES else "c.time,"} {_PLACE[by]} AS place,
                       sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits
                FROM {_table_for(minutes, hours)} AS c
                LEFT JOIN stops AS own ON own.stop = c.stop
                LEFT JOIN stops AS station ON station.stop = own.station
                {_LINES if by == "line" else ""}
                WHERE {" AND ".join(given)}
                GROUP BY ALL
                """,
                list(given.values()),
            )
        if minutes == DAY_MINUTES:
            sums = sums.with_columns(time=calendar.day_starts(pl.col("day")))
        return sums.select("day", "time", "place", "entries", "exits")

    def require_hourly(self, period: Period | None = None) -> None:
        """Refuse an hourly question about days that were only counted whole."""
        period = period or _ALL_TIME
        daily = self.days().filter(
            pl.col("day").is_between(period.first, period.last), minutes=DAY_MINUTES
        )["day"]
        if not daily.is_empty():
            raise NotEnoughDataError(
                f"the data for {daily[0]}..{daily[-1]} is daily, so it has no hours: "
                "ask by whole days (`--every day`, or no `--hours`)"
            )

    def grid(self, minutes: int, days: int, end: datetime | None = None) -> Grid:
        """Entries by stop in the last `days` days that lead up to the newest data before `end`."""
        calendar, known = self.calendar(), self.days()
        if end:
            known = known.filter(calendar.day_starts(pl.col("day")) < end)
        if known.is_empty():
            raise NotEnoughDataError("there are no counts" + (" before that time" if end else ""))
        wanted = known.filter(pl.col("day") > pl.col("day").max() - timedelta(days=days))
        parts = []
        for some in wanted.iter_slices(days if minutes == DAY_MINUTES else DAYS_AT_ONCE):
            sums = self.counts("stop", minutes, Period(some["day"][0], some["day"][-1]), end=end)
            if not sums.is_empty():
                rows = sums.rename({"place": "stop", "entries": "count"})
                parts.append(Grid.from_frame(rows, calendar, minutes))
        if not parts:
            raise NotEnoughDataError("there are no counts at that interval")
        return Grid.joined(parts)


def _table_for(minutes: int, hours: HourBand | None) -> str:
    if minutes == DAY_MINUTES and hours is None:
        return "(FROM hourly_counts UNION ALL BY NAME FROM daily_counts)"
    return "fine_counts" if minutes < HOUR_MINUTES else "hourly_counts"
