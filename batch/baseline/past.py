"""All that the baseline is learned from, and what it expects of every place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from tapshift.arrays import Mask
from tapshift.batch.baseline.exclusions import Exclusions
from tapshift.batch.baseline.expected import ForecastInput, expected_riders
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.grid import Grid


@dataclass(frozen=True)
class Expectation:
    """Mean riders at the `parts`. `sharers` serve only to split the stops that they share."""

    parts: Grid
    sharers: Grid | None
    learned: Mask  # For each part.

    def at(self, places: Sequence[str], hierarchy: Hierarchy) -> Grid:
        return hierarchy.summed(self.parts, places, self.sharers)

    def is_learned(self, places: Sequence[str], hierarchy: Hierarchy) -> Mask:
        """A route or a line is, once any of its parts is."""
        marks = replace(self.parts, values=self.learned[None].astype(np.float32))
        learned: Mask = hierarchy.summed(marks, places).values[0] > 0
        return learned


@dataclass(frozen=True)
class Past:
    """Counts at the `parts`, and at the routes or modes that share stops."""

    parts: Grid
    sharers: Grid | None
    exclusions: Exclusions

    def expect(self, start: datetime, end: datetime) -> Expectation:
        normal, hidden = self.exclusions.normal_past(self.parts)
        given = ForecastInput.of(normal, start, end, hidden)
        return Expectation(given.expected(), self.expected_sharers(start, end), given.learned())

    def expected_sharers(self, start: datetime, end: datetime) -> Grid | None:
        if self.sharers is None:
            return None
        normal, hidden = self.exclusions.normal_past(self.sharers)
        return expected_riders(normal, start, end, exclude=hidden)
