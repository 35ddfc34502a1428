"""Level shifts: days in a row on which a stop ran far above or below its usual share.

Works, a closure next door or the end of term change a stop's level at a stroke. A shift's level is
taken out before the profile is learned, so it leaves no trace once it is over, and it is put on
the forecast for as long as it lasts.

A level is riders seen over usual riders, and multiplies usual riders again. It is measured only on
kinds of day that the stop serves in earnest, so it can never be a ratio to next to nothing that is
then applied to a busy day.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tapshift.arrays import TINY, Indices, Mask, Ordinals, Singles, Values, column_medians
from tapshift.batch.baseline.holidays import is_make_up_day, is_ordinary
from tapshift.batch.baseline.network import NetworkModel
from tapshift.batch.baseline.runs import Runs
from tapshift.batch.baseline.service_days import runs_on, weekdays_off
from tapshift.batch.baseline.table import DayTable, weekdays_of
from tapshift.batch.baseline.week import WORKING

_FAR = 0.6  # Days under this multiple of the usual, or over its inverse, make a shift...
_NEAR = _FAR**0.5  # ...and it goes on until a day comes back within this.
_EVIDENCE = 4  # Two working days. A rest day counts for half of one, as weekends vary more.
_TELLING_RIDERS = 5  # A day with fewer, seen or usual, neither starts a shift nor ends one.
_EARNEST = 0.25  # Of the stop's share on its best kind of day.
_LATEST_DAYS = 3  # Fewer would follow a moving level sooner, and chance with it.
_RISES_FOR_A_HABIT = 3
_USUAL_DAYS = 28  # A shift that fills most of these has become the usual.
_WEEK, _SUNDAY = 7, 6


@dataclass(frozen=True)
class LevelShifts:
    levels: Singles  # Days by stops: the multiple of the usual in a shift, and otherwise 1.
    present: Singles  # For each stop, the same for the days to come.
    off: Mask  # Weekdays by stops: those on which it does not run, and has a level of zero.
    runs_on_holidays: Mask  # By stop: whether it did so on those that it would rest on otherwise.

    def ahead(self, days: Ordinals, network: NetworkModel) -> Singles:
        """Each stop's level on these days to come."""
        weekdays, holidays = weekdays_of(days), network.keeps(days)
        off = self.off[weekdays] & ~is_make_up_day(days, network.calendar)[:, None]
        off[holidays] = _would_rest(self.off, weekdays[holidays]) & ~self.runs_on_holidays
        return self.present * ~off

    @classmethod
    def find(cls, table: DayTable, network: NetworkModel) -> Self:
        group = network.week.groups[weekdays_of(table.days)]
        ordinary = is_ordinary(table.days, table.calendar)[:, None]
        counted = table.seen & np.isfinite(table.network)[..., None]
        seen = table.riders.sum(axis=1, where=counted)
        exposed = np.einsum("dh,dhs->ds", np.nan_to_num(table.network), counted)
        # A stop's share of part of a day is not its share of the whole.
        comparable = ordinary & (counted.mean(axis=1) > 0.7)
        weekdays = weekdays_of(table.days)
        off = weekdays_off(seen, comparable & table.in_use, weekdays)
        resting = off[weekdays] & ordinary & (seen == 0)
        comparable &= ~resting
        share, earnest = _usual_shares(seen, exposed, comparable & table.in_use, group)
        usual = share * exposed
        telling = comparable & earnest & (np.maximum(seen, usual) >= _TELLING_RIDERS)

        evidence = np.where(group == WORKING, 2, 1)
        inside = np.zeros_like(telling)
        for is_far, away in (_is_low, seen < _NEAR * usual), (_is_high, _NEAR * seen > usual):
            # A run is far if enough of its days are, or if they are when taken together.
            runs = Runs.of(away | ~telling)
            tells, own = telling[runs.cells], (seen[runs.cells], usual[runs.cells])
            pooled = is_far(*(runs.totals(np.trunc(riders * tells)) for riders in own))
            far = evidence[runs.cells[0]] * tells * (pooled | is_far(*own))
            inside[runs.cells] |= tells & (runs.totals(far) >= _EVIDENCE)
        usual_riders = np.maximum(usual, _TELLING_RIDERS)
        ongoing = np.logical_and.accumulate((inside | ~telling)[::-1])[::-1] & telling
        ongoing &= ~_is_passing(_is_high(seen, usual) & telling, ongoing)
        ongoing &= _from_the_end(telling) <= _LATEST_DAYS
        present = seen.sum(axis=0, where=ongoing) / (usual_riders.sum(axis=0, where=ongoing) + TINY)

        # Other days lie in the shift of the last day that told, at its level unless they show one.
        last = np.maximum.accumulate(np.arange(len(seen))[:, None] * telling, axis=0)
        within, level = (np.take_along_axis(x, last, axis=0) for x in (inside, seen / usual_riders))
        shown = (seen + _TELLING_RIDERS * level) / (usual + _TELLING_RIDERS)
        levels = np.where(within, np.where(telling, level, shown), 1).astype(np.float32) * ~resting
        present = np.where(ongoing.any(axis=0), present, 1).astype(np.float32)
        holidays = network.keeps(table.days)
        known = counted[holidays].any(axis=1) & table.in_use[holidays]
        known &= _would_rest(off, weekdays[holidays])
        return cls(levels, present, off, runs_on(seen[holidays], known))


