"""The words for where demand is counted, and which way it goes."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple, Self, cast, get_args

import polars as pl

PlaceKind = Literal["stop", "route", "line", "zone", "mode"]
# Riders without a stop are `unlocated` on their route, whose id is empty if they have none.
# A column of the stops file is a kind too, marked by an @: see `kind_of`.
SeriesKind = Literal[PlaceKind, "category", "unlocated", "network"]
Measure = Literal["entries", "exits", "both"]
Direction = Literal["up", "down"]

# Shown in place of the stop, or of the route, line, zone or mode, of taps that have none.
UNLOCATED = "unlocated"
UNASSIGNED = "unassigned"

# Every rider is in exactly one place of these kinds. All other places are sums of them.
PARTS: tuple[SeriesKind, ...] = ("stop", "unlocated")

BUILT_IN_KINDS = (*get_args(PlaceKind), "category")

_OTHER_KINDS = "|".join(("@[^:]+", *(kind for kind in get_args(SeriesKind) if kind != "stop")))
_LOOKS_PREFIXED = f"^(stop:)*({_OTHER_KINDS}):"


class Place(NamedTuple):
    """Somewhere that riders are counted. Its text names it among places of every kind.

    >>> str(Place("route", "12E")), str(Place("stop", "A1")), str(Place("stop", "line:1"))
    ('route:12E', 'A1', 'stop:line:1')
    >>> Place.parse("stop:line:1"), Place.parse("stop:7")
    (Place(kind='stop', id='line:1'), Place(kind='stop', id='stop:7'))
    """

    kind: SeriesKind
    id: str

    @classmethod
    @lru_cache(maxsize=1 << 15)  # The same places are read again and again.
    def parse(cls, text: str) -> Self:
        if not re.match(_LOOKS_PREFIXED, text):
            return cls("stop", text)
        kind, _, name = text.partition(":")
        return cls(cast(SeriesKind, kind), name)

    def name(self, stop_names: Mapping[str, str]) -> str:
        """
        >>> Place("route", "12E").name({}), Place("stop", "A1").name({"A1": "Rossio"})
        ('Route 12E', 'Rossio')
        """
        if self.kind == "stop":
            return stop_names.get(self.id, self.id)
        return f"{self.kind.lstrip('@').replace('_', ' ').capitalize()} {self.id}"

    def __str__(self) -> str:
        bare = self.kind == "stop" and not re.match(_LOOKS_PREFIXED, self.id)
        return self.id if bare else f"{self.kind}:{self.id}"


NETWORK = str(Place("network", ""))


def attribute_name(heading: str) -> str:
    """
    >>> attribute_name(" Income band (2021)")
    'income_band_2021'
    """
    return re.sub(r"[\s!-/:-@\[-`{-~]+", "_", heading.casefold()).strip("_")


def kind_of(by: str) -> SeriesKind:
    """The kind of place that a user means by a word.

    >>> kind_of("line"), Place.parse(str(Place(kind_of("district"), "Sé")))
    ('line', Place(kind='@district', id='Sé'))
    """
    return cast(SeriesKind, by if by in (*BUILT_IN_KINDS, "network") else f"@{by}")


def place_texts(kind: SeriesKind, ids: pl.Expr) -> pl.Expr:
    """The text of the `Place` of each id."""
    prefixed = pl.lit(f"{kind}:") + ids
    if kind != "stop":
        return prefixed
    return pl.when(ids.str.contains(_LOOKS_PREFIXED)).then(prefixed).otherwise(ids)


def riders_of(measure: Measure) -> pl.Expr:
    """From the columns `entries` and `exits`."""
    return pl.col("entries") + pl.col("exits") if measure == "both" else pl.col(measure)
