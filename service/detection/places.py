"""Which places are watched, and in which lane. A route or line stands in for its quiet stops."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from tapshift.places import UNASSIGNED, PlaceKind
from tapshift.stops import Stops
from tapshift.stream.detection.geography import Geography

POOLS: tuple[PlaceKind, ...] = ("route", "line")

_QUIET_RIDERS_AN_INTERVAL = 30
_QUIET_RIDERS_A_DAY = 300
_QUIET_SHARE_OF_POOL = 1 / 3
_LEAST_SHARE_OF_A_MODE = 0.1


def pool_prefix(kind: PlaceKind) -> str:
    """What sets a route's or a line's name apart from a stop's."""
    return f"{kind}:"


def is_pool(place: str) -> bool:
    return place.startswith(tuple(map(pool_prefix, POOLS)))


def name_of(place: str, stops: Stops) -> str:
    """
    >>> name_of("route:12E", Stops())
    'Route 12E'
    """
    kind, _, name = place.partition(":")
    return f"{kind.capitalize()} {name}" if is_pool(place) else stops.name(place)


@dataclass(frozen=True)
class Watchlist:
    """The places of each lane, by its modes. `repeats` are the routes and lines whose riders are
    already counted at their stops, and `coverage` is the share of riders counted anywhere."""

    lanes: dict[tuple[str, ...], tuple[str, ...]]
    repeats: frozenset[str]
    geography: Geography
    coverage: float

    @classmethod
    def of(cls, service: pl.DataFrame, stops: Stops, days: int, *, daily: bool) -> Self:
        """From entries by `stop`, `route` and `mode` over a number of days."""
        quiet_below = days * (_QUIET_RIDERS_AN_INTERVAL if daily else _QUIET_RIDERS_A_DAY)
        entries, unlocated = pl.col("entries"), pl.col("stop").is_null()
        service = service.filter(entries > 0).with_columns(
            quiet=unlocated | (entries.sum().over("stop") < quiet_below)
        )
        lines = stops.frame.select("stop", line=pl.col("lines")).explode("line").drop_nulls()
        on_routes = service.drop_nulls("route").with_columns(place=_named("route"))
        on_lines = service.join(lines, on="stop").with_columns(place=_named("line")).drop("line")
        # A line matters only where its taps name no route.
        pools = pl.concat(
            [on_routes, on_lines.filter(pl.col("route").is_null().all().over("place"))]
        )
        watched = pools.filter(_share(pl.col("quiet")) >= _QUIET_SHARE_OF_POOL)
        located = service.drop_nulls("stop").with_columns(place="stop")

        members = pl.concat(
            [
                on_routes.select("stop", "place").drop_nulls(),
                lines.select("stop", place=_named("line")),
                watched.select(stop="place", place="place"),
            ]
        )
        positions = stops.frame.select("stop", "lat", "lon").drop_nulls()
        positions = positions.join(located, on="stop", how="semi").sort("stop")
        geography = Geography(
            {stop: (lat, lon) for stop, lat, lon in positions.iter_rows()},
            {stop: frozenset(of) for stop, of in members.group_by("stop").agg("place").iter_rows()},
        )
        repeats = frozenset(watched.filter(_share(unlocated) < 1 / 2)["place"])
        covered = pl.concat([located, watched.filter(unlocated, ~pl.col("place").is_in(repeats))])
        coverage = float(covered["entries"].sum()) / max(float(service["entries"].sum()), 1)
        return cls(_lanes(pl.concat([located, watched])), repeats, geography, coverage)

    @property
    def pools(self) -> tuple[PlaceKind, ...]:
        """The kinds of place, besides stops, whose counts are needed."""
        kinds = {
            place.partition(":")[0]
            for lane in self.lanes.values()
            for place in lane
            if is_pool(place)
        }
        return tuple(kind for kind in POOLS if kind in kinds)


def _named(kind: PlaceKind) -> pl.Expr:
    return pl.lit(pool_prefix(kind)) + pl.col(kind)


def _share(condition: pl.Expr) -> pl.Expr:
    entries = pl.col("entries")
    return ((entries * condition).sum() / entries.sum()).over("place")


def _lanes(service: pl.DataFrame) -> dict[tuple[str, ...], tuple[str, ...]]:
    entries, named = pl.col("entries"), pl.col("mode").is_not_null()
    by_mode = service.group_by("place", "mode").agg(entries.sum())
    matters = named & (entries >= _LEAST_SHARE_OF_A_MODE * entries.filter(named).sum())
    modes = by_mode.group_by("place").agg(pl.col("mode").filter(matters).sort()).sort("place")
    lanes: dict[tuple[str, ...], list[str]] = {}
    for place, of_place in modes.iter_rows():
        lanes.setdefault(tuple(of_place) or (UNASSIGNED,), []).append(place)
    # Single modes come first, since their silence blinds the lanes that mix them.
    return {key: tuple(lanes[key]) for key in sorted(lanes, key=lambda key: (len(key), key))}
