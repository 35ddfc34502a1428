"""How far each place strays from its forecast on ordinary days, learned from its own past.

The variance of a count with mean `m` is `phi * m * (1 + c * m)`: Poisson noise, and noise in
proportion to the mean. `phi` is a product of three factors, for the place, for the hour, and for
the place in that hour, each a clipped mean of squared errors drawn towards the factor above it.
The low and the high side are learned apart, since a stadium's stop only ever errs upwards.
"""

import numpy as np

from tapshift.arrays import Mask, Values, blocks_of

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
    observed: Values, mean: Values, usable: Mask, alike: Mask
) -> tuple[Values, Values]:
    """`phi` below and above the mean, by [hour, place], from the past by [day, hour, interval,
    place]. `alike` marks the days of the same kind as the one to be judged."""
    days, hours, per_hour, places = observed.shape
    shape = -1, per_hour, places
    observed, mean, usable = observed.reshape(shape), mean.reshape(shape), usable.reshape(shape)
    errors, telling = np.empty_like(mean), np.empty_like(usable)
    for rows in blocks_of(errors):
        # Empty nights would pass for calm.
        telling[rows] = usable[rows] & ((mean[rows] > 0.5) | (observed[rows] > 2))
        errors[rows] = squared_errors(observed[rows], mean[rows]) * telling[rows]
    of_place = _place_factors(errors, _counted(telling).sum(axis=0))

    sums, counts = np.zeros((2, 2, days * hours, places), np.float32)  # By side, then by hour.
    wanted = np.repeat(alike, hours)
    for rows in (rows for rows in blocks_of(errors) if wanted[rows].any()):
        relative = np.minimum(errors[rows] / of_place, _HOUR_CLIP)
        low = observed[rows] < mean[rows]
        for side, cells in enumerate((telling[rows] & low, telling[rows] & ~low)):
            sums[side, rows], counts[side, rows] = (relative * cells).sum(axis=1), _counted(cells)
    sums, counts = (one.reshape(2, days, hours, -1)[:, alike].sum(axis=1) for one in (sums, counts))
    below, above = (of_place * _hour_factors(*side) for side in zip(sums, counts, strict=True))
    return below, above


def _counted(cells: Mask) -> Values:
    """How many are true in each hour."""
    return np.asarray(cells.view(np.uint8).sum(axis=1, dtype=np.uint8), np.float32)


def _place_factors(errors: Values, counts: Values) -> Values:
    factors = np.ones(errors.shape[-1], errors.dtype)
    for _ in range(_ROUNDS):
        clipped = (np.minimum(errors[rows], _PLACE_CLIP * factors) for rows in blocks_of(errors))
        sums = np.sum([block.sum(axis=(0, 1)) for block in clipped], axis=0)
        shared = (sums.sum() + 1) / (counts.sum() + 1)
        factors = np.maximum(_drawn(sums, counts, shared), _LEAST_FACTOR).astype(errors.dtype)
    return factors


def _hour_factors(sums: Values, counts: Values) -> Values:
    of_hour = _drawn(sums.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True), 1)
    return of_hour * _drawn(_with_neighbours(sums / of_hour), _with_neighbours(counts), 1)


def _with_neighbours(by_hour: Values) -> Values:
    if len(by_hour) == 1:
        return by_hour
    return by_hour + (np.roll(by_hour, 1, axis=0) + np.roll(by_hour, -1, axis=0)) / 2


def _drawn(sums: Values, counts: Values, towards: float) -> Values:
    return (sums + _PRIOR_ERRORS * towards) / (counts + _PRIOR_ERRORS)
