"""Each day's baseline, made from the days before it and kept until they change."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Self

import polars as pl

from tapshift.batch.baseline.expected import DAYS_TO_LEARN, HISTORY_DAYS
from tapshift.batch.baseline.past import Expectation
from tapshift.places import Measure
from tapshift.store.database import Database
from tapshift.store.days import Days
from tapshift.store.history import History
from tapshift.store.incidents import count_changes, read_judgements
from tapshift.stream.detection.baseline import DayBaseline
from tapshift.stream.detection.building import BaselineCache, build_baseline
from tapshift.stream.expectations import Basis, coarse_minutes

_DAYS_KEPT = 4  # Today, a late mode's yesterday, and the days of an incident being looked into.
_EXITS_LAPSE_DAYS = 7  # With none for so long, a network has stopped recording them.


@dataclass(frozen=True)
class Baselines:
    """Safe to share between threads. `results` holds the incidents."""

    history: History
    results: Database
    cache: BaselineCache = field(default_factory=BaselineCache)
    unaccepted_from: datetime | None = None  # To see a day as it was before an acceptance.
    hindsight: bool = False  # To see it as the search of loaded history did.
    measure: Measure = "entries"

    @property
    def exits(self) -> Self:
        return replace(self, cache=self.cache.exits, measure="exits")

    def of(self, day: date) -> DayBaseline | None:
        """The baseline of a day, or None while there is too little to learn from."""
        days, cache = self.history.days(), self.cache
        if self.measure == "exits":
            lately = days.before(day, _EXITS_LAPSE_DAYS).frame
            if not (lately["riders"] > lately["entries"]).any():
                return None
            days = days.where(pl.col("riders") > pl.col("entries"))
        known, minutes = days_to_learn_from(days, day), self.history.days().minutes(day)
        if len(known) < DAYS_TO_LEARN:
            return None
        with self.results.read() as reader:
            start = days.coverage.calendar.start_of(day)
            incidents = count_changes(reader, start), read_judgements(reader)
        key = known.marks, known.coverage.calendar, minutes, self.history.plans(), incidents
        with cache.lock:
            made = cache.made.pop(day, None)
            if made is None or made[0] != key:
                made = key, build_baseline(self.basis(day), known, minutes, cache)
            cache.made = dict([*cache.made.items(), (day, made)][-_DAYS_KEPT:])
            return made[1]

    def basis(self, day: date) -> Basis:
        start, minutes = self.history.calendar().start_of(day), self.history.days().minutes(day)
        return Basis.read(
            self.history,
            self.results,
            start,
            coarse_minutes(minutes),
            self.measure,
            self.unaccepted_from,
            hindsight=self.hindsight,
        )

    def expectations(self, basis: Basis, days: Sequence[date]) -> list[Expectation]:
        """The hourly means behind the baselines of some days, up to that of the basis."""
        with self.cache.lock:
            return list(self.cache.expectations.of(basis, days).values()) if days else []


def days_to_learn_from(days: Days, day: date) -> Days:
    """The recent whole days with entries before a day, that are fine enough to forecast it from."""
    fine = pl.col("minutes") <= coarse_minutes(days.minutes(day))
    return days.before(day, HISTORY_DAYS).where(pl.col("whole"), fine, pl.col("entries") > 0)
