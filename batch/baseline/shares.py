"""Each stop's share of the network's riders, slot by slot.

One share for the whole week is refined by ever more specific evidence: all days, then the days
like the one in question, then its weekday. Each step is a credibility estimate, so a busy stop
follows its own counts, while a quiet or new one stays close to the network's shape. Days are alike
if the network's curves are, which also sorts out holidays, kept or ignored.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tapshift.arrays import TINY, Floats, Ordinals, Singles
from tapshift.batch.baseline.credibility import credible, over_days, whole_day, with_neighbours
from tapshift.batch.baseline.curves import distance
from tapshift.batch.baseline.network import NetworkModel
from tapshift.batch.baseline.table import DayTable, weekdays_of

LATEST_DAYS = 8

_NEAR = 0.06  # Days whose curves are this far apart count a quarter.
_OWN_SAY = 0.06  # A day's weight in judging its own counts, which decides if it has no like.
_OUTLIER = 3.0  # Standard deviations, past which a count's weight falls with their square.
_ALL_DAYS_HALF_LIFE, _LIKE_DAYS_HALF_LIFE, _WEEKDAY_HALF_LIFE = 21.0, 7.0, 28.0
_OTHER_WEEKDAY = 0.2  # What one weekday's record says about another's.
_MOST_STRENGTH = 3
_SUBTLE = 1.25  # Only so much of a weekday's effect can have been held back by the prior.


def ordinary_variance(expected: Singles) -> Singles:
    """A little more than Poisson's, plus a tenth of the count as standard deviation."""
    return expected * (1.5 + 0.01 * expected)


@dataclass(frozen=True)
class DayWeights:
    """How much each past day says about each day in question: the latest, then those to come."""

    days: Ordinals
    network: Singles  # Riders by day in question and slot: as seen, or as forecast.
    likeness: Floats  # Days in question by past days. No day is like itself.
    normality: Floats  # For each past day.
    peers: Floats  # Past days by past days, for telling outliers.

    @classmethod
    def of(cls, table: DayTable, model: NetworkModel, ahead: Ordinals) -> Self:
        past, first = model.week.curves, max(len(table.days) - LATEST_DAYS, 0)
        curves = np.vstack([past, *(model.usual(day) for day in ahead.tolist())])
        likeness = 1 / (1 + (distance(curves[:, None], past) / _NEAR) ** 2) ** 2
        np.fill_diagonal(likeness, 0)
        # When the level changes by much, so does who travels.
        same_regime = np.exp(-3 * abs(np.log(model.week.trend)))
        normality = (model.week.normality**0.25 + 1e-3) * same_regime + TINY
        closeness = 0.5 ** (abs(table.days[:, None] - table.days) / _ALL_DAYS_HALF_LIFE)
        peers = (likeness[: len(past)] + _OWN_SAY * np.eye(len(past))) * normality * closeness
        network = np.vstack([table.network[first:], *map(model.forecast, ahead.tolist())])
        return cls(
            np.append(table.days[first:], ahead),
            np.nan_to_num(network).astype(np.float32),
            likeness[first:],
            normality,
            peers,
        )


@dataclass(frozen=True)
class Estimates:
    """Riders by day in question, slot and stop, after each step."""

    from_all_days: Singles
    from_like_days: Singles
    from_weekday: Singles


