"""Stops and routes that begin to take riders. They have no baseline, so whole days tell of them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import compress, takewhile
from typing import Self

import numpy as np

from tapshift.batch.baseline.expected import HISTORY_DAYS
from tapshift.calendar import DAY_MINUTES
from tapshift.grid import Grid
from tapshift.places import PARTS, Place
from tapshift.store.history import History
from tapshift.stream.detection.baselines import Baselines
from tapshift.stream.detection.episodes import Episode, Flag

# Smaller ones would tell of every temporary bus stop, and of staff who try the gates.
_LEAST_RIDERS, _LEAST_SHARE = 100, 0.001
_STRAY_RIDERS = 10  # A place with no more is not counted among those that opened.
_TRIAL_SHARE = 0.2  # Of its first day. Higher would open a match-day route at each big match.
_WEEK = timedelta(weeks=1)
_STOPPED_AFTER = timedelta(days=7)  # Sooner would end a service that runs once a week.


@dataclass(frozen=True)
class WholeDay:
    """The riders at the stops and at the routes that have none: a day's, and those of each day of
    the `week` before it. A count that a file marked as unknown is NaN there."""

    history: History
    day: date
    start: datetime
    end: datetime
    riders: dict[str, float]
    week: Grid

    @classmethod
    def read(cls, history: History, day: date) -> Self:
        calendar = history.calendar()
        start, end = calendar.start_of(day), calendar.end_of(day)
        days = history.heard(PARTS, DAY_MINUTES, calendar.start_of(day - _WEEK), end)
        days = replace(days, stops=tuple(map(_watched_as, days.stops)))
        riders = dict(zip(days.stops, np.nan_to_num(days.values[-1]).tolist(), strict=True))
        return cls(history, day, start, end, riders, days.between(None, start))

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
        building_up = self._building_up()
        before = _most(self.week) | dict.fromkeys(building_up, 0)
        if not (new := self._far_above(before)) or not (baseline := baselines.of(self.day)):
            return None
        learned = {
            one for group in baseline.groups for one in compress(group.places, group.learned)
        }
        new = [place for place in new if place not in learned and place not in told]
        if not new:
            return None
        earlier = self._most_before_the_week(new)
        new = self._far_above({place: max(earlier[place], before[place]) for place in new})
        gradual = set(building_up) - set(self._far_above(_most(self.week)))
        flags = [self._flag(place, is_building_up=place in gradual) for place in sorted(new)]
        return Episode("opening", now, now, flags) if flags else None

    def _flag(self, place: str, *, is_building_up: bool) -> Flag:
        riders = self.week.at([place])[:, 0].tolist()
        days = len(list(takewhile(lambda one: one > _STRAY_RIDERS, riders[::-1]))) * is_building_up
        since = self.week.calendar.start_of(self.day - timedelta(days=days))
        so_far = self.riders[place] + sum(riders[len(riders) - days :])
        return Flag("opening", "", place, "up", since, self.end, self.end, so_far, 0)

    def _building_up(self) -> list[str]:
        """Places that began within the week, with too few riders so far to have been told of."""
        by_day = self.week.values
        young = (by_day[0] <= _STRAY_RIDERS) & (by_day[-1] > _STRAY_RIDERS)
        young &= np.isfinite(by_day).all(axis=0)
        told = any(_is_worth_telling(day[young].sum(), np.nansum(day)) for day in by_day)
        return [] if told else list(compress(self.week.stops, young))

    def _far_above(self, before: dict[str, float]) -> list[str]:
        """The places that took far more than that, if together they are worth telling of."""
        new = [
            place
            for place, most in before.items()
            if self.riders[place] > max(_STRAY_RIDERS, (most - _STRAY_RIDERS) / _TRIAL_SHARE)
            and Place.parse(place).id
        ]
        riders = sum(self.riders[place] for place in new)
        return new if _is_worth_telling(riders, sum(self.riders.values())) else []

    def _most_before_the_week(self, places: list[str]) -> dict[str, float]:
        start_of, ids = self.week.calendar.start_of, tuple(Place.parse(one).id for one in places)
        span = start_of(self.day - timedelta(days=HISTORY_DAYS)), start_of(self.day - _WEEK)
        past = self.history.heard(("stop", "route"), DAY_MINUTES, *span, only=ids)
        return _most(past.narrowed(places))


def _is_worth_telling(riders: float, of_the_network: float) -> bool:
    return riders >= max(_LEAST_RIDERS, _LEAST_SHARE * of_the_network)


def _most(by_day: Grid) -> dict[str, float]:
    """A count that a file marked as unknown is a sign of a place that was there."""
    most = np.where(np.isnan(by_day.values), np.inf, by_day.values).max(axis=0)
    return dict(zip(by_day.stops, most.tolist(), strict=True))


def _watched_as(part: str) -> str:
    place = Place.parse(part)
    return part if place.kind == "stop" else str(Place("route", place.id))
