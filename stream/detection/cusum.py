"""Evidence that a place has left its baseline, or has come back to it.

Each alternative, "riders are `k` times the reference `m`", has a CUSUM (Page, 1954) of the
negative binomial log-likelihood ratio, for a count `x` whose variance is `m + m^2 / r`:

    L = x log k - (x + r) log((r + k m) / (r + m))
    S = max(0, S + min(cap, L / threshold))

It is proved at S = 1. The cap makes evidence take time: however many riders one short interval
lacks, it may be a late train, and only an empty station is believed at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from tapshift.arrays import Indices, Mask, Values
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES

DOWN, UP = -1, 1
STRAY_RIDERS = 0.5  # Who may turn up in any interval, even where nobody is expected.


@dataclass(frozen=True)
class Alternative:
    """Riders at `ratio` times the reference: proved by a log-likelihood ratio of `threshold`,
    gathered over `minutes` at least."""

    ratio: float
    threshold: float
    minutes: float


# Higher thresholds mean fewer false alarms, and later or missed true ones.
COLLAPSE = Alternative(ratio=0.25, threshold=20, minutes=0)
FALL = Alternative(ratio=0.55, threshold=12, minutes=25)
RISE = Alternative(ratio=2.0, threshold=17, minutes=25)
ALTERNATIVES = (COLLAPSE, FALL, RISE)
_FALL_IN_QUARTERS = replace(FALL, threshold=9)
SIGNS = np.array([DOWN, DOWN, UP])

# A whole network that loses a seventh of its riders is news, though one stop that does is not.
SAG = Alternative(ratio=0.8, threshold=6, minutes=25)
OF_THE_LEVEL = (COLLAPSE, SAG, RISE)

_RECOVERY_THRESHOLD = 5  # Lower ends incidents sooner, and lets more of them reopen.
_FEWEST_RIDERS_AFFECTED = 15  # Fewer are no news, however unlikely.
_PLACES_ALLOWED_FOR = 200  # More places give chance more tries, so the thresholds rise.
_STAKES = 0.75, 2  # The least and the most weight of a collapse, from quiet places to busy ones.
_NEGLIGIBLE_SHARE = 0.2  # Of an interval's evidence. An earlier sum under this dates no incident.
_HALF_LIFE_MINUTES = 180  # Shorter misses slow, slight changes; longer adds up the forecast's bias.
_HOURLY_KEENNESS = 1.5  # Finds most halvings within the hour, for a few more false alarms.

_LEAST_MINUTES = np.array([[alternative.minutes] for alternative in ALTERNATIVES])

_StoredArray = Annotated[
    NDArray[np.float64],
    GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_plain_validator_function(
            lambda lists: np.asarray(lists, np.float64),
            serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist),
        )
    ),
]


def log_likelihood_ratio(observed: Values, mean: Values, spread: Values, ratio: Values) -> Values:
    """How much better `ratio * mean` explains a count than `mean` does, whose variance is `spread`
    times itself.

    >>> counts, mean, half = np.array([0.0, 100.0]), np.array(100.0), np.array(0.5)
    >>> log_likelihood_ratio(counts, mean, np.array(1.0), half).round().tolist()
    [50.0, -19.0]
    """
    excess = np.maximum(spread - 1, 1e-4)
    shrinkage = np.log1p((ratio - 1) * excess / (1 + excess))
    support: Values = observed * np.log(ratio) - (observed + mean / excess) * shrinkage
    return support


def keenness(minutes: int) -> float:
    """A factor on the sensitivity. Hourly counts give chance far fewer tries than shorter ones,
    and make each further piece of evidence an hour's wait."""
    return _HOURLY_KEENNESS if minutes == HOUR_MINUTES else 1


def alternatives(minutes: int) -> tuple[Alternative, ...]:
    """The tests at each place. Quarter hours also give chance fewer tries than five minutes do,
    which is spent on falls: at a quiet stop, those take all of two hours to show."""
    return (COLLAPSE, _FALL_IN_QUARTERS, RISE) if 15 <= minutes < HOUR_MINUTES else ALTERNATIVES


def caps(minutes: int) -> Values:
    """The most that one interval may add to each alternative's sum."""
    most: Values = minutes / np.maximum(_LEAST_MINUTES, minutes)
    return most


@dataclass(frozen=True)
class Reading:
    """One interval at some places. `low` and `high` are the references for a fall and a rise,
    `below` and `above` their dispersions, and `tested` is what is held against them."""

    start: float  # In seconds since the epoch.
    observed: Values
    expected: Values
    tested: Values
    low: Values
    high: Values
    below: Values
    above: Values
    below_if_closed: Values | None = None  # A narrower one, for the test of a collapse.


