"""History folded into days by clock hours by stops, the shape that a profile is learned in."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import TINY, Indices, Mask, Ordinals, Singles, column_medians
from tapshift.batch.baseline.service_days import days_in_use
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar, day_numbers
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid

_EPOCH = date(1970, 1, 1).toordinal()
_SPIKE_ALLOWANCE = 10  # Riders, so that a group at a quiet stop is no spike.
_WILD_RATIO = 100  # Times the busiest stop's usual peak. No opening or event comes near it.
_SWAMPING_RISE, _SWAMPING_SHARE = 2.5, 0.15  # Less moves the other stops by a few percent at most.
_LEAST_SHARE = 0.02  # Of the network's riders, for some stops to stand for all.


@dataclass(frozen=True)
class Cells:
    """Where intervals fall: interval `i` is slot `slot[i]` of `days[day[i]]`.

    Slots follow the local clock, so the two hours that share a name when summer time ends share
    a slot, and one slot is empty when it begins.
    """

    days: Ordinals
    day: Indices
    slot: Indices

    @classmethod
    def of(cls, intervals: pl.DataFrame, minutes: int, calendar: Calendar) -> Self:
        ordinals = day_numbers(intervals) + _EPOCH
        days, day = np.unique(ordinals, return_inverse=True)
        minute = intervals["minute"].to_numpy() - calendar.day_starts_at * HOUR_MINUTES
        return cls(days, day, (minute % DAY_MINUTES // minutes).astype(np.intp))

    def keys(self) -> Ordinals:
        """A number for each interval that names its day and slot."""
        return self.days[self.day] * DAY_MINUTES + self.slot


@dataclass(frozen=True)
class DayTable:
    """The days with data, oldest first. Arrays run over days, then slots, then stops."""

    calendar: Calendar
    days: Ordinals
    riders: Singles  # Zero where not `seen`.
    seen: Mask
    in_use: Mask  # Days by stops: False before a stop opens, and through a long closure.
    network: Singles  # Days by slots: the riders of all stops as if all were seen, or NaN.
    served: Ordinals  # The days that had data, also those of which all is excluded.

    @classmethod
    def fold(cls, history: Grid, exclude: Mask | None, most_days: int) -> Self:
        """The last `most_days` days up to the newest data, less the counts to `exclude`."""
        seen = np.isfinite(history.values)
        if not seen.any():
            raise NotEnoughDataError("there are no counts before that time")
        day = day_numbers(history.intervals)
        seen[day <= day[seen.any(axis=1)][-1] - most_days] = False
        served = np.unique(day[seen.any(axis=1)]) + _EPOCH
        if exclude is not None:
            kept = seen & ~exclude[: len(seen)]
            # Odd counts are better than none, and a place's first riders are all that it has.
            seen = np.where((kept & (history.values > 0)).any(axis=0), kept, seen)
        rows = np.flatnonzero(seen.any(axis=1))
        cells = Cells.of(history.intervals[rows], history.minutes, history.calendar)
        shape = (len(cells.days), DAY_MINUTES // history.minutes, len(history.stops))
        riders, known = np.zeros(shape, np.float32), np.zeros(shape, np.bool_)
        known[cells.day, cells.slot] = seen[rows]
        riders[cells.day, cells.slot] = history.values[rows]
        riders[~known] = 0
        known &= riders <= spike_limits(riders)
        riders[~known] = 0
        left = known.any(axis=(1, 2))
        days, riders, known = cells.days[left], riders[left], known[left]
        weekdays = weekdays_of(days)
        in_use = days_in_use(riders, known, weekdays)
        typical = in_use & ~_swamping(riders, in_use, weekdays)
        network = _network_riders(riders, known & typical[:, None])
        return cls(history.calendar, days, riders, known, in_use, network, served)

    def before(self, day: int, slot: int) -> Self:
        """The table as it stood when that slot of that day began."""
        size = np.searchsorted(self.days, day, "right" if slot else "left")
        past = (self.days[:size, None] < day) | (np.arange(self.network.shape[1]) < slot)
        return replace(
            self,
            days=self.days[:size],
            riders=self.riders[:size] * past[..., None],
            seen=self.seen[:size] & past[..., None],
            in_use=self.in_use[:size],
            network=np.where(past, self.network[:size], np.nan),
            served=self.served[self.served < day + bool(slot)],
        )

    def at(self, stops: Indices | slice) -> Self:
        """Some stops, still within the whole network."""
        riders = np.ascontiguousarray(self.riders[..., stops])
        seen = np.ascontiguousarray(self.seen[..., stops])
        return replace(self, riders=riders, seen=seen, in_use=self.in_use[:, stops])

    def constants(self) -> tuple[Mask, Singles]:
        """The stops whose count has never varied in two days or more, and their counts."""
        highest = self.riders.max(axis=(0, 1))
        lowest = self.riders.min(axis=(0, 1), where=self.seen, initial=np.inf)
        constant = (lowest == highest) & (self.seen.sum(axis=(0, 1)) >= 2 * self.seen.shape[1])
        return constant, highest[constant]

    def riders_in(self, cells: Cells) -> Singles:
        """Riders by interval and stop, NaN where unseen or out of use."""
        wanted = cells.days[cells.day]
        row = np.searchsorted(self.days, wanted).clip(max=len(self.days) - 1)
        known = self.seen[row, cells.slot] & self.in_use[row] & (self.days[row] == wanted)[:, None]
        return np.where(known, self.riders[row, cells.slot], np.nan)


def spike_limits(riders: Singles) -> Singles:
    """The most that each stop can be believed to have carried in one slot, from riders by day,
    slot and stop: twice its second highest daily peak, unless it has only just opened."""
    peaks = riders.max(axis=1)
    slots_used = (riders[-2:] > 0).sum(axis=(0, 1))
    was_idle = (peaks[:-2] <= _SPIKE_ALLOWANCE).all(axis=0)
    just_opened = was_idle & (slots_used >= min(3, riders.shape[1]))
    own = np.sort(peaks, axis=0)[-min(2, len(peaks))]
    highest = np.sort(peaks.max(axis=1, initial=0))
    highest = highest[np.count_nonzero(highest[:-1] == 0) :]
    wild = _WILD_RATIO * highest[(len(highest) - 1) // 2]
    limits: Singles = np.where(just_opened, wild, np.minimum(2 * own, wild)) + _SPIKE_ALLOWANCE
    return limits


def _swamping(riders: Singles, in_use: Mask, weekdays: Indices) -> Mask:
    """By day and stop: a rise so large that it would pass for one of the whole network."""
    totals = np.where(in_use, riders.sum(axis=1, dtype=np.float64), np.nan)
    own = np.empty_like(totals)
    for weekday in np.unique(weekdays):  # What comes every Saturday is no rise.
        own[weekdays == weekday] = column_medians(totals[weekdays == weekday])
    usual = own * column_medians((totals / np.where(own > 0, own, np.nan)).T)[:, None]
    rest = np.nansum(usual, axis=1, keepdims=True)
    return np.asarray((totals > _SWAMPING_RISE * usual) & (totals - usual > _SWAMPING_SHARE * rest))


def _network_riders(riders: Singles, usable: Mask) -> Singles:
    """Sum the stops, scaling up for those that are not usable."""
    usual = riders.sum(axis=0, where=usable) / (usable.sum(axis=0, dtype=np.float32) + TINY) + TINY
    share = np.einsum("dhs,hs->dh", usable, usual) / usual.sum(axis=1)
    share = np.where(share > _LEAST_SHARE, share, np.nan)
    network: Singles = riders.sum(axis=2, where=usable) / share
    return network


def weekdays_of(days: Ordinals) -> Indices:
    """Monday is 0."""
    return (days - 1) % 7
