"""Reading what the baseline learns from. Alerts and forecasts both begin here."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import TINY
from tapshift.batch.baseline.events import REMEMBERED, local_events
from tapshift.batch.baseline.exclusions import Exclusions
from tapshift.batch.baseline.expected import history_days
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.batch.baseline.past import Expectation, Past
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.places import PARTS, Measure, Place, SeriesKind, riders_of
from tapshift.plans import Plan
from tapshift.store.database import Database
from tapshift.store.days import Days
from tapshift.store.history import History
from tapshift.store.incidents import read_incidents
from tapshift.store.recent import RecentCounts

Kinds = tuple[SeriesKind, ...]

# Past so many counts a large network learns from fewer days, to bound memory, but never from
# fewer than these.
_MOST_COUNTS, _LEAST_DAYS = 12_000_000, 28
_STILL_TO_JUDGE = timedelta(hours=2)  # The hour of an acceptance, and one whose taps may be late.
_OLDER_SERVICE = 1e-4  # Enough to keep the stops of a route that is out of season.
_PRESENT_SERVICE = 14  # Days. Fewer would follow a changed route sooner, and a diversion too.
_BEFORE_AN_EVENT = timedelta(days=28)  # Quiet days to hold the oldest event against.
_KEPT = timedelta(days=63)  # The detector looks back over eight weeks of expectations.


@dataclass(frozen=True)
class Basis:
    """What is known at `start`. Nothing that was counted from then on has any say."""

    history: History
    start: datetime
    minutes: int  # An hour or a day.
    measure: Measure
    days: Days  # Those that are fine enough.
    length: int  # How many days to learn from.
    hierarchy: Hierarchy
    incidents: Sequence[Incident]
    plans: Sequence[Plan]

    @classmethod
    def read(
        cls,
        history: History,
        results: Database,
        start: datetime,
        minutes: int,
        measure: Measure = "entries",
        unaccepted_from: datetime | None = None,
        *,
        hindsight: bool = False,
        more_days: int = 0,
    ) -> Self:
        """`results` holds the incidents, which a replay keeps apart from the counts. Those that
        were accepted at or after `unaccepted_from` are taken to go on. It reads `more_days` than
        the baseline learns from."""
        days = history.days(start, measure).where(pl.col("minutes") <= minutes)
        if not days:
            raise NotEnoughDataError(
                f"there are no {measure} before that time: give a later start, or load some"
            )
        affordable = max(_MOST_COUNTS // (history.places() * DAY_MINUTES // minutes), _LEAST_DAYS)
        length = min(history_days(minutes), affordable) + more_days
        first = history.calendar().start_of(days.last - timedelta(days=length - 1))
        service = history.service(first, start).with_columns(riders=riders_of(measure))
        with results.read() as reader:
            incidents = read_incidents(reader, active_after=first - _KEPT, hindsight=hindsight)
        shown = (one.as_before(unaccepted_from).as_shown_by(measure) for one in incidents)
        incidents = [one for one in shown if one]
        plans = history.plans()
        hierarchy = Hierarchy.of(service, history.stops())
        if hierarchy.sharers and len(days) > _PRESENT_SERVICE:
            since = history.calendar().start_of(days.frame["day"][-_PRESENT_SERVICE])
            lately = history.service(since, start).with_columns(riders=riders_of(measure))
            hierarchy = Hierarchy.of(_as_lately(service, lately), history.stops())
        if history.has_categories():
            before = Period(history.calendar().day_of(first), days.last)
            hierarchy = hierarchy.with_kind("category", history.members("category", before))
        return cls(history, start, minutes, measure, days, length, hierarchy, incidents, plans)

    @property
    def calendar(self) -> Calendar:
        return self.days.coverage.calendar

    def on(self, day: date) -> Self:
        """As things stood when an earlier day began."""
        return replace(self, start=self.calendar.start_of(day))

    @cached_property
    def marks(self) -> list[tuple[date, int, float]]:
        """The `Days.marks` of the days to learn from."""
        last = self.calendar.day_of(self.start - timedelta.resolution)
        marks = self.days.marks[: bisect_left(self.days.marks, (last + timedelta(days=1),))]
        return marks[bisect_left(marks, (marks[-1][0] - timedelta(days=self.length - 1),)) :]

    @property
    def period(self) -> Period:
        return Period(self.marks[0][0], self.marks[-1][0])

    @cached_property
    def exclusions(self) -> Exclusions:
        # Older ones exclude nothing, and would change the fingerprint as they were forgotten.
        first = self.calendar.start_of(self.marks[0][0])
        incidents = (one for one in self.incidents if (one.resolved_at or first) >= first)
        return Exclusions.known_at(self.start, self.calendar, incidents, self.plans, self.hierarchy)

    @cached_property
    def fingerprint(self) -> object:
        """Of all that the expectation of the day that begins here depends on."""
        soon = [plan for plan in self.plans if plan.start < self.start + timedelta(days=2)]
        return self.marks, self.calendar, self.exclusions.fingerprint, soon, self.hierarchy.sharers

    def past(self, heard: Callable[[Kinds], Grid] | None = None) -> Past:
        """`heard` gives counts that have been read already."""
        first = self.calendar.start_of(self.period.first)
        end = min(self.calendar.end_of(self.period.last), self.start)
        days = self.history.days(self.start, self.measure)

        def grid(kinds: Kinds) -> Grid:
            if heard:
                return days.masked(heard(kinds).between(first, end))
            return days.masked(self.history.heard(kinds, self.minutes, first, end, self.measure))

        sharers = grid(self.hierarchy.sharers) if self.hierarchy.sharers else None
        return Past(grid(PARTS), sharers, self.exclusions, self.plans, self._venues(first, end))

    def _venues(self, first: datetime, end: datetime) -> Grid | None:
        """The places with listed events, from before the oldest that is remembered."""
        events = [plan for plan in local_events(self.plans) if plan.end > first]
        if not events:
            return None
        places = {place for plan in events for place in plan.places}
        oldest = min(plan.start for plan in local_events(self.plans)) - _BEFORE_AN_EVENT
        day = max(self.calendar.day_of(max(oldest, end - REMEMBERED)), self.days.first)
        start = self.calendar.start_of(min(day, self.calendar.day_of(max(first, end - REMEMBERED))))
        ids = tuple({Place.parse(place).id for place in places})
        heard = self.history.heard(PARTS, self.minutes, start, end, self.measure, ids)
        return self.days.masked(heard.narrowed([one for one in heard.stops if one in places]))

    def as_it_was_expected(self, today: Expectation) -> Expectation:
        """A change accepted in the course of a day leaves the hours before as they were."""
        accepted = [one.updated_at for one in self.exclusions.incidents if one.accepted]
        first = min((moment for moment in accepted if moment > self.start), default=self.start)
        hours = len(today.parts.between(None, first - _STILL_TO_JUDGE).values)
        if not hours or self.minutes == DAY_MINUTES:
            return today
        before = replace(self, incidents=[one.as_before(first) for one in self.incidents])
        end = self.calendar.end_of(self.calendar.day_of(self.start))
        earlier = before.past().expect(self.start, end).parts.at(today.parts.stops)
        values = np.vstack([earlier[:hours], today.parts.values[hours:]])
        return replace(today, parts=replace(today.parts, values=values))


@dataclass
class Expectations:
    """The entries expected on each day, as of its start. Each is kept until its basis changes."""

    _made: dict[tuple[date, int], tuple[object, Expectation]] = field(default_factory=dict)
    _counts: RecentCounts = field(default_factory=RecentCounts)
    _checked: tuple[datetime, object] | None = None
    _sound: set[tuple[date, int]] = field(default_factory=set)  # Those made, as then checked.

    def of(self, basis: Basis, wanted: Sequence[date]) -> dict[date, Expectation]:
        """For the wanted days, up to that of the basis, that have any counts before them."""
        first, minutes = basis.days.first, basis.minutes
        days = [day for day in wanted if day > first]
        sound = self._sound if self._is_as_checked(basis) else set()
        bases = {day: basis.on(day) for day in days if (day, minutes) not in sound}
        stale = {
            day: one
            for day, one in bases.items()
            if (day, minutes) not in self._made or self._made[day, minutes][0] != one.fingerprint
        }
        periods = [one.period for one in stale.values()]

        def heard(kinds: Kinds) -> Grid:
            period = Period(periods[0].first, periods[-1].last)
            return self._counts.heard(basis.history, kinds, minutes, period)

        for day, one in stale.items():
            expectation = one.past(heard).expect(one.start, basis.calendar.end_of(day))
            self._made[day, minutes] = one.fingerprint, expectation
        found = {day: self._made[day, minutes][1] for day in days}
        self._made = {key: made for key, made in self._made.items() if key[0] > wanted[-1] - _KEPT}
        self._sound = {(day, minutes) for day in days} & self._made.keys()
        self._checked = basis.start, _all_before(basis)
        return found

    def _is_as_checked(self, basis: Basis) -> bool:
        """Whether nothing has changed before the last call's day, which spares a look at each."""
        if self._checked is None or basis.start < self._checked[0]:
            return False
        return _all_before(replace(basis, start=self._checked[0])) == self._checked[1]


def _all_before(basis: Basis) -> object:
    """A fingerprint that covers every earlier day's."""
    all_days = (basis.days.last - basis.days.first).days + 1
    return basis.length, replace(basis, length=all_days).fingerprint


def _as_lately(service: pl.DataFrame, lately: pl.DataFrame) -> pl.DataFrame:
    """Each route's riders, spread over its stops as they have been lately: routes get moved."""
    key, riders, recent = ["stop", "route", "mode"], pl.col("riders"), pl.col("recent")
    both = service.join(lately.select(*key, recent="riders"), key, "left", nulls_equal=True)
    spread = recent.fill_null(0) + _OLDER_SERVICE * riders + TINY
    return both.with_columns(riders=spread * (riders.sum() / spread.sum()).over("route", "mode"))


def coarse_minutes(minutes: int) -> int:
    """The interval at which counts of some interval are forecast."""
    return max(minutes, HOUR_MINUTES)
