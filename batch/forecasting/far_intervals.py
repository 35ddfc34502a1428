"""How far totals stray months ahead, by conformal calibration on forecasts from earlier dates.

An error is the log of riders over forecast. Its variance is a place's own, and grows in a straight
line with the time ahead, as a random walk's does.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tapshift.arrays import TINY, Floats, Mask, Singles
from tapshift.batch.forecasting.intervals import COVERAGE

_Z = NormalDist().inv_cdf((1 + COVERAGE) / 2)
# The days ahead at which the variance has doubled. A day has much noise of its own, a month little.
_DAYS_TO_DOUBLE, _DAYS_TO_DOUBLE_MONTHLY = 500, 120
_PRIOR_ERRORS = 5  # More draws a place's own spread towards that of the rest.
_STEADYING_RIDERS = 5
# Standard deviations, in logs, of what no hindcast has measured: a season never seen, any error at
# all, and a year unlike the few that were tried.
_UNSEEN_SEASON, _UNTRIED, _NEW_YEAR = 0.13, 0.15, 0.015
_SEASON_DAYS = 45  # A season takes about this long to turn.
_WIDEST = 1.5  # In logs.


class Errors(NamedTuple):
    """Riders by period and place, and the days from the forecast to each period's middle."""

    leads: Floats
    seen: Singles
    forecast: Singles


def relative_spread(
    tried: Sequence[Errors], leads: Floats, unseasoned: Singles, median: Singles, *, by_month: bool
) -> tuple[Singles, Singles]:
    """Lower and upper bounds. `unseasoned` is the share of each period without anniversaries."""

    def growth(leads: Floats) -> Floats:
        return np.sqrt(1 + leads / (_DAYS_TO_DOUBLE_MONTHLY if by_month else _DAYS_TO_DOUBLE))[
            :, None
        ]

    measured = np.full(median.shape[1], _Z * _UNTRIED)
    if tried:
        ahead, seen, forecast = map(np.concatenate, zip(*tried, strict=True))
        errors = abs(np.log((seen + _STEADYING_RIDERS) / (forecast + _STEADYING_RIDERS)))
        measured = _half_widths(errors / growth(ahead), (seen > 0) & (forecast > 0), measured)
    season = _UNSEEN_SEASON * unseasoned * np.sqrt(np.minimum(leads / _SEASON_DAYS, 1))
    unmeasured = _Z * np.hypot(season, _NEW_YEAR * np.sqrt(leads / 182))[:, None]
    width = np.hypot(measured * growth(leads), unmeasured).clip(max=_WIDEST)
    lower, upper = (
        (median + _STEADYING_RIDERS) * np.exp(side * width) - _STEADYING_RIDERS for side in (-1, 1)
    )
    return lower.clip(0).round().astype(np.float32), (upper.round() * (median > 0)).astype(
        np.float32
    )


def _half_widths(errors: Floats, in_use: Mask, untried: Floats) -> Floats:
    if not in_use.any():
        return untried
    typical = np.median(errors[in_use])
    capped = np.minimum(errors, _WIDEST) * in_use
    own = (capped.sum(axis=0) + _PRIOR_ERRORS * typical) / (
        in_use.sum(axis=0) + _PRIOR_ERRORS
    ) + TINY
    widths: Floats = own * np.quantile((errors / own)[in_use], COVERAGE)
    return widths
