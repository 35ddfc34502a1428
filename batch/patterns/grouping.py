"""Growing a set of places around a mover, so that a few orders explain many swaps."""

from functools import reduce
from itertools import pairwise
from operator import and_

from tapshift.batch.patterns.split import Split

LARGEST_SET = 6


class Group:
    """Place 0, and in turn each other with which the set keeps one order in each period.

    `below[a][b]` has a bit for each day on which a is below b.

    >>> below = [[0, 0b0011, 0b0101], [0b1100, 0, 0b0101], [0b1010, 0b1010, 0]]
    >>> Group(below, Split(2, 2, min_support=1)).orders()
    [([0, 1], 2, 0), ([1, 0], 0, 2)]
    """

    def __init__(self, below: list[list[int]], split: Split) -> None:
        self._below = below
        baseline = (1 << split.baseline_days) - 1
        self._periods = baseline, ((1 << split.current_days) - 1) << split.baseline_days
        self.members = [0]
        in_order = list(self._periods)
        for place in range(1, len(below)):
            left = [self._still_in_order(place, days) for days in in_order]
            if all(
                days.bit_count() >= least for days, least in zip(left, split.needed, strict=True)
            ):
                self.members.append(place)
                in_order = left
            if len(self.members) == LARGEST_SET:
                break
        self._in_order = in_order

    def orders(self) -> list[tuple[list[int], int, int]]:
        """The set's order in each period, with the baseline and current days on which it holds."""
        orders = []
        for days in self._in_order:
            lower = {
                b: sum(bool(self._below[a][b] & days) for a in self.members) for b in self.members
            }
            order = sorted(lower, key=lower.__getitem__)
            holds = reduce(and_, (self._below[a][b] for a, b in pairwise(order)))
            before, after = ((holds & period).bit_count() for period in self._periods)
            orders.append((order, before, after))
        return orders

    def _still_in_order(self, place: int, days: int) -> int:
        """Those of the days on which the place stands to every member as it mostly does."""
        for member in self.members:
            under, over = days & self._below[place][member], days & self._below[member][place]
            days = max(under, over, key=int.bit_count)
        return days
