"""From a day's hourly means and earlier days' errors to its baseline, interval by interval."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Indices, Mask, Values, blocks_of
from tapshift.batch.baseline.kinds import KINDS, WEEKDAY, kinds_of, run_as
from tapshift.batch.baseline.level import common_level
from tapshift.batch.baseline.precedents import crowds, quiet_lately, quiet_riders, quiet_share
from tapshift.batch.baseline.shape import shares_of_hour
from tapshift.batch.baseline.spread import dispersion, learn_factors
from tapshift.batch.baseline.table import Cells, spike_limits
from tapshift.calendar import HOUR_MINUTES, Calendar
from tapshift.grid import Grid

_RUNNING = 0.05  # Of today's riders. Higher would leave a stadium without a floor in its season.
_UNSEEN_SHAPE_PENALTY = 1.5  # Fewer false alarms, but slower ones, until fine counts build up.


@dataclass(frozen=True)
class Baseline:
    """Expected riders by interval and place, with their dispersion (variance over mean) on the
    low and on the high side. Falls are judged against the `floor`, and rises against the `ceiling`,
    which are the expected riders unless the place has precedents."""

    expected: Values
    floor: Values
    ceiling: Values
    below: Values
    above: Values

    def with_crowds(self, mean: Values, most: Values) -> Self:
        """A crowd that stays away is no fall, so the floor does not rise with it."""
        expected = (self.expected + mean).clip(0)
        floor, ceiling = np.minimum(self.floor, expected), self.ceiling + np.maximum(most, mean)
        return replace(self, expected=expected, floor=floor, ceiling=ceiling)

    def widened(self, least: Values, most: Values) -> Self:
        """To take in these multiples of each place's expected riders."""
        floor = np.minimum(self.floor, self.expected * least)
        return replace(self, floor=floor, ceiling=np.maximum(self.ceiling, self.expected * most))


@dataclass(frozen=True)
class PastDays:
    """What was `forecast` by [day, hour, place], and what was `observed` by [day, hour, interval,
    place]. In daily data a day has one hour and one interval."""

    kinds: Indices
    forecast: Values
    observed: Values
    usable: Mask

    @classmethod
    def of(cls, observed: Grid, untypical: Mask, expected: Mapping[date, Grid]) -> Self:
        wanted = observed.intervals["day"].is_in(list(expected)).to_numpy()
        rows, shape = (
            slice(None) if wanted.all() else wanted,
            (len(expected), -1, len(observed.stops)),
        )
        forecast = np.stack([grid.values for grid in expected.values()])
        riders, usable = observed.values[rows].reshape(shape), ~untypical[rows].reshape(shape)
        if not (known := np.isfinite(riders)).all():
            riders, usable = np.where(known, riders, 0), usable & known
        usable &= riders <= spike_limits(riders)
        usable &= forecast.any(axis=1, keepdims=True)
        by_hour = *forecast.shape[:2], -1, len(observed.stops)
        kinds = _kinds(expected, observed.calendar)
        return cls(kinds, forecast, riders.reshape(by_hour), usable.reshape(by_hour))

    def at(self, columns: slice) -> Self:
        forecast, observed = self.forecast[..., columns], self.observed[..., columns]
        return type(self)(self.kinds, forecast, observed, self.usable[..., columns])


@dataclass(frozen=True)
class Timetable:
    """The day to be judged. For each of its intervals: the row of the `hours` forecast that holds
    it, and its slot in a past day, whose intervals may be `split` times as long."""

    kind: int
    hours: Indices
    slots: Indices
    split: int = 1

    @classmethod
    def of(
        cls, intervals: pl.DataFrame, minutes: int, past_minutes: int, calendar: Calendar
    ) -> Self:
        hours = calendar.floor(pl.col("time"), max(minutes, HOUR_MINUTES)).rle_id()
        return cls(
            int(_kinds(intervals["day"][:1], calendar)[0]),
            intervals.select(hours).to_series().to_numpy().astype(np.intp),
            Cells.of(intervals, past_minutes, calendar).slot,
            past_minutes // minutes,
        )


