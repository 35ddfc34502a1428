"""The riders that events add to a place, as equally likely draws from what earlier ones added.

A crowd is no scaled copy of an ordinary day: it comes or it does not, and leaves in one hour or the
next. Draws keep that, and add up over places and hours into totals with ranges of their own. This
is an analog ensemble (Delle Monache and others, 2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Singles
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.grid import Grid, first_rows
from tapshift.places import Place
from tapshift.plans import Plan

DRAWS = 100  # Enough for a 5% tail. More would cost memory at every venue.

# A course that has so far missed by this share of the largest crowd counts a quarter.
_ALIKE = 0.05


@dataclass(frozen=True)
class Crowds:
    """`draws` run over draw, interval and venue."""

    venues: tuple[str, ...]
    draws: Singles

    def __add__(self, other: Self) -> Self:
        venues = tuple(dict.fromkeys(self.venues + other.venues))
        draws = np.zeros((*self.draws.shape[:2], len(venues)), np.float32)
        for part in (self, other):
            draws[..., [venues.index(venue) for venue in part.venues]] += part.draws
        return type(self)(venues, draws)

    def added_to(self, means: Grid) -> Grid:
        if not self.venues:
            return means
        extra = replace(means, stops=self.venues, values=self.draws.mean(axis=0))
        return replace(means, values=(means.values + extra.at(means.stops)).clip(0))

    def by_day(self, intervals: pl.DataFrame) -> Self:
        firsts = first_rows(intervals["day"])
        return type(self)(self.venues, np.add.reduceat(self.draws, firsts, axis=1))

    def summed(self, places: Sequence[str], hierarchy: Hierarchy, events: Sequence[Plan]) -> Self:
        """At those of some places, of any kind, that are a venue or have one in them. Where the
        `events` at a venue are all on certain routes, its other routes get none of the crowd."""
        shares = {place: dict(hierarchy.shares_in(place) or {place: 1}) for place in places}
        for venue in self.venues:
            own = [event for event in events if venue in event.places]
            if own and all(event.lines for event in own):
                _keep_to(shares, venue, {str(Place("route", x)) for one in own for x in one.lines})
        kept = tuple(one for one in places if not shares[one].keys().isdisjoint(self.venues))
        matrix = [[shares[place].get(venue, 0) for place in kept] for venue in self.venues]
        weights = np.array(matrix, np.float32).reshape(len(self.venues), len(kept))
        return type(self)(kept, self.draws @ weights)


def _keep_to(shares: dict[str, dict[str, float]], venue: str, routes: set[str]) -> None:
    total = sum(shares[route].get(venue, 0) for route in routes & shares.keys())
    for place, own in shares.items():
        if total and venue in own:
            own[venue] *= (place in routes) / total


def draw(courses: Floats, weights: Floats, so_far: Floats, seed: int) -> Floats:
    """`DRAWS` of the rows of `courses`, by their weights and by how well their first intervals
    agree with the crowd seen `so_far`. Each `seed` shuffles them in its own way.

    >>> early, late = [900.0, 100], [100.0, 900]
    >>> draw(np.array([early, late]), np.ones(2), np.array([100.0]), 0).mean(axis=0).tolist()
    [100.0, 900.0]
    """
    size = abs(courses).sum(axis=1).max() + 1
    missed = np.nansum(abs(courses[:, : len(so_far)] - so_far), axis=1) / size
    shares = np.cumsum(weights / (1 + (missed / _ALIKE) ** 2) ** 2)
    chosen = np.searchsorted(shares, (np.arange(DRAWS) + 0.5) / DRAWS * shares[-1])
    drawn: Floats = courses[np.random.default_rng(seed).permutation(chosen)]
    return drawn