def _would_rest(off: Mask, weekdays: Indices) -> Mask:
    """By holiday and stop: whether it is off on that holiday's weekday, or on Sundays."""
    return np.asarray(off[weekdays] | off[_SUNDAY])


def _is_low(seen: Values, usual: Values) -> Mask:
    return seen + _chance(seen) < _FAR * usual


def _is_high(seen: Values, usual: Values) -> Mask:
    return _FAR * (seen - _chance(seen)) > usual + 1


def _chance(seen: Values) -> Values:
    return np.asarray(3 * np.sqrt(seen) + _TELLING_RIDERS)


def _is_passing(high: Mask, ongoing: Mask) -> Mask:
    """Whether a rise is one more of those that come and go, as a run of home games does."""
    earlier = (high & ~ongoing)[-2 * _USUAL_DAYS :]
    rises = (earlier[1:] & ~earlier[:-1]).sum(axis=0)
    passing: Mask = (rises >= _RISES_FOR_A_HABIT) & (ongoing.sum(axis=0) <= _WEEK)
    return passing & (high & ongoing).any(axis=0)


def _usual_shares(
    seen: Singles, exposed: Singles, usable: Mask, group: Indices
) -> tuple[Values, Mask]:
    """By day and stop: its usual share, and whether it serves that kind of day in earnest.

    Each kind of day is measured against its own week, and then all kinds give one level. Medians
    taken apart would pass over to a new level at different times.
    """
    shares = np.where(usable, seen / (exposed + TINY), np.nan)
    shares[_from_the_end(usable) > _USUAL_DAYS] = np.nan
    of_week = _last_week(seen * usable) / (_last_week(exposed * usable) + TINY)
    relative = shares / np.where(of_week > 0, of_week, np.nan)
    effects = np.empty_like(shares)
    for one in set(group):
        effects[group == one] = column_medians(relative[group == one])
    effects = np.nan_to_num(effects, nan=1)
    earnest = (effects > 0) & (effects >= _EARNEST * effects.max(axis=0))
    levels = np.where(earnest, shares / (effects + TINY), np.nan)
    # The median of two levels may be neither, so the usual is that of the days near one of them.
    middle = np.sort(levels, axis=0)[np.isfinite(levels).sum(axis=0) // 2, range(levels.shape[1])]
    near = (levels >= _NEAR * middle) & (_NEAR * levels <= middle)
    level = column_medians(np.where(near, levels, np.nan))
    return effects * np.nan_to_num(level), earnest & np.isfinite(level)


def _from_the_end(days: Mask) -> Indices:
    return np.cumsum(days[::-1].astype(np.intp), axis=0)[::-1]


def _last_week(by_day: Values) -> Values:
    sums = np.cumsum(by_day, axis=0, dtype=np.float64)
    sums[_WEEK:] -= sums[:-_WEEK].copy()
    return sums
