"""The counts as a replay reads them: the same things day after day, none of which change."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar, cast

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.places import Measure, SeriesKind
from tapshift.stops import Stops
from tapshift.store.days import Days
from tapshift.store.history import History

T = TypeVar("T")

_CELLS_AHEAD = 1_000_000  # A read costs about the same for one day as for this many counts.
_MOST_DAYS_AHEAD = 400
_ANSWERS_KEPT = 16


@dataclass(frozen=True)
class FrozenHistory(History):
    """Asks the database once for each thing, and reads counts ahead of its horizon."""

    _answers: dict[Hashable, Any] = field(default_factory=dict, init=False, compare=False)
    _ahead: dict[Hashable, tuple[datetime, datetime, Grid]] = field(
        default_factory=dict, init=False, compare=False
    )

    def calendar(self) -> Calendar:
        return self._once("calendar", super().calendar)

    def stops(self) -> Stops:
        return self._once("stops", super().stops)

    def has_categories(self) -> bool:
        return self._once("categories", super().has_categories)

    def places(self) -> int:
        return self._once("places", super().places)

    def days(self, until: datetime | None = None, measure: Measure = "both") -> Days:
        read = super().days
        return self._once((self._visible(until), measure), lambda: read(until, measure))

    def heard(
        self,
        kinds: Sequence[SeriesKind],
        minutes: int,
        start: datetime,
        end: datetime,
        measure: Measure = "entries",
        only: tuple[str, ...] = (),
    ) -> Grid:
        if only or self._visible(end) != end:
            return super().heard(kinds, minutes, start, end, measure, only)
        key = tuple(kinds), minutes, measure
        first, last, grid = self._ahead.get(key, (end, start, None))
        if grid is None or start < first or last < end:
            days = min(_CELLS_AHEAD // (self.places() * DAY_MINUTES // minutes), _MOST_DAYS_AHEAD)
            last = self.calendar().end_of(self.calendar().day_of(end) + timedelta(days=days))
            grid = History(self.database).heard(kinds, minutes, start, last, measure)
            self._ahead[key] = start, last, grid
        part = grid.between(start, end)
        seen = (part.values != 0).any(axis=0)  # A place that has yet to open must not show.
        stops = tuple(stop for stop, kept in zip(part.stops, seen, strict=True) if kept)
        return replace(part, stops=stops, values=part.values[:, seen])

    def _once(self, key: Hashable, read: Callable[[], T]) -> T:
        answer = self._answers.pop(key) if key in self._answers else read()
        self._answers[key] = answer
        if len(self._answers) > _ANSWERS_KEPT:
            del self._answers[next(iter(self._answers))]
        return cast(T, answer)
