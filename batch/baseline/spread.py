"""How far each place strays from its forecast on ordinary days, learned from its own past.

The variance of a count with mean `m` is `phi * m * (1 + c * m)`: Poisson noise, and noise in
proportion to the mean. `phi` is a product of three factors, for the place, for the hour, and for
the place in that hour, each a clipped mean of squared errors drawn towards the factor above it.
The low and the high side are learned apart, since a stadium's stop only ever errs upwards.
"""

import numpy as np

from tapshift.arrays import Mask, Values

_RELATIVE_VARIANCE = 0.005  # `c`. Higher would blunt the detector at the busiest places.
_STEADYING_RIDERS = 0.3  # Near Anscombe's 3/8, which steadies the variance of small counts.
_ROUNDS = 3  # The clipped mean has settled by then.
_PLACE_CLIP = 3**2  # So that one disruption does not widen a place for weeks,
_HOUR_CLIP = 7**2  # while an hour that is often wild does get wider.
_PRIOR_ERRORS = 10  # More is steadier, but slower to learn a place's own spread.
_LEAST_FACTOR = 0.05  # Keeps a place that never varies from dividing by zero.


def squared_errors(observed: Values, mean: Values) -> Values:
    """Errors on the square-root scale, on which Poisson noise has a variance of one.

    >>> squared_errors(np.array([0.0, 100.0]), np.array([100.0, 100.0])).round().tolist()
    [239.0, 0.0]
    """
    gap = np.sqrt(observed + _STEADYING_RIDERS) - np.sqrt(mean + _STEADYING_RIDERS)
    errors: Values = 4 * gap * gap / (1 + _RELATIVE_VARIANCE * mean)
    return errors


def dispersion(factor: Values, mean: Values) -> Values:
    """Variance over mean, which is never less than a Poisson count's."""
    return np.maximum(factor * (1 + _RELATIVE_VARIANCE * mean), 1)


def learn_factors(
    observed: Values, mean: Values, usable: Mask, alike: Mask, per_hour: int
) -> tuple[Values, Values]:
    """`phi` below and above the mean, by [hour, place], from past days by [day, interval, place].

    `alike` marks the days of the same kind as the one to be judged.
    """
    usable = usable & ((mean > 0.5) | (observed > 2))  # Empty nights would pass for calm.
    errors = squared_errors(observed, mean) * usable
    of_place = _place_factors(errors, usable.sum(axis=(0, 1)))
    relative = np.minimum(errors[alike] / of_place, _HOUR_CLIP)
    usable, low = usable[alike], (observed < mean)[alike]
    below, above = (
        of_place * _hour_factors(_by_hour(relative * side, per_hour), _by_hour(side, per_hour))
        for side in (usable & low, usable & ~low)
    )
    return below, above


def _place_factors(errors: Values, counts: Values) -> Values:
    factors = np.ones(errors.shape[-1], errors.dtype)
    for _ in range(_ROUNDS):
        sums = np.minimum(errors, _PLACE_CLIP * factors).sum(axis=(0, 1))
        shared = (sums.sum() + 1) / (counts.sum() + 1)
        factors = np.maximum(_drawn(sums, counts, shared), _LEAST_FACTOR).astype(errors.dtype)
    return factors


def _hour_factors(sums: Values, counts: Values) -> Values:
    of_hour = _drawn(sums.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True), 1)
    return of_hour * _drawn(_with_neighbours(sums / of_hour), _with_neighbours(counts), 1)


def _by_hour(past: Values | Mask, per_hour: int) -> Values:
    by_interval: Values = past.sum(axis=0, dtype=np.float32)
    summed: Values = by_interval.reshape(-1, per_hour, past.shape[-1]).sum(axis=1)
    return summed


def _with_neighbours(by_hour: Values) -> Values:
    if len(by_hour) == 1:
        return by_hour
    return by_hour + (np.roll(by_hour, 1, axis=0) + np.roll(by_hour, -1, axis=0)) / 2


def _drawn(sums: Values, counts: Values, towards: float) -> Values:
    return (sums + _PRIOR_ERRORS * towards) / (counts + _PRIOR_ERRORS)