def level_caps(minutes: int, reading: Reading) -> Values:
    """One interval at a low level may be the feed stopping, so it takes two, unless it is a day.
    A slight sag may be a shower, so the slighter it is the longer it must last: 15% takes hours."""
    depth = (1 - reading.tested / (reading.low + STRAY_RIDERS)).clip(0) / (1 - FALL.ratio)
    most = np.full(
        (len(ALTERNATIVES), 1), min(caps(minutes).min(), 1 if minutes == DAY_MINUTES else 0.6)
    )
    most[1] = np.minimum(most[1], minutes / SAG.minutes * depth**1.5)
    return most


@dataclass
class Cusum:
    """The first four arrays are by [alternative, place], and cover the run of intervals since the
    sum was last zero. The others are by place."""

    sums: _StoredArray
    since: _StoredArray
    observed: _StoredArray
    expected: _StoredArray
    recovery: _StoredArray  # Towards being back, at a place that is off.
    drift: _StoredArray  # The log of how the place has been running today, against the rest.

    @classmethod
    def none(cls, places: int) -> Self:
        sums, since, observed, expected = np.zeros((4, len(ALTERNATIVES), places))
        return cls(sums, since, observed, expected, np.zeros(places), np.zeros(places))

    def moved(self, sources: Indices) -> Self:
        """Sums for other columns, each taken from its source, or afresh if that is -1."""
        arrays = (getattr(self, part.name) for part in fields(self))
        return type(self)(*(np.where(sources >= 0, array[..., sources], 0) for array in arrays))

    def fade(self, minutes: int) -> None:
        """Forget old signs of a fall or a rise, or a small bias of the forecast would add up to
        one. Signs of a collapse stay, since a quiet stop takes long to show that it is empty."""
        self.sums[1:] *= 0.5 ** (min(minutes, HOUR_MINUTES) / _HALF_LIFE_MINUTES)

    def update(
        self,
        reading: Reading,
        tests: Sequence[Alternative],
        cap: Values,
        allowed: Mask,
        sensitivity: float,
    ) -> Mask:
        """Add an interval to each alternative that is `allowed`; return those now proved."""
        reference = np.array([reading.low, reading.low, reading.high + STRAY_RIDERS])
        narrow = reading.below if reading.below_if_closed is None else reading.below_if_closed
        spread = np.array([narrow, reading.below, reading.above])
        ratios, thresholds = _terms(tuple(tests), sensitivity, len(reading.expected))
        support = log_likelihood_ratio(reading.tested, reference, spread, ratios)
        support[0] *= _stakes(reading.expected)
        gain = np.minimum(support / thresholds, cap)
        fresh = self.sums < np.maximum(_NEGLIGIBLE_SHARE * gain, 0.01)  # It truly begins here.
        self.sums = np.maximum(self.sums + gain, 0) * allowed
        running, carried = self.sums > 0, ~fresh
        self.since = np.where(fresh, reading.start, self.since) * running
        self.observed = (self.observed * carried + reading.observed) * running
        self.expected = (self.expected * carried + reading.expected) * running
        proved: Mask = self.sums >= 1
        if proved.any():
            affected = SIGNS[:, None] * (self.observed - self.expected) * sensitivity
            proved &= affected >= _FEWEST_RIDERS_AFFECTED
        return proved

    def update_recovery(
        self, reading: Reading, columns: Indices, still_off: Values, sensitivity: float
    ) -> Values:
        """Add an interval to the case that these places are back; return each case, from 0 to 1.
        One is back once it looks more like the reference than like its `still_off` multiple."""
        down = still_off < 1
        expected = reading.expected[columns]  # A place that has reached this is back in any case.
        low, high = (
            np.minimum(reading.low[columns], expected),
            np.maximum(reading.high[columns], expected),
        )
        reference = np.where(down, low, high)
        spread = np.where(down, reading.below[columns], reading.above[columns])
        ratio = _nearer_normal(still_off, sensitivity)
        support = -log_likelihood_ratio(reading.tested[columns], reference, spread, ratio)
        self.recovery[columns] = (self.recovery[columns] + support / _RECOVERY_THRESHOLD).clip(0, 1)
        return self.recovery[columns]


@lru_cache(maxsize=64)
def _terms(
    tests: tuple[Alternative, ...], sensitivity: float, places: int
) -> tuple[Values, Values]:
    """Each test's ratio and threshold, as columns."""
    ratios, thresholds = np.array([(one.ratio, one.threshold) for one in tests]).T[..., None]
    ratios[1:] = _nearer_normal(ratios[1:], sensitivity)
    return ratios, (thresholds + np.log(max(places / _PLACES_ALLOWED_FOR, 1))) / sensitivity


def _stakes(expected: Values) -> Values:
    """Waiting for more evidence of a collapse costs most at the busiest places."""
    stakes: Values = (expected / (expected.mean() + 1)).clip(*_STAKES)
    return stakes


def _nearer_normal(ratios: Values, sensitivity: float) -> Values:
    """A keener detector looks for smaller changes, besides asking for less evidence."""
    nearer: Values = ratios ** (sensitivity**-0.5)
    return nearer
