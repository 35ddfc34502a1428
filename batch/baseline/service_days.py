"""When each place was in use: not before it opened, nor through a closure or between seasons."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.arrays import TINY, Indices, Mask, Ordinals, Singles
from tapshift.batch.baseline.holidays import is_holiday
from tapshift.batch.baseline.runs import Runs
from tapshift.calendar import Calendar

# A place is out of use while it takes under this part of its busy days' share of the network...
_IDLE_SHARE = 0.05
_IDLE_DAYS = 5  # ...for longer than any long weekend,
_MISSED_DAYS = 2  # so many of which are weekdays that it runs on,
_IDLE_RIDERS = 8  # and has too many riders on other days for that to be chance.
_TIMES_OFF = 3  # Fewer would take two weekends of works for a timetable.
_WEEK, _WORKING_DAYS, _LATELY = 7, 5, 28
_ABSENCES = np.array([2, 2, 2, 2, 2, 1, 1])  # By weekday. One missing Tuesday is a missing file.


def days_in_use(riders: Singles, seen: Mask, weekdays: Indices) -> Mask:
    """By day and place, from arrays by day, slot and place."""
    totals = riders.sum(axis=1)
    shares = totals / (totals.sum(axis=1, keepdims=True) + TINY)
    busy = np.maximum(np.sort(shares, axis=0)[-1 - len(shares) // 10], shares[-2:].min(axis=0))
    busy = np.where(busy > 0, busy, shares.max(axis=0))  # For a place that has hardly run yet.
    idle = (shares <= _IDLE_SHARE * busy) & seen.any(axis=1)
    usual = np.where(idle, 0, totals).sum(axis=0) / ((~idle).sum(axis=0) + 1)
    missed = idle & ~_days_off(idle, weekdays)
    quiet = idle | ~seen.any(axis=1)  # An excluded day does not bring a place back into use.
    unopened = np.logical_and.accumulate(quiet, axis=0)
    runs, closed = Runs.of(quiet), np.zeros_like(quiet)
    is_long = runs.totals(idle[runs.cells]) >= _IDLE_DAYS
    closed[runs.cells] = is_long & (runs.totals(missed[runs.cells]) >= _MISSED_DAYS)
    in_use: Mask = ~(unopened | closed) | (usual < _IDLE_RIDERS)
    return in_use


def weekdays_off(riders: Singles, usable: Mask, weekdays: Indices) -> Mask:
    """By weekday and place, from `riders` by day and place: whether it has taken nobody the last
    few times, though it is busy on other days. Such a day is no quiet working day, but none."""
    off = np.zeros((_WEEK, riders.shape[1]), np.bool_)
    used = np.zeros_like(off)
    for weekday in set(weekdays.tolist()):
        own, times = riders[weekdays == weekday], usable[weekdays == weekday]
        latest = times & (np.cumsum(times[::-1], axis=0)[::-1] <= _TIMES_OFF)
        used[weekday] = (own * latest).any(axis=0)
        off[weekday] = (latest.sum(axis=0) >= _TIMES_OFF - 1) & ~used[weekday]
    # A new weekend service has not yet been seen idle twice on every working day.
    off[:_WORKING_DAYS] |= off[:_WORKING_DAYS].any(axis=0) & ~used[:_WORKING_DAYS].any(axis=0)
    running = usable & ~off[weekdays]
    busy = (riders * running).sum(axis=0) >= _IDLE_RIDERS * np.maximum(running.sum(axis=0), 1)
    return np.asarray(off & busy)


def runs_on(riders: Singles, known: Mask) -> Mask:
    """For each place, whether it ran on half or more of these days, and on one at least."""
    ran = ((riders >= _IDLE_RIDERS) & known).sum(axis=0)
    return np.asarray(2 * ran >= known.sum(axis=0).clip(1))


def days_of_service(known: Ordinals, ahead: Ordinals, calendar: Calendar) -> Mask:
    """Whether the network runs on each day `ahead`, given the days that have data. A weekday that
    never has any is a day without service, and then so are holidays, if Sunday is."""
    lately = known[known > known[-1] - _LATELY]
    between = np.setdiff1d(np.arange(lately[0], lately[-1]), lately)
    after = np.searchsorted(lately, between)
    absent = between[lately[after] - lately[after - 1] <= _WEEK]  # Longer is a gap in the data.
    times = np.bincount((absent - 1) % _WEEK, minlength=_WEEK)
    off = (times >= _ABSENCES) & ~np.isin(np.arange(_WEEK), (lately - 1) % _WEEK)

    on_holidays = not off[-1] or is_holiday(known, calendar).any()
    runs: Mask = ~off[(ahead - 1) % _WEEK] & (on_holidays | ~is_holiday(ahead, calendar))
    return runs


def _days_off(idle: Mask, weekdays: Indices) -> Mask:
    """The weekdays on which a place mostly stands idle, in the weeks that it runs at all."""
    running = np.pad(~idle, ((_WEEK - 1, _WEEK - 1), (0, 0)))
    runs = np.asarray(sliding_window_view(running, _WEEK - 1, axis=0).any(axis=-1))
    in_season = runs[: len(idle)] & runs[_WEEK:]
    of_weekday = (weekdays == np.arange(_WEEK)[:, None]).astype(np.float32)
    off: Mask = 2 * of_weekday @ (idle & in_season) > of_weekday @ in_season
    return off[weekdays]
