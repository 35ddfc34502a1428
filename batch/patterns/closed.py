"""Every closed frequent order of places in one period.

An order holds on the AND of its links' day sets. It is *closed* if no place can be put into it,
at either end or within a link, on all those days. Adding a link only takes days away, so once a
link can be split it always can, and the walk turns back there. What remains are the paths through
the transitive reduction of "a < b on all those days".

>>> riders = np.array([[1.0, 2, 3], [1.0, 3, 2]])
>>> sorted(closed_orders(riders, min_days=2))
[((0, 1), 3), ((0, 2), 3)]
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from tapshift.arrays import Floats
from tapshift.batch.patterns.relations import Relations
from tapshift.errors import LimitError

MOST_PLACES = 200
MOST_ORDERS = 250_000
_MOST_STEPS = 3_000_000
_CHECKS_A_STEP = 10  # About as many checks of a day set take as long as one step of the walk.
_HOW_TO_NARROW = (
    "narrow it with `--only`, `--mode`, `--by line` or `--by zone`, raise `--min-support`, "
    "or leave out `--exhaustive`"
)

Order = tuple[int, ...]
# The next place, the days left, the link's own bit, and the links that can be split on those days.
_Step = tuple[int, int, int, int]


def closed_orders(values: Floats, min_days: int) -> list[tuple[Order, int]]:
    """Each closed order of two or more columns, with the bits of the days on which it holds."""
    if values.shape[1] > MOST_PLACES:
        raise LimitError(
            f"the exhaustive search takes at most {MOST_PLACES} places, not {values.shape[1]:,}: "
            + _HOW_TO_NARROW
        )
    return list(_Walk(values, min_days).orders())


class _Walk:
    """Paths from a start below every place to an end above every place, so that adding a place
    at either end of an order is one more case of splitting a link."""

    def __init__(self, values: Floats, min_days: int) -> None:
        days, places = values.shape
        self._min_days, self._every_day = min_days, (1 << days) - 1
        self._start, self._end = places, places + 1
        self._links: defaultdict[int, list[tuple[int, int, int]]] = defaultdict(list)
        self._split_on: defaultdict[int, int] = defaultdict(int)  # Days -> links split on them.
        self._splittable: dict[int, int] = {}
        self._steps_left = _MOST_STEPS
        below = [
            [*row, 0, self._every_day] for row in Relations.strict(values).among(np.arange(places))
        ]
        self._link([*below, [self._every_day] * places + [0, 0]])

    def _link(self, below: list[list[int]]) -> None:
        """Keep the frequent links, but for those that some place splits on all their days."""
        bit = 1
        for lower, row in enumerate(below):
            frequent = [place for place, days in enumerate(row) if self._is_frequent(days)]
            inner = [place for place in frequent if place != self._end]
            for upper in frequent:
                splits = {row[middle] & below[middle][upper] for middle in inner}
                if row[upper] not in splits:
                    self._links[lower].append((upper, row[upper], bit))
                    for days in filter(self._is_frequent, splits):
                        self._split_on[days] |= bit
                    bit <<= 1

    def _is_frequent(self, days: int) -> bool:
        return days.bit_count() >= self._min_days

    def orders(self) -> Iterator[tuple[Order, int]]:
        known: dict[tuple[int, int], list[_Step]] = {}
        paths: list[tuple[Order, int, int]] = [((self._start,), self._every_day, 0)]
        found = 0
        while paths:
            path, days, links = paths.pop()
            if (steps := known.get((path[-1], days))) is None:
                steps = known[path[-1], days] = self._steps_from(path[-1], days)
            for place, left, link, splittable in steps:
                if links & splittable:
                    continue
                if place != self._end:
                    paths.append(((*path, place), left, links | link))
                elif len(path) > 2:
                    found += 1
                    yield path[1:], left
            self._steps_left -= 1
            if found > MOST_ORDERS or self._steps_left < 0:
                raise LimitError(
                    f"these {self._start} places have too many orders for the exhaustive search, "
                    f"which stops at {MOST_ORDERS:,} in a period: {_HOW_TO_NARROW}"
                )

    def _steps_from(self, place: int, days: int) -> list[_Step]:
        steps = []
        self._steps_left -= len(self._links[place])
        for upper, link_days, link in self._links[place]:
            left = days & link_days
            if self._is_frequent(left) and not link & (splittable := self._splittable_on(left)):
                steps.append((upper, left, link, splittable))
        return steps

    def _splittable_on(self, days: int) -> int:
        if days not in self._splittable:
            links = 0
            for split_days, split_links in self._split_on.items():
                if split_days & days == days:
                    links |= split_links
            self._splittable[days] = links
            self._steps_left -= len(self._split_on) // _CHECKS_A_STEP
        return self._splittable[days]
