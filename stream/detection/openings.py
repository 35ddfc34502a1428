"""Stops and routes that begin to take riders. They have no baseline, so whole days tell of them."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from tapshift.batch.baseline.expected import HISTORY_DAYS
from tapshift.calendar import DAY_MINUTES
from tapshift.places import PARTS, Place
from tapshift.store.history import History
from tapshift.stream.detection.baseline import DayBaseline
from tapshift.stream.detection.episodes import Episode, Flag

# Smaller ones would tell of every temporary bus stop, and of staff who try the gates.
_LEAST_RIDERS, _LEAST_SHARE = 100, 0.001
_STRAY_RIDERS = 10  # A place with no more is not counted among those that opened.
_TRIAL_SHARE = 0.2  # Of its first day. Higher would open a match-day route at each big match.
_STOPPED_AFTER = timedelta(days=7)  # Sooner would end a service that runs once a week.


@dataclass(frozen=True)
class WholeDay:
    """A day's riders at the stops, and at the routes that have none."""

    history: History
    start: datetime
    end: datetime
    riders: dict[str, float]

    @classmethod
    def read(cls, history: History, day: date) -> "WholeDay":
        span = history.calendar().start_of(day), history.calendar().end_of(day)
        heard = history.heard(PARTS, DAY_MINUTES, *span)
        riders = np.nan_to_num(heard.values[0]).tolist()
        return cls(history, *span, dict(zip(map(_watched_as, heard.stops), riders, strict=True)))

    def follow(self, opening: Episode, now: datetime) -> None:
        for flag in opening.flags:
            if riders := self.riders.get(flag.place):
                flag.observed, flag.until = flag.observed + riders, self.end
        opening.updated_at = max(now, opening.updated_at)
        if self.end - max(flag.until for flag in opening.flags) >= _STOPPED_AFTER:
            opening.end("released")

    def opening(self, baseline: DayBaseline, now: datetime) -> Episode | None:
        """Of the places that took next to nobody in the weeks before."""
        learned = {
            place
            for group in baseline.groups
            for place, is_learned in zip(group.places, group.learned, strict=True)
            if is_learned
        }
        new = {
            place: riders
            for place, riders in self.riders.items()
            if riders > _STRAY_RIDERS and place not in learned and Place.parse(place).id
        }
        enough = max(_LEAST_RIDERS, _LEAST_SHARE * sum(self.riders.values()))
        if sum(new.values()) >= enough:
            before = self._busiest_before(list(new))
            new = {
                one: n for one, n in new.items() if before[one] <= _STRAY_RIDERS + _TRIAL_SHARE * n
            }
        if sum(new.values()) < enough:
            return None
        flags = [
            Flag("opening", "", place, "up", self.start, self.end, self.end, riders, 0)
            for place, riders in sorted(new.items())
        ]
        return Episode("opening", now, now, flags)

    def _busiest_before(self, places: list[str]) -> dict[str, float]:
        calendar, ids = self.history.calendar(), tuple(Place.parse(one).id for one in places)
        first = calendar.start_of(calendar.day_of(self.start) - timedelta(days=HISTORY_DAYS))
        past = self.history.heard(("stop", "route"), DAY_MINUTES, first, self.start, only=ids)
        # A count that a file marked as unknown is a sign of a place that was there.
        most = np.nan_to_num(past.at(places), nan=np.inf).max(axis=0)
        return dict(zip(places, most.tolist(), strict=True))


def _watched_as(part: str) -> str:
    place = Place.parse(part)
    return part if place.kind == "stop" else str(Place("route", place.id))
