"""Runs of days in a row at a place. They are few, so only their own cells are worked on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tapshift.arrays import Floats, Indices, Mask, Values


@dataclass(frozen=True)
class Runs:
    """Each of the `cells`, as (days, places), has the `number` of the run that it lies in.

    >>> runs = Runs.of(np.array([[True], [True], [False], [True]]))
    >>> runs.totals(np.array([[1], [2], [4], [8]])[runs.cells]).tolist()
    [3.0, 3.0, 8.0]
    """

    cells: tuple[Indices, Indices]
    number: Indices

    @classmethod
    def of(cls, inside: Mask) -> Self:
        """From a mask by day and place."""
        found = np.flatnonzero(inside.T)
        places, days = np.divmod(found, len(inside))
        return cls((days, places), np.cumsum((np.diff(found, prepend=0) != 1) | (days == 0)))

    def totals(self, weights: Values | Indices | Mask) -> Floats:
        """For each cell, the sum of its run's weights."""
        return np.bincount(self.number, weights).astype(np.float64)[self.number]
