"""Categories of rider, such as a student pass, told apart from the stops where they travel.

A closed campus station lowers the students' count, and a failing student pass lowers every stop's.
So a category is held against its usual part of the riders that each stop really took, and a stop is
excused the riders of a category that is off.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import TINY, Floats, Values
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.grid import Grid


@dataclass(frozen=True)
class Mix:
    """Who travels where. `usual` has a row of past riders for each of the `categories`, and
    `expected` is by [interval, category]."""

    categories: tuple[str, ...]
    usual: Grid
    expected: Values

    @classmethod
    def of(
        cls, hierarchy: Hierarchy, today: Grid, categories: tuple[str, ...], expected: Values
    ) -> Self:
        """At the places of `today`."""
        links = hierarchy.links.filter(pl.col("place").is_in(categories))
        parts = links["part"].unique().sort()
        riders = np.zeros((len(categories), len(parts)), np.float32)
        rows = links["place"].cast(pl.Enum(categories)).to_physical().to_numpy()
        riders[rows, links["part"].cast(pl.Enum(parts)).to_physical().to_numpy()] = links["riders"]
        riders /= riders.sum(axis=1, keepdims=True) + TINY
        at_parts = replace(today, stops=tuple(parts), values=riders)
        return cls(categories, hierarchy.summed(at_parts, today.stops), expected)

    def borne_out(self, row: int, places: tuple[str, ...], counts: Values, usual: Values) -> Floats:
        """For each category, the multiple of its riders that the `counts` at these places imply."""
        shares = self._shares(row, places)
        counts = np.where(np.isnan(counts), usual, counts)
        return np.asarray((shares @ counts + 1) / (shares @ usual + 1))

    def excused(
        self, row: int, places: tuple[str, ...], counted: Values, levels: Mapping[str, float]
    ) -> Floats:
        """The multiple of their riders that one group's places take while some categories are at
        these `levels`. A pass may fail on one mode alone, so each is excused the whole loss."""
        change = np.array([levels.get(category, 1) - 1 for category in self.categories])
        in_group = self.usual.at(places) @ counted
        change = np.where(change < 0, np.maximum(change / (in_group + TINY), -1), change)
        return np.asarray(1 + change @ self._shares(row, places))

    def _shares(self, row: int, places: tuple[str, ...]) -> Floats:
        riders = self.usual.at(places) * self.expected[row][:, None]
        return np.asarray(riders / (riders.sum(axis=0) + TINY))
