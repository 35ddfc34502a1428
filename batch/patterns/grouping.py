"""Growing a set of places around a mover, so that a few orders explain many swaps."""

from dataclasses import dataclass

import numpy as np

from tapshift.batch.patterns.daysets import DaySets, size
from tapshift.batch.patterns.relations import Places, Relations
from tapshift.batch.patterns.split import Split

LARGEST_SET = 6


@dataclass(frozen=True)
class Grouping:
    relations: Relations  # Strict ones: an order holds where demand rises at all.
    split: Split

    def grow(self, mover: int, partners: Places) -> list[int]:
        """The mover, and in turn each partner with which the set keeps one order in each period."""
        members, (first, second) = [mover], self.split.needed
        baseline = self.split.baseline
        # For each partner, the days on which the set would be in order with that partner in it.
        days = ~np.zeros((len(baseline), len(partners)), np.uint32)
        while len(members) < LARGEST_SET:
            days &= self._days_in_usual_order(members[-1], partners)
            fits = np.flatnonzero(
                (size(days & baseline) >= first) & (size(days & ~baseline) >= second)
            )
            if not fits.size:
                break
            members.append(int(partners[fits[0]]))
            partners, days = partners[fits[1:]], days[:, fits[1:]] & days[:, fits[:1]]
        return members

    def orders(self, members: list[int]) -> list[tuple[list[int], int, int]]:
        """The set's order in each period, with the baseline and current days on which it holds."""
        places, baseline = np.array(members), self.split.baseline
        lower, upper = np.repeat(places, len(places)), np.tile(places, len(places))
        below = self.relations.below(lower, upper).reshape(-1, len(places), len(places))
        orders = []
        for period, needed in zip((baseline, ~baseline), self.split.needed, strict=True):
            order = np.argsort((size(below & period[:, None]) >= needed).sum(axis=0))
            holds = np.bitwise_and.reduce(below[:, order[:-1], order[1:]], axis=1, keepdims=True)
            supports = size(holds & baseline).item(), size(holds & ~baseline).item()
            orders.append((places[order].tolist(), *supports))
        return orders

    def _days_in_usual_order(self, place: int, others: Places) -> DaySets:
        """The days on which each pair stands as it mostly does in that day's period."""
        same = np.full(len(others), place)
        below, above = self.relations.below(same, others), self.relations.below(others, same)
        first, second = (
            np.where(size(below & period) > size(above & period), below, above) & period
            for period in (self.split.baseline, ~self.split.baseline)
        )
        return np.asarray(first | second)
