"""Which places lie close together, and which share a line."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

_METRES_A_DEGREE = 111_200
# A longer reach joins more of one disruption, and more that are separate.
_A_WALK_METRES, _FURTHEST_NEIGHBOUR_METRES, _SPACINGS_IN_REACH = 800, 5000, 3.5


@dataclass(frozen=True)
class Geography:
    """Latitude and longitude, and lines or routes, for the places that have them. `shares` has,
    for each line or route, the share of its riders who board at each place.

    >>> town = Geography({"a": (38.700, -9.1), "b": (38.704, -9.1), "far": (38.9, -9.1)})
    >>> sorted(town.neighbours("a"))
    ['a', 'b']
    """

    positions: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    lines: Mapping[str, frozenset[str]] = field(default_factory=dict)
    shares: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def knows(self, place: str) -> bool:
        return place in self.positions or bool(self.lines.get(place))

    def lines_of(self, place: str) -> frozenset[str]:
        return self.lines.get(place, frozenset())

    def neighbours(self, place: str) -> frozenset[str]:
        """The place itself, and those within a walk or, where stops lie far apart, a few stops."""
        if place not in self.positions:
            return frozenset([place])
        if place not in self._neighbours:
            self._neighbours[place] = self._search(*self.positions[place])
        return self._neighbours[place]

    def _search(self, latitude: float, longitude: float) -> frozenset[str]:
        north, east = (self._points - (latitude, longitude)).T
        metres = np.hypot(north, east * np.cos(np.radians(latitude))) * _METRES_A_DEGREE
        spacing = np.sort(np.partition(metres, min(2, len(metres) - 1))[:3])[1:]
        reach = _SPACINGS_IN_REACH * np.median(spacing) if len(spacing) else 0
        reach = np.clip(reach, _A_WALK_METRES, _FURTHEST_NEIGHBOUR_METRES)
        return frozenset(self._places[index] for index in np.flatnonzero(metres <= reach))

    @cached_property
    def _neighbours(self) -> dict[str, frozenset[str]]:
        return {}

    @cached_property
    def _places(self) -> list[str]:
        return list(self.positions)

    @cached_property
    def _points(self) -> NDArray[np.float64]:
        return np.array(list(self.positions.values()))
