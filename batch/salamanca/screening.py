"""Which stops the method cannot use, and why."""

import numpy as np

from tapshift.arrays import Mask
from tapshift.batch.salamanca.panel import WEEK_DAYS, Panel
from tapshift.calendar import HOUR_MINUTES

QUIET = "under one rider an hour"
_SPIKE_SHARE = 0.5
_LONG_WEEKEND_DAYS = 3
_RIDERS_TO_NOTICE_SILENCE = 30  # With fewer in the window, a silent week is chance.


def oddities(window: Panel) -> dict[str, str]:
    """Stops whose series would make the statistics meaningless, each with its reason."""
    values = window.values
    daily, peak = np.nansum(values, axis=1), np.nanmax(values, axis=(0, 1))
    riders, running = daily.sum(axis=0), daily > 0
    silence = min(WEEK_DAYS, max(_LONG_WEEKEND_DAYS, len(window.days) // 3))
    noticed = riders >= _RIDERS_TO_NOTICE_SILENCE
    one_value = ~((values > 0) & (values < peak)).any(axis=(0, 1))
    checks = {
        "nearly all its riders are in one spike": peak > _SPIKE_SHARE * riders,
        "opened recently": noticed & ~running[:silence].any(axis=0),
        "no riders lately": noticed & ~running[-silence:].any(axis=0),
        "constant": one_value & running.all(axis=0),
    }
    found: dict[str, str] = {}
    for reason, failed in checks.items():
        for column in np.flatnonzero(failed & (riders > 0)):
            found.setdefault(window.stops[column], reason)
    return found


def copies(window: Panel) -> dict[str, str]:
    """Stops with the very counts of an earlier stop, each with that stop."""
    originals: dict[bytes, str] = {}
    found = {}
    for stop, counts in zip(window.stops, np.ascontiguousarray(window.steps.T), strict=True):
        if (original := originals.setdefault(counts.tobytes(), stop)) != stop:
            found[stop] = original
    return found


def quiet(window: Panel) -> Mask:
    """For each stop, whether it averages under one rider an hour."""
    return np.asarray(window.steps.mean(axis=0) < window.minutes / HOUR_MINUTES)
