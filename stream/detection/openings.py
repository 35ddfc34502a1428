"""Stops and routes that begin to take riders. They have no baseline, so whole days tell of them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import compress
from typing import Self

import numpy as np

from tapshift.arrays import Values
from tapshift.batch.baseline.expected import HISTORY_DAYS
from tapshift.calendar import DAY_MINUTES
from tapshift.places import PARTS, Place
from tapshift.store.history import History
from tapshift.stream.detection.baselines import Baselines
from tapshift.stream.detection.episodes import Episode, Flag

# Smaller ones would tell of every temporary bus stop, and of staff who try the gates.
_LEAST_RIDERS, _LEAST_SHARE = 100, 0.001
_STRAY_RIDERS = 10  # A place with no more is not counted among those that opened.
_TRIAL_SHARE = 0.2  # Of its first day. Higher would open a match-day route at each big match.
_STOPPED_AFTER = timedelta(days=7)  # Sooner would end a service that runs once a week.


@dataclass(frozen=True)
class WholeDay:
    """A day's `riders` at the stops and at the routes that have none, and their `most` on any day
    of the week before."""

    history: History
    day: date
    start: datetime
    end: datetime
    riders: dict[str, float]
    most: dict[str, float]

    @classmethod
    def read(cls, history: History, day: date) -> Self:
        calendar = history.calendar()
        start, end = calendar.start_of(day), calendar.end_of(day)
        week = history.heard(PARTS, DAY_MINUTES, calendar.start_of(day - timedelta(weeks=1)), end)
        places = list(map(_watched_as, week.stops))
        riders = dict(zip(places, np.nan_to_num(week.values[-1]).tolist(), strict=True))
        return cls(history, day, start, end, riders, _most(places, week.values[:-1]))

    def follow(self, opening: Episode, now: datetime) -> None:
        for flag in opening.flags:
            if riders := self.riders.get(flag.place):
                flag.observed, flag.until = flag.observed + riders, self.end
        opening.updated_at = max(now, opening.updated_at)
        if self.end - max(flag.until for flag in opening.flags) >= _STOPPED_AFTER:
            opening.end("released")

    def opening(self, baselines: Baselines, told: Collection[str], now: datetime) -> Episode | None:
        """Of the places that took next to nobody in the weeks before, but for those `told` of.
        Any that have a baseline even so are judged by it."""
        if not (new := self._far_above(self.most)) or not (baseline := baselines.of(self.day)):
            return None
        learned = {
            one for group in baseline.groups for one in compress(group.places, group.learned)
        }
        new = [place for place in new if place not in learned and place not in told]
        if not (new and (new := self._far_above(self._most_lately(new)))):
            return None
        flags = [
            Flag("opening", "", place, "up", self.start, self.end, self.end, self.riders[place], 0)
            for place in sorted(new)
        ]
        return Episode("opening", now, now, flags)

    def _far_above(self, before: dict[str, float]) -> list[str]:
        """The places that took far more than that, if together they are worth telling of."""
        new = [
            place
            for place, most in before.items()
            if self.riders[place] > max(_STRAY_RIDERS, (most - _STRAY_RIDERS) / _TRIAL_SHARE)
            and Place.parse(place).id
        ]
        enough = max(_LEAST_RIDERS, _LEAST_SHARE * sum(self.riders.values()))
        return new if sum(self.riders[place] for place in new) >= enough else []

    def _most_lately(self, places: list[str]) -> dict[str, float]:
        first = self.history.calendar().start_of(self.day - timedelta(days=HISTORY_DAYS))
        ids = tuple(Place.parse(place).id for place in places)
        past = self.history.heard(("stop", "route"), DAY_MINUTES, first, self.start, only=ids)
        return _most(places, past.at(places))


def _most(places: list[str], by_day: Values) -> dict[str, float]:
    """A count that a file marked as unknown is a sign of a place that was there."""
    return dict(
        zip(places, np.where(np.isnan(by_day), np.inf, by_day).max(axis=0).tolist(), strict=True)
    )


def _watched_as(part: str) -> str:
    place = Place.parse(part)
    return part if place.kind == "stop" else str(Place("route", place.id))
