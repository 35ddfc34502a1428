"""Where riders went. An effect, an incident and a report all tell it by this rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Diversion:
    """A change in riders at some places, and at the neighbours that moved the other way.

    >>> closure = Diversion.of(-1000, {"a": 200, "b": 500, "c": -50})
    >>> closure.elsewhere, closure.riders, closure.net
    ({'b': 500, 'a': 200}, 700, -300)
    >>> crowd = Diversion.of(-100, {"a": 900})
    >>> crowd.accounts_for_all, crowd.riders, crowd.net
    (False, 100, 0)
    """

    effect: float
    elsewhere: Mapping[str, float]  # The largest first.

    @classmethod
    def of(cls, effect: float, neighbours: Mapping[str, float]) -> Self:
        """From observed less expected riders, at the places and at each neighbour that moved."""
        opposed = [(place, moved) for place, moved in neighbours.items() if moved * effect < 0]
        return cls(effect, dict(sorted(opposed, key=lambda pair: -abs(pair[1]))))

    @property
    def moved(self) -> float:
        return abs(sum(self.elsewhere.values()))

    @property
    def accounts_for_all(self) -> bool:
        """Otherwise the neighbours moved by more than the places did, for a cause of their own."""
        return self.moved <= abs(self.effect)

    @property
    def riders(self) -> float:
        """Those who only changed places."""
        return min(self.moved, abs(self.effect))

    @property
    def net(self) -> float:
        """The change for the network."""
        return self.effect + (self.riders if self.effect < 0 else -self.riders)
