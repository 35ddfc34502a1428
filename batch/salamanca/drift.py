"""Whether the maps or the representatives' forecasts have got worse since the last search.

Each day's error, as the log of its share of riders, goes through River's Page-Hinkley test. The
errors are replayed from the fitted state, so the detector itself need not be stored.
"""

from collections.abc import Mapping
from datetime import date

import numpy as np

from tapshift.arrays import Floats
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.mapping import through_maps
from tapshift.batch.salamanca.panel import Panel

# In logs: errors a third above usual are let pass, and it takes days at several times usual.
_ALLOWANCE = 0.3
_THRESHOLD = 3.0
_NEGLIGIBLE_ERROR = 0.01
_REST_DAYS = 7  # After a search. A change that takes weeks would otherwise start one every day.


def drift(fit: Fit, panel: Panel) -> str | None:
    """What has drifted, if anything. Holidays are left out, since no model here knows of them."""
    if (fit.last_day - fit.searched_on).days < _REST_DAYS:
        return None
    signals = {
        "the maps": _map_errors(fit, panel.window()),
        "the representatives' forecasts": _forecast_errors(fit),
    }
    for name, errors in signals.items():
        ordinary = {day: error for day, error in errors.items() if not panel.calendar.holiday(day)}
        if has_risen(ordinary, fit.searched_on):
            return name
    return None


def has_risen(errors: Mapping[date, float], searched_on: date) -> bool:
    """Whether the errors after `searched_on` have risen above those up to it.

    >>> errors = {date(2025, 6, day): 0.1 if day <= 10 else 0.6 for day in range(1, 15)}
    >>> has_risen(errors, date(2025, 6, 8)), has_risen(errors, date(2025, 6, 14))
    (True, False)
    """
    from river.drift import PageHinkley

    logs = {day: float(np.log(error + _NEGLIGIBLE_ERROR)) for day, error in sorted(errors.items())}
    before = [error for day, error in logs.items() if day <= searched_on]
    detector = PageHinkley(min_instances=1, delta=_ALLOWANCE, threshold=_THRESHOLD, mode="up")
    for day, error in logs.items():
        # The search has dealt with whatever happened before it, so those days only set the level.
        detector.update(error if day > searched_on else float(np.mean(before)))
        if detector.drift_detected:
            return True
    return False


def _map_errors(fit: Fit, window: Panel) -> dict[date, float]:
    counts = {
        cluster.id: window.counts_at(cluster.representative).ravel()
        for cluster in fit.survey.clustering.clusters
    }
    fitted = through_maps(fit.survey, counts, window.stops, len(window.steps))
    missed = np.nansum(np.abs(fitted - window.steps).reshape(len(window.days), -1), axis=1)
    shares = missed / np.maximum(window.values.sum(axis=(1, 2)), 1)
    return dict(zip(window.days, shares.tolist(), strict=True))


def _forecast_errors(fit: Fit) -> dict[date, float]:
    totals: dict[date, Floats] = {}
    for record in fit.records.values():
        for window in record.windows:
            sums = np.array([np.abs(window.forecast - window.actual).sum(), window.actual.sum()])
            totals[window.day] = totals.get(window.day, 0) + sums
    return {day: missed / max(riders, 1) for day, (missed, riders) in totals.items()}