def estimate(table: DayTable, weights: DayWeights, levels: Singles) -> Estimates:
    """At each stop's usual level, given its `levels` on past days."""
    riders, exposure = _evidence(table, weights, levels)
    network, age = weights.network[..., None], table.days[-1] - table.days

    def sums(relevance: Floats, half_life: float) -> tuple[Singles, Singles]:
        by_day = relevance * weights.normality * 0.5 ** (age / half_life)
        return over_days(by_day, riders), over_days(by_day, exposure)

    broad = _broad_share(*sums(np.ones((1, len(age))), _ALL_DAYS_HALF_LIFE))

    # Lifted part of the way, so that a day with no close like still learns from the closest.
    alike = weights.likeness / np.sqrt(weights.likeness.max(axis=1, keepdims=True) + TINY)
    seen, exposed = sums(alike, _LIKE_DAYS_HALF_LIFE)
    share = broad * credible(whole_day(seen), whole_day(exposed * broad), 8)
    around = with_neighbours(seen, 0.4), with_neighbours(exposed * share, 0.4)
    share *= credible(*around, 0.1 * network * share + 16)
    share *= credible(seen, exposed * share, 0.4 * network * share + 30)
    like_days = network * share

    same_weekday = weekdays_of(weights.days)[:, None] == weekdays_of(table.days)
    seen, exposed = sums(same_weekday * np.sqrt(weights.likeness), _WEEKDAY_HALF_LIFE)
    expected = exposed * share
    size = credible(whole_day(seen), whole_day(expected), whole_day(like_days) + 100)
    effect = size * credible(seen, expected * size, 5 * like_days + 30)
    if table.riders.shape[1] > 1:  # Daily counts are too few to tell.
        strength = _weekday_strength(table, weights, like_days, effect, levels)[:, None, None]
        effect *= effect.clip(1 / _SUBTLE, _SUBTLE) ** (strength - 1)
    return Estimates(network * broad, like_days, like_days * effect)


def _weekday_strength(
    table: DayTable, weights: DayWeights, base: Singles, effect: Singles, levels: Singles
) -> Singles:
    """The power of each day's weekday effect that the latest days bear out, by ridge regression.

    Fridays differ much in some cities and Wednesdays hardly anywhere. A day's effect never comes
    from its own counts, so these are honest trials.
    """
    past = min(LATEST_DAYS, len(table.days))
    deviation = np.sqrt(ordinary_variance(base[:past]) + 1)
    settled = table.in_use & (levels == 1)
    importance = deviation * (table.seen[-past:] & settled[-past:, None])
    happened = ((table.riders[-past:] - base[:past]) / deviation).clip(-3, 3)
    claimed = (base[:past] * (effect[:past] - 1) / deviation).clip(-3, 3)
    weekdays = weekdays_of(weights.days)
    bearing = np.where(weekdays[:, None] == weekdays[:past], 1, _OTHER_WEEKDAY)
    bearing = (bearing * weights.normality[-past:] ** 4).astype(np.float32)
    borne_out, squares = (
        bearing @ (importance * claimed * other).sum(axis=(1, 2)) for other in (happened, claimed)
    )
    return credible(borne_out, squares, 0.05 * importance.sum() / past + 1).clip(0, _MOST_STRENGTH)


def _evidence(table: DayTable, weights: DayWeights, levels: Singles) -> tuple[Singles, Singles]:
    """Each stop's riders and the network's at the same moments, with outliers weighted down."""
    network = np.nan_to_num(table.network)[..., None] * levels[:, None]
    usable = table.seen & table.in_use[:, None] & np.isfinite(table.network)[..., None]
    riders, exposure = table.riders * usable, network * usable
    usual = network * over_days(weights.peers, riders) / (over_days(weights.peers, exposure) + TINY)
    trust = np.minimum(_trust(riders, usual), _trust(whole_day(riders), whole_day(usual)))
    return riders * trust, exposure * trust


def _trust(riders: Singles, usual: Singles) -> Singles:
    # Anscombe's transform gives Poisson counts of any size a variance of one.
    surprise = 4 * np.square(np.sqrt(riders + 0.375) - np.sqrt(usual + 0.375))
    allowed = _OUTLIER**2 * ordinary_variance(usual + 1) / (usual + 1)
    trust: Singles = allowed / np.maximum(surprise, allowed)
    return trust


def _broad_share(seen: Singles, exposed: Singles) -> Singles:
    share = whole_day(seen) / (whole_day(exposed) + TINY)
    around = with_neighbours(seen, 0.7), with_neighbours(exposed * share, 0.7)
    share = share * credible(*around, 20)
    broad: Singles = share * credible(seen, exposed * share, 20)
    return broad