def calibrate(
    earlier: PastDays, forecast: Values, counted: Mask, day: Timetable
) -> tuple[Baseline, Baseline, Values]:
    """The baselines of each place and of their sum, and that sum on a working day."""
    kinds, places = earlier.kinds, len(counted)
    by_kind = np.zeros((len(KINDS), *earlier.observed.shape[1:]), np.float32)
    for kind, riders, usable in zip(kinds, earlier.observed, earlier.usable, strict=True):
        by_kind[kind] += riders * usable
    shares = shares_of_hour(by_kind[day.kind]).reshape(-1, places)
    expected = forecast[day.hours] * shares[day.slots] / day.split
    mean, level, past_total = _hindcast(earlier, by_kind, counted)
    total = expected[:, counted].sum(axis=-1, keepdims=True)
    any_usable = earlier.usable.max(axis=-1, keepdims=True)
    working_day = by_kind[WEEKDAY].reshape(-1, places)[:, counted].sum(axis=1)
    return (
        _baseline(expected, earlier.observed, mean, earlier.usable, kinds, day),
        _baseline(total, past_total * level, past_total, any_usable, kinds, day),
        working_day[day.slots] / max(np.count_nonzero(kinds == WEEKDAY), 1) / day.split,
    )


def _hindcast(earlier: PastDays, by_kind: Values, counted: Mask) -> tuple[Values, Values, Values]:
    """For each past interval: the places' mean at its common level, that level, and the total that
    was expected. A day is shaped by the other days only, or its errors would look too small."""
    days, hours, per_hour, places = earlier.observed.shape
    shape = days * hours, -1, places
    observed, usable = earlier.observed.reshape(shape), earlier.usable.reshape(shape)
    forecast = earlier.forecast.reshape(shape)
    kinds, of_day = np.repeat(earlier.kinds, hours), np.tile(np.arange(hours), days)
    mean = np.empty(observed.shape, np.float32)
    level, total = np.empty((2, days * hours, per_hour, 1), np.float32)
    for rows in blocks_of(mean):
        others = by_kind[kinds[rows], of_day[rows]] - observed[rows] * usable[rows]
        past = forecast[rows] * shares_of_hour(others.clip(0))
        level[rows] = common_level(observed[rows], past, usable[rows] & counted)
        mean[rows], total[rows, :, 0] = past * level[rows], past @ counted.astype(np.float32)
    by_day = days, hours, per_hour, -1
    return mean.reshape(by_day), level.reshape(by_day), total.reshape(by_day)


def _baseline(
    expected: Values, observed: Values, mean: Values, usable: Mask, kinds: Indices, day: Timetable
) -> Baseline:
    """From the past by [day, hour, interval, place]. It overwrites the `mean`."""
    per_hour = observed.shape[2]
    hour, in_hour = day.slots // per_hour, per_hour * day.split
    hourly = np.where(usable.all(axis=2), observed.sum(axis=2), np.nan)
    hourly_mean = mean.sum(axis=2)
    today = ((hour == np.arange(observed.shape[1])[:, None]) @ expected).astype(mean.dtype)
    # Days on which it was known not to run say nothing of how quiet today may be.
    running = hourly_mean.sum(axis=1, keepdims=True) >= _RUNNING * today.sum(axis=0)
    comparable = np.where(running[kinds == day.kind], hourly[kinds == day.kind], np.nan)
    extra = crowds(hourly, hourly_mean)
    is_venue = extra.max(axis=0) > 0
    floor = expected * quiet_share(quiet_lately(comparable, is_venue), today)[hour]
    ceiling = expected + extra[hour] / in_hour

    # A quiet night's error is from the floor, or a closure would be lost in the spread.
    quiet = np.array([quiet_riders(hourly[kinds == kind], is_venue) for kind in KINDS])
    shares = quiet_share(quiet[kinds], hourly_mean)
    days, hours, places = np.nonzero(shares < 1)
    cells, share = (days, hours, slice(None), places), shares[days, hours, places, None]
    mean[cells] *= np.where(observed[cells] < mean[cells] * np.sqrt(share), share, 1)
    below, above = learn_factors(
        observed, mean, usable, (kinds == WEEKDAY) == (day.kind == WEEKDAY)
    )
    sides = [dispersion(below[hour], floor), dispersion(above[hour], expected)]
    if day.split > 1:
        sides = [_with_unseen_shape(side, expected, day.split) for side in sides]
    return Baseline(expected, floor, ceiling, *sides)


def _kinds(days: Iterable[date], calendar: Calendar) -> Indices:
    return kinds_of(run_as(np.array([day.toordinal() for day in days]), calendar))


def _with_unseen_shape(usual: Values, expected: Values, split: int) -> Values:
    """Allow for not knowing when, within a long interval, the riders come. That matters most where
    demand is steep, as at the start of service."""
    earlier, later = np.roll(expected, split, axis=0), np.roll(expected, -split, axis=0)
    slope = np.maximum(np.abs(earlier - expected), np.abs(later - expected)) / 2
    widened: Values = _UNSEEN_SHAPE_PENALTY * usual + slope * slope / (expected + 1)
    return widened
