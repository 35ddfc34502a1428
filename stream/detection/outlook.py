"""What a day should look like, and how far from that it may stray by chance."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tapshift.places import PlaceKind
from tapshift.stream.detection.geography import Geography

Values = NDArray[np.floating]
Flags = NDArray[np.bool_]
Columns = NDArray[np.intp]


@dataclass(frozen=True)
class Norm:
    """Expected riders by interval and place, with their dispersion (variance over mean) on the
    low and on the high side."""

    expected: Values
    below: Values
    above: Values


@dataclass(frozen=True)
class Lane:
    """The places that the same modes serve. Their taps arrive together and are judged together.

    `counted` marks the places that add up to the lane's riders: a route whose riders are already
    counted at stops is watched, but not counted. `whole` is their sum, in one column, and
    `working_day` is what that sum is on an ordinary weekday.
    """

    modes: tuple[str, ...]
    places: tuple[str, ...]
    counted: Flags
    learned: Flags
    each: Norm
    whole: Norm
    working_day: Values

    @property
    def name(self) -> str:
        return "+".join(self.modes)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {place: column for column, place in enumerate(self.places)}


@dataclass(frozen=True)
class Outlook:
    """One service day. Interval `row` runs from `edges[row]` to `edges[row + 1]`."""

    day: date
    minutes: int
    edges: tuple[datetime, ...]
    lanes: tuple[Lane, ...]
    geography: Geography
    pools: tuple[PlaceKind, ...] = ()  # The kinds of place, besides stops, in its lanes.
    holiday: Literal["familiar", "unfamiliar"] | None = None  # By how many have been seen.
    coverage: float = 1  # The share of the network's riders that its lanes count.
