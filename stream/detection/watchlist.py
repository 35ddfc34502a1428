"""Which places are watched, and in which group. A route or line stands in for its quiet stops."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.places import UNASSIGNED, UNLOCATED, Place, SeriesKind, place_texts
from tapshift.stops import Stops
from tapshift.stream.detection.geography import Geography

# With fewer riders a day than these, a stop takes too long to show that it has closed.
_QUIET_IN_DAILY_COUNTS, _QUIET = 30, 300
_QUIET_SHARE = 1 / 3  # Of a route's riders. Lower would mostly repeat what its busy stops show.
_LEAST_SHARE_OF_A_MODE = 0.1  # So that a few mislabelled taps put no stop in a group of its own.
_MOST_CATEGORIES = 50  # Each costs a number for every stop, and the rest hold few riders.


@dataclass(frozen=True)
class Watchlist:
    """The places of each group, by its modes. Those that are `counted` hold every rider once."""

    groups: dict[tuple[str, ...], tuple[str, ...]]
    counted: frozenset[str]
    geography: Geography
    categories: tuple[str, ...] = ()

    @classmethod
    def of(cls, hierarchy: Hierarchy, stops: Stops, days: int, *, daily: bool) -> Self:
        """The hierarchy's riders are those of so many `days`."""
        riders, place, part = pl.col("riders"), pl.col("place"), pl.col("part")
        links = hierarchy.links.filter(riders >= 1)
        parts = links.filter(kind="network").select("part", "riders", place=part)
        unlocated = part.is_in(list(hierarchy.shares_in(UNLOCATED)))
        busy = parts.filter(
            ~unlocated, riders >= days * (_QUIET_IN_DAILY_COUNTS if daily else _QUIET)
        )

        named = place.str.splitn(":", 2).struct[1] != UNASSIGNED
        routes, lines = (links.filter(named, kind=kind) for kind in ("route", "line"))
        # A line matters only where its taps name no route.
        routeless = lines.filter(~part.is_in(routes["part"].implode()).any().over("place"))
        quiet = (riders * ~part.is_in(busy["part"].implode())).sum() / riders.sum()
        watched = pl.concat([routes, routeless]).filter(quiet.over("place") >= _QUIET_SHARE)
        # A route that has no stops at all is the one part that it is made of.
        stopless = watched.filter(unlocated.all().over("place"))
        parts = parts.join(stopless, "part", "anti")

        located = watched.join(stopless, "place", "anti")
        members = pl.concat([routes, lines, located.with_columns(part=place)])
        positions = stops.frame.select(
            place_texts("stop", pl.col("stop")).alias("part"), "lat", "lon"
        )
        positions = positions.drop_nulls().join(parts, "part", "semi").sort("part")
        shares = watched.group_by("place").agg("part", riders / riders.sum())
        geography = Geography(
            {stop: (lat, lon) for stop, lat, lon in positions.iter_rows()},
            {one: frozenset(of) for one, of in members.group_by("part").agg("place").iter_rows()},
            {route: dict(zip(*lists, strict=True)) for route, *lists in shares.iter_rows()},
        )
        everywhere = pl.concat([parts, watched.select(parts.columns)])
        groups = _groups(everywhere, links.filter(kind="mode"))
        return cls(
            groups, frozenset([*parts["place"], *stopless["place"]]), geography, _categories(links)
        )

    @property
    def places(self) -> tuple[str, ...]:
        return (*(place for group in self.groups.values() for place in group), *self.categories)

    @property
    def kinds(self) -> tuple[SeriesKind, ...]:
        return tuple(sorted({Place.parse(place).kind for place in self.places}))


def _categories(links: pl.DataFrame) -> tuple[str, ...]:
    sums = links.filter(kind="category").group_by("place").agg(pl.sum("riders"))
    busiest = sums.sort("riders", "place", descending=True)["place"].head(_MOST_CATEGORIES)
    return tuple(busiest.sort()) if len(busiest) > 1 else ()


def _groups(places: pl.DataFrame, modes: pl.DataFrame) -> dict[tuple[str, ...], tuple[str, ...]]:
    riders, mode = pl.col("riders"), pl.col("place").str.strip_prefix("mode:")
    by_mode = places.join(modes.select("part", "share", mode=mode), "part")
    by_mode = by_mode.group_by("place", "mode").agg((riders * pl.col("share")).sum())
    named = pl.col("mode") != UNASSIGNED
    matters = named & (riders >= _LEAST_SHARE_OF_A_MODE * riders.filter(named).sum())
    served = by_mode.group_by("place").agg(pl.col("mode").filter(matters).sort()).sort("place")
    groups: dict[tuple[str, ...], list[str]] = {}
    for place, of_place in served.iter_rows():
        groups.setdefault(tuple(of_place) or (UNASSIGNED,), []).append(place)
    # Single modes come first, since their silence blinds the groups that mix them.
    return {key: tuple(groups[key]) for key in sorted(groups, key=lambda key: (len(key), key))}
