"""The counts as a replay reads them: the same things day after day, none of which change."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, TypeVar, cast

import polars as pl

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.periods import Period
from tapshift.places import Measure, SeriesKind
from tapshift.plans import Plan
from tapshift.stops import Stops
from tapshift.store.days import Days
from tapshift.store.history import History
from tapshift.store.service import ServiceByDay

T = TypeVar("T")

_CELLS_AHEAD = 1_000_000  # A read costs about the same for one day as for this many counts.
_MOST_DAYS_AHEAD = 400
_MOST_SERVICE_CELLS = 3_000_000  # Days by places. More would take too much memory to keep.
_BLOCKS_A_READ, _BLOCKS_KEPT = 4, 16  # Enough for a few watches' weeks, and those of last year.


@dataclass(frozen=True)
class FrozenHistory(History):
    """Asks the database once for each thing, and reads counts ahead of its horizon."""

    _answers: dict[str, Any] = field(default_factory=dict, init=False, compare=False)
    _ahead: dict[Hashable, tuple[datetime, datetime, Grid]] = field(
        default_factory=dict, init=False, compare=False
    )

    def calendar(self) -> Calendar:
        return self._once("calendar", super().calendar)

    def stops(self) -> Stops:
        return self._once("stops", super().stops)

    def attributes(self) -> pl.DataFrame:
        return self._once("attributes", super().attributes)

    def plans(self) -> Sequence[Plan]:
        return self._once("plans", super().plans)

    def has_categories(self) -> bool:
        return self._once("categories", super().has_categories)

    def places(self) -> int:
        return self._once("places", super().places)

    def days(self, until: datetime | None = None, measure: Measure = "both") -> Days:
        self._once("days", super().days)  # Which fills the index.
        return self._index.judged(self.calendar(), self._visible(until), measure)

    def counts(
        self, by: SeriesKind, minutes: int, period: Period | None = None, **filters: Any
    ) -> pl.DataFrame:
        """Days that are over come from blocks of days, each of which is read once."""
        given = {name: value for name, value in filters.items() if value is not None}
        plain = minutes == DAY_MINUTES and not given.keys() & {"start", "end", "extract"}
        if not (plain and period and self._is_visible(self.calendar().end_of(period.last))):
            return super().counts(by, minutes, period, **filters)
        length = self._days_ahead(DAY_MINUTES) // _BLOCKS_A_READ + 1
        first, last = (day.toordinal() // length * length for day in (period.first, period.last))
        blocks = (
            Period(date.fromordinal(start), date.fromordinal(start + length - 1))
            for start in range(first, last + 1, length)
        )
        sums = pl.concat(self._block(by, minutes, block, **given) for block in blocks)
        return sums.filter(pl.col("day").is_between(period.first, period.last))

    def service(self, start: datetime | None = None, end: datetime | None = None) -> pl.DataFrame:
        window = self._whole_days(start, end) if start and end else None
        if window is None or len(window) * self.places() > _MOST_SERVICE_CELLS:
            return super().service(start, end)
        kept: ServiceByDay | None = self._answers.get("service")
        if not (kept and window.first in kept.period and window.last in kept.period):
            ahead = timedelta(days=min(self._days_ahead(DAY_MINUTES), len(window)))
            with self.database.read() as reader:
                kept = ServiceByDay.read(reader, Period(window.first, window.last + ahead))
            self._answers["service"] = kept
        sums = kept.summed(window)
        return super().service(start, end) if sums is None else sums

    def heard(
        self,
        kinds: Sequence[SeriesKind],
        minutes: int,
        start: datetime,
        end: datetime,
        measure: Measure = "entries",
        only: tuple[str, ...] = (),
    ) -> Grid:
        if only or not self._is_visible(end):
            return super().heard(kinds, minutes, start, end, measure, only)
        key = tuple(kinds), minutes, measure
        first, last, grid = self._ahead.get(key, (end, start, None))
        if grid is None or start < first or last < end:
            ahead = timedelta(days=self._days_ahead(minutes))
            last = self.calendar().end_of(self.calendar().day_of(end) + ahead)
            grid = History(self.database, sparse=True).heard(kinds, minutes, start, last, measure)
            self._ahead[key] = start, last, grid
        part = grid.between(start, end)
        seen = (part.values != 0).any(axis=0)  # A place that has yet to open must not show.
        return part.narrowed(tuple(compress(part.stops, seen)))

    @cached_property
    def _block(self) -> Callable[..., pl.DataFrame]:
        return lru_cache(_BLOCKS_KEPT)(History(self.database).counts)

    def _days_ahead(self, minutes: int) -> int:
        return min(_CELLS_AHEAD // (self.places() * DAY_MINUTES // minutes), _MOST_DAYS_AHEAD)

    def _is_visible(self, end: datetime) -> bool:
        return self._visible(end) == end

    def _whole_days(self, start: datetime, end: datetime) -> Period | None:
        """The days of a span, if it is made of days that are over."""
        calendar = self.calendar()
        first, after = calendar.day_of(start), calendar.day_of(end)
        whole = (start, end) == (calendar.start_of(first), calendar.start_of(after))
        is_over = first < after and self._is_visible(end)
        return Period(first, after - timedelta(days=1)) if whole and is_over else None

    def _once(self, name: str, read: Callable[[], T]) -> T:
        if name not in self._answers:
            self._answers[name] = read()
        return cast(T, self._answers[name])
