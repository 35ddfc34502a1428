"""The stored days: which have data, which are whole, and where the data ends."""

import threading
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tapshift.calendar import DAY_MINUTES, INSTANT, Calendar, day_numbers
from tapshift.coverage import Coverage
from tapshift.grid import Grid
from tapshift.places import Measure, riders_of
from tapshift.store.counts import FINE_MINUTES, read_days
from tapshift.store.database import Reader
from tapshift.store.network import read_calendar

DAY_GRACE = timedelta(minutes=1)  # Taps that come later still amend the day.

_USUAL_DAYS = 28  # Whole weeks, and few enough to follow a network that grows.
_ANSWERS_KEPT = 8
_TOTALS = pl.Schema({"day": pl.Date(), "time": INSTANT, "entries": pl.Int64(), "exits": pl.Int64()})


@dataclass(frozen=True)
class Days:
    """`frame` has a row for each day with data, oldest first: the columns of the `days` table,
    its `entries`, and whether it is `whole`."""

    frame: pl.DataFrame
    coverage: Coverage

    def __len__(self) -> int:
        return self.frame.height

    @property
    def first(self) -> date:
        day: date = self.frame["day"][0]
        return day

    @property
    def last(self) -> date:
        day: date = self.frame["day"][-1]
        return day

    @property
    def end(self) -> datetime:
        """The end of the last interval with counts."""
        minutes, newest = self.frame.select("minutes", "newest").row(-1)
        if minutes == DAY_MINUTES:
            return self.coverage.calendar.end_of(self.last)
        end: datetime = newest + timedelta(minutes=minutes)
        return end.astimezone(UTC)

    @cached_property
    def marks(self) -> list[tuple[date, int, float]]:
        """Each day, its interval, and a number that changes when its entries do by a percent or
        so, and not for every straggling tap."""
        return self.frame.select("day", "minutes", (100 * pl.col("entries").log1p()).round()).rows()

    def where(self, *conditions: pl.Expr) -> Self:
        kept = self.frame.filter(*conditions)
        return self if kept.height == len(self) else replace(self, frame=kept)

    def before(self, day: date, within: int | None = None) -> Self:
        """The days before one: all, or those `within` so many days of it."""
        earliest = day - timedelta(days=within) if within else date.min
        first, last = bisect_left(self._dates, earliest), bisect_left(self._dates, day)
        return self if last - first == len(self) else replace(self, frame=self.frame[first:last])

    def whole(self, now: datetime | None = None) -> Self:
        """Those that are covered from end to end and, by the clock if one is given, over."""
        today = self.coverage.calendar.day_of(now - DAY_GRACE) if now else date.max
        return self.where(pl.col("whole"), pl.col("day") < today)

    def minutes(self, day: date = date.max) -> int:
        """The interval of a day's counts, or of those of the last day with data before it."""
        known = bisect_right(self._dates, day)
        return max(FINE_MINUTES, self.frame["minutes"][known - 1] if known else 0)

    def usual_entries(self, day: date) -> float:
        """The network's entries on the median day, in the weeks before this one."""
        before = self.before(day).frame
        entries = before["entries"].to_numpy()[before["whole"].to_numpy()][-_USUAL_DAYS:]
        return float(np.median(entries)) if len(entries) else 0

    @cached_property
    def _dates(self) -> list[date]:
        return self.frame["day"].to_list()

    def masked(self, heard: Grid) -> Grid:
        """The same grid, missing where the data does not cover it or is too coarse for it."""
        fine = day_numbers(self.frame)[heard.minutes % self.frame["minutes"].to_numpy() == 0]
        known = self.coverage.covers(heard.intervals, heard.minutes)
        return heard.only_where(known & np.isin(day_numbers(heard.intervals), fine))


class DayIndex:
    """Keeps the network's riders by hour, and reads again only the days that have changed."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._state: object = None
        self._days = pl.DataFrame()
        self._totals = pl.DataFrame(schema=_TOTALS)
        self._answers: dict[tuple[Calendar, datetime | None, Measure], Days] = {}

    def read(self, reader: Reader, until: datetime | None, measure: Measure) -> Days:
        with self._lock:
            self._refresh(reader)
            return self.judged(read_calendar(reader), until, measure)

    def judged(self, calendar: Calendar, until: datetime | None, measure: Measure) -> Days:
        """The days as they were last read."""
        with self._lock:
            key = calendar, *self._in_effect(calendar, until, measure)
            days = self._answers.pop(key, None)
            days = self._judged(*key) if days is None else days
            self._answers = dict([*self._answers.items(), (key, days)][-_ANSWERS_KEPT:])
            return days

    def _in_effect(
        self, calendar: Calendar, until: datetime | None, measure: Measure
    ) -> tuple[datetime | None, Measure]:
        """One form of the questions that have the same answer."""
        if until and self._totals["time"].null_count() == self._totals.height:
            until = calendar.start_of(calendar.day_of(until))
        is_all = measure == "entries" and not self._totals["exits"].max()
        return until, "both" if is_all else measure

    def _refresh(self, reader: Reader) -> None:
        state = reader.rows("SELECT count(*), max(revision), sum(revision) FROM days")
        if state == self._state:
            return
        days = read_days(reader)
        known = self._days if self._days.height else days.clear()
        kept = days.join(known, ["day", "revision"], "semi")["day"].implode()
        changed = days.filter(~pl.col("day").is_in(kept))["day"]
        fresh = reader.frame(
            """
            SELECT day, time, sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits
            FROM (
                SELECT day, time, entries, exits FROM hourly_counts
                UNION ALL SELECT day, NULL, entries, exits FROM daily_counts
            )
            WHERE day BETWEEN ?::DATE AND ?::DATE GROUP BY ALL
            """,
            [changed.min(), changed.max()],
        )
        parts = (
            self._totals.filter(pl.col("day").is_in(kept)),
            fresh.join(changed.to_frame(), "day"),
        )
        self._days, self._totals, self._answers = days, pl.concat(parts), {}
        self._state = state

    def _judged(self, calendar: Calendar, until: datetime | None, measure: Measure) -> Days:
        totals = self._totals.with_columns(riders=riders_of(measure))
        if until:
            earlier = pl.col("time") < pl.lit(until).cast(INSTANT)
            totals = totals.filter(earlier.fill_null(pl.col("day") < calendar.day_of(until)))
        coverage, numbers = Coverage.of(totals, calendar, until), day_numbers(self._days)
        days = self._days.filter(np.isin(numbers, coverage.days))
        numbers, sums = day_numbers(days), np.bincount(day_numbers(totals), totals["entries"])
        entries, whole = sums[numbers].astype(np.int64), np.isin(numbers, coverage.whole)
        return Days(days.with_columns(entries=entries, whole=whole), coverage)
