"""From a day's hourly means and earlier days' errors to its baseline, interval by interval."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Indices, Mask, Values
from tapshift.batch.baseline.level import common_level
from tapshift.batch.baseline.precedents import crowds, quiet_riders, quiet_share
from tapshift.batch.baseline.shape import shares_of_hour
from tapshift.batch.baseline.spread import dispersion, learn_factors
from tapshift.batch.baseline.table import Cells, spike_limits
from tapshift.calendar import HOUR_MINUTES, Calendar
from tapshift.grid import Grid

WEEKDAY, SATURDAY, SUNDAY = range(3)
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
    """What was `forecast` by [day, hour, place], and what was `observed` by [day, interval, place].
    In daily data a day has one hour and one interval."""

    kinds: Indices
    forecast: Values
    observed: Values
    usable: Mask

    @classmethod
    def of(cls, observed: Grid, untypical: Mask, expected: Mapping[date, Grid]) -> Self:
        rows = observed.intervals["day"].is_in(list(expected)).to_numpy()
        shape = len(expected), -1, len(observed.stops)
        forecast = np.stack([grid.values for grid in expected.values()])
        riders, typical = observed.values[rows].reshape(shape), ~untypical[rows].reshape(shape)
        typical &= np.isfinite(riders)
        riders = np.nan_to_num(riders)
        usable = typical & (riders <= spike_limits(riders)) & forecast.any(axis=1, keepdims=True)
        kinds = np.array([_kind_of(day, observed.calendar) for day in expected])
        return cls(kinds, forecast, riders, usable)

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
            _kind_of(intervals["day"][0], calendar),
            intervals.select(hours).to_series().to_numpy().astype(np.intp),
            Cells.of(intervals, past_minutes, calendar).slot,
            past_minutes // minutes,
        )


def calibrate(
    earlier: PastDays, forecast: Values, counted: Mask, day: Timetable
) -> tuple[Baseline, Baseline, Values]:
    """The baselines of each place and of their sum, and that sum on a working day."""
    per_hour = earlier.observed.shape[1] // earlier.forecast.shape[1]
    riders = earlier.observed * earlier.usable
    by_kind = np.stack([riders[earlier.kinds == kind].sum(axis=0) for kind in range(SUNDAY + 1)])
    shares = shares_of_hour(by_kind[day.kind], per_hour)
    expected = forecast[day.hours] * shares[day.slots] / day.split

    # A past day is shaped by the other days only, or its errors would look too small.
    past = np.repeat(earlier.forecast, per_hour, axis=1)
    past *= shares_of_hour(np.maximum(by_kind[earlier.kinds] - riders, 0), per_hour)
    level = common_level(earlier.observed, past, earlier.usable & counted)
    alike = (earlier.kinds == WEEKDAY) == (day.kind == WEEKDAY)

    same_kind = earlier.kinds == day.kind

    def by_hour(riders: Values) -> Values:
        return np.asarray(riders.reshape(len(riders), -1, per_hour, riders.shape[-1]).sum(axis=2))

    def baseline(expected: Values, observed: Values, mean: Values, usable: Mask) -> Baseline:
        hour, in_hour = day.slots // per_hour, per_hour * day.split
        hourly, hourly_mean = by_hour(np.where(usable, observed, np.nan)), by_hour(mean)
        today = np.zeros_like(hourly_mean[0])
        np.add.at(today, hour, expected)
        # Days on which it was known not to run say nothing of how quiet today may be.
        running = hourly_mean.sum(axis=1, keepdims=True) >= _RUNNING * today.sum(axis=0)
        comparable, extra = np.where(running, hourly, np.nan), crowds(hourly, hourly_mean)
        is_venue = extra.max(axis=0) > 0
        floor = expected * quiet_share(quiet_riders(comparable[same_kind], is_venue), today)[hour]
        ceiling = expected + extra[hour] / in_hour
        # A quiet night's error is from the floor, or a closure would be lost in the spread.
        quiet = np.array(
            [quiet_riders(hourly[earlier.kinds == kind], is_venue) for kind in range(SUNDAY + 1)]
        )
        shares = np.repeat(quiet_share(quiet[earlier.kinds], hourly_mean), per_hour, axis=1)
        mean = np.where(observed < mean * np.sqrt(shares), mean * shares, mean)
        factors = learn_factors(observed, mean, usable, alike, per_hour)
        sides = [
            dispersion(f[hour], side) for f, side in zip(factors, (floor, expected), strict=True)
        ]
        if day.split > 1:
            sides = [_with_unseen_shape(side, expected, day.split) for side in sides]
        return Baseline(expected, floor, ceiling, *sides)

    total, past_total = (part[..., counted].sum(-1, keepdims=True) for part in (expected, past))
    any_usable = earlier.usable.max(axis=-1, keepdims=True)
    working_days = max(np.count_nonzero(earlier.kinds == WEEKDAY), 1)
    return (
        baseline(expected, earlier.observed, past * level, earlier.usable),
        baseline(total, past_total * level, past_total, any_usable),
        by_kind[WEEKDAY][:, counted].sum(axis=1)[day.slots] / working_days / day.split,
    )


def _kind_of(day: date, calendar: Calendar) -> int:
    friday = 4
    return SUNDAY if calendar.holiday(day) else max(day.weekday() - friday, WEEKDAY)


def _with_unseen_shape(usual: Values, expected: Values, split: int) -> Values:
    """Allow for not knowing when, within a long interval, the riders come. That matters most where
    demand is steep, as at the start of service."""
    earlier, later = np.roll(expected, split, axis=0), np.roll(expected, -split, axis=0)
    slope = np.maximum(np.abs(earlier - expected), np.abs(later - expected)) / 2
    widened: Values = _UNSEEN_SHAPE_PENALTY * usual + slope * slope / (expected + 1)
    return widened
