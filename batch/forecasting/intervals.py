"""How far counts stray from the forecast, sized by conformal calibration on the hindcasts.

A count with mean m at a stop of volatility v is given the dispersion (variance over mean)

    1 + e * v^2 * sqrt(m)

Each hindcast count implies the excess e that would just have covered it. The 90th percentile of
those, among counts of like size, kind of day and lead, is the excess used (Vovk, Gammerman and
Shafer's split conformal prediction, with recent days weighing more).
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from tapshift.arrays import Floats, Indices, Mask, Singles
from tapshift.batch.baseline.profile import Profile
from tapshift.batch.forecasting.hindcasts import Hindcast

COVERAGE = 0.9
BUSY_RIDERS = 20  # Coverage is judged from here up: whole numbers cover quieter hours too well.

_Z = NormalDist().inv_cdf((1 + COVERAGE) / 2)
_SIZES = np.array([BUSY_RIDERS, 100, 1000])
_LEAST_RIDERS = 1.0
_LEAST_COUNTS = 50, 50, 12  # To use a pool, from the most specific to the broadest.
_UNTRIED_EXCESS = 0.3
# Counts on one day share their surprises, so a few weeks understate how a new day can differ.
# This standard deviation, as a share of the mean, shrinks with the root of the days tried.
_NEW_DAY_RISK = 0.13
_HALF_LIFE = 10.0  # In hindcasts.


@dataclass(frozen=True)
class Spread:
    excess: Singles  # By days of lead, working or rest day, and size.
    risk: float

    @classmethod
    def calibrate(cls, record: list[Hindcast], days_ahead: int) -> Self:
        excess = np.full((days_ahead, 2, len(_SIZES) + 1), np.nan, np.float32)
        for lead in range(days_ahead if record else 0):
            parts = [_implied(one, lead, age) for age, one in enumerate(reversed(record))]
            implied, weight, resting, size = map(np.concatenate, zip(*parts, strict=True))
            for rest, band in np.ndindex(excess.shape[1:]):
                sized = (size > 0) == (band > 0)
                pools = (resting == rest) & (size == band), (resting == rest) & sized, sized
                excess[lead, rest, band] = _percentile(implied, weight, pools)
        excess[0] = np.nan_to_num(excess[0], nan=_UNTRIED_EXCESS)
        for lead in range(1, days_ahead):
            excess[lead] = np.where(np.isnan(excess[lead]), excess[lead - 1], excess[lead])
        return cls(excess.clip(0), _NEW_DAY_RISK / (1 + len(record)) ** 0.5)

    def dispersion(self, profile: Profile, lead: Indices) -> Singles:
        """The variance over the mean, for intervals that lie `lead` whole days ahead."""
        mean, lead = profile.mean, lead.clip(max=len(self.excess) - 1)
        size = np.digitize(mean, _SIZES).astype(np.int8)
        excess = self.excess[lead[:, None], profile.resting.astype(np.int8), size]
        dispersion: Singles = 1 + excess * profile.volatility**2 * np.sqrt(mean)
        return dispersion + (profile.risk**2 + self.risk**2) * mean


def _implied(one: Hindcast, lead: int, age: int) -> tuple[Singles, Floats, Mask, Indices]:
    profile = one.profile
    cells = (one.lead == lead)[:, None] & np.isfinite(one.truth)
    cells &= (profile.mean >= _LEAST_RIDERS) & (profile.risk == 0)
    mean = profile.mean[cells]
    # Square roots make the count nearly normal, with a quarter of the dispersion as variance.
    needed = (2 * (np.sqrt(one.truth[cells] + 0.375) - np.sqrt(mean + 0.25)) / _Z) ** 2
    excess = (needed - 1) / (profile.volatility[cells] ** 2 * np.sqrt(mean))
    weight = np.full(len(mean), 0.5 ** (age / _HALF_LIFE))
    return excess, weight, profile.resting[cells], np.digitize(mean, _SIZES)


def _percentile(implied: Singles, weight: Floats, pools: tuple[Mask, ...]) -> float:
    """From the first pool that is large enough; NaN if none is."""
    for pool, least in zip(pools, _LEAST_COUNTS, strict=True):
        if pool.sum() >= least:
            return float(
                np.quantile(implied[pool], COVERAGE, weights=weight[pool], method="inverted_cdf")
            )
    return np.nan
