"""History folded into days by clock hours by stops, the shape that a profile is learned in."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.batch.arrays import TINY, Days, Indices, Mask, Singles
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid

# A stop is out of use while it takes under this part of its busy days' share of the network...
_IDLE_SHARE = 0.05
_IDLE_DAYS = 5  # ...for longer than any long weekend,
_IDLE_RIDERS = 8  # and has too many riders on other days for that to be chance.
_SPIKE_ALLOWANCE = 10
_LEAST_SHARE = 0.02  # Of the network's riders, for some stops to stand for all.


@dataclass(frozen=True)
class Cells:
    """Where intervals fall: interval `i` is slot `slot[i]` of `days[day[i]]`.

    Slots follow the local clock, so the two hours that share a name when summer time ends share
    a slot, and one slot is empty when it begins.
    """

    days: Days
    day: Indices
    slot: Indices

    @classmethod
    def of(cls, intervals: pl.DataFrame, minutes: int, calendar: Calendar) -> Self:
        ordinals = intervals["day"].to_physical().to_numpy() + date(1970, 1, 1).toordinal()
        days, day = np.unique(ordinals.astype(np.int64), return_inverse=True)
        minute = intervals["minute"].to_numpy() - calendar.day_starts_at * HOUR_MINUTES
        return cls(days, day, (minute % DAY_MINUTES // minutes).astype(np.intp))

    def keys(self) -> Days:
        """A number for each interval that names its day and slot."""
        return self.days[self.day] * DAY_MINUTES + self.slot


@dataclass(frozen=True)
class DayTable:
    """The days with data, oldest first. Arrays run over days, then slots, then stops."""

    calendar: Calendar
    days: Days
    riders: Singles  # Zero where not `seen`.
    seen: Mask
    in_use: Mask  # Days by stops: False before a stop opens, and through a long closure.
    network: Singles  # Days by slots: the riders of all stops as if all were seen, or NaN.

    @classmethod
    def fold(cls, history: Grid, exclude: Mask | None, most_days: int) -> Self:
        """The last `most_days` days up to the newest data, less the counts to `exclude`."""
        seen = np.isfinite(history.values)
        if not seen.any():
            raise NotEnoughDataError("there are no counts before that time")
        day = history.intervals["day"].to_physical().to_numpy()
        seen[day <= day[seen.any(axis=1)][-1] - most_days] = False
        if exclude is not None:
            kept = seen & ~exclude[: len(seen)]
            seen = np.where(kept.any(axis=0), kept, seen)  # Odd counts are better than none.
        rows = np.flatnonzero(seen.any(axis=1))
        cells = Cells.of(history.intervals[rows], history.minutes, history.calendar)
        shape = (len(cells.days), DAY_MINUTES // history.minutes, len(history.stops))
        riders, known = np.zeros(shape, np.float32), np.zeros(shape, np.bool_)
        known[cells.day, cells.slot] = seen[rows]
        riders[cells.day, cells.slot] = history.values[rows]
        riders[~known] = 0
        riders = _without_spikes(riders)
        in_use = _days_in_use(riders, known)
        network = _network_riders(riders, known & in_use[:, None])
        return cls(history.calendar, cells.days, riders, known, in_use, network)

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
        )

    def at(self, stops: Indices | slice) -> Self:
        """Some stops, still within the whole network."""
        riders = np.ascontiguousarray(self.riders[..., stops])
        seen = np.ascontiguousarray(self.seen[..., stops])
        return replace(self, riders=riders, seen=seen, in_use=self.in_use[:, stops])

    def riders_in(self, cells: Cells) -> Singles:
        """Riders by interval and stop, NaN where unseen or out of use."""
        wanted = cells.days[cells.day]
        row = np.searchsorted(self.days, wanted).clip(max=len(self.days) - 1)
        known = self.seen[row, cells.slot] & self.in_use[row] & (self.days[row] == wanted)[:, None]
        return np.where(known, self.riders[row, cells.slot], np.nan)


def _without_spikes(riders: Singles) -> Singles:
    """Cap each stop at twice its second highest daily peak, unless it has only just opened."""
    peaks = riders.max(axis=1)
    cap = 2 * np.sort(peaks, axis=0)[-min(2, len(peaks))] + _SPIKE_ALLOWANCE
    slots_used = (riders[-2:] > 0).sum(axis=(0, 1))
    was_idle = (peaks[:-2] <= _SPIKE_ALLOWANCE).all(axis=0)
    just_opened = was_idle & (slots_used >= min(3, riders.shape[1]))
    return np.minimum(riders, np.where(just_opened, np.inf, cap), out=riders)


def _days_in_use(riders: Singles, seen: Mask) -> Mask:
    totals = riders.sum(axis=1)
    shares = totals / (totals.sum(axis=1, keepdims=True) + TINY)
    busy = np.sort(shares, axis=0)[-1 - len(shares) // 10]
    busy = np.where(busy > 0, busy, shares.max(axis=0))  # For a stop that has only just opened.
    idle = (shares <= _IDLE_SHARE * busy) & seen.any(axis=1)
    usual = np.where(idle, 0, totals).sum(axis=0) / ((~idle).sum(axis=0) + 1)
    usual[usual < _IDLE_RIDERS] = 0
    out_of_use = np.logical_and.accumulate(idle, axis=0)
    if len(totals) >= _IDLE_DAYS:
        starts = sliding_window_view(idle, _IDLE_DAYS, axis=0).all(axis=-1)
        for offset in range(_IDLE_DAYS):
            out_of_use[offset : offset + len(idle) - _IDLE_DAYS + 1] |= starts
    in_use: Mask = ~out_of_use | (usual == 0)
    return in_use


def _network_riders(riders: Singles, usable: Mask) -> Singles:
    """Sum the stops, scaling up for those that are not usable."""
    usual = riders.sum(axis=0, where=usable) / (usable.sum(axis=0, dtype=np.float32) + TINY) + TINY
    share = np.einsum("dhs,hs->dh", usable, usual) / usual.sum(axis=1)
    share = np.where(share > _LEAST_SHARE, share, np.nan)
    network: Singles = riders.sum(axis=2, where=usable) / share
    return network


def weekdays_of(days: Days) -> Indices:
    """Monday is 0."""
    return (days - 1) % 7
