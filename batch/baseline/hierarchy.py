"""How routes, lines, zones, modes and the network are made of parts.

The parts are the stops and, for riders without a stop, their routes. Only parts are forecast. Every
other place expects the sum of its parts (bottom-up reconciliation), so all levels agree.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import TINY, Indices, Values
from tapshift.grid import Grid, first_rows
from tapshift.places import UNASSIGNED, UNLOCATED, Place, SeriesKind, place_texts
from tapshift.stops import Stops

_PART = pl.coalesce(
    place_texts("stop", pl.col("stop")), place_texts("unlocated", pl.col("route").fill_null(""))
)


@dataclass(frozen=True)
class _Terms:
    """The `links` of one kind that some places are sums of. Each place's begin at one of `firsts`,
    and their sum belongs in one of `columns`."""

    links: Indices
    parts: tuple[str, ...]
    shares: Values
    firsts: Indices
    columns: Indices

    @classmethod
    def of(cls, links: pl.DataFrame) -> Self:
        firsts = first_rows(links["place"])
        shares, columns = links["share"].cast(pl.Float32).to_numpy(), links["column"].to_numpy()
        return cls(links["link"].to_numpy(), tuple(links["part"]), shares, firsts, columns[firsts])


@dataclass(frozen=True)
class Hierarchy:
    """`links` has a row for each `place`, of some `kind`, and each `part` that it takes a `share`
    of, with the `riders` that this came to. Routes and modes split a stop, and lines each have all
    of it. The riders without a stop also make up one stop, called `unlocated`."""

    links: pl.DataFrame
    _known_terms: dict[tuple[str, ...], dict[str, _Terms]] = field(default_factory=dict)

    @classmethod
    def of(cls, service: pl.DataFrame, stops: Stops) -> Self:
        """From `riders` by `stop`, `route` and `mode`, any of which may be null."""
        riders, named = pl.col("riders"), pl.col("mode").is_not_null()
        service = service.with_columns(part=_PART, riders=riders + TINY)
        parts = service.group_by("part", "stop").agg(riders.sum())
        parts = parts.join(stops.frame.select("stop", "zone", line="lines"), "stop", "left")
        members: dict[SeriesKind, pl.DataFrame] = {
            "stop": parts.filter(pl.col("stop").is_null()).with_columns(stop=pl.lit(UNLOCATED)),
            "route": service,
            # History may name no mode where live taps do, and those are the same riders.
            "mode": service.filter(named | ~named.any().over("part")),
            "line": parts.explode("line"),
            "zone": parts,
            "network": parts.with_columns(network=pl.lit("")),
        }

        def links(kind: SeriesKind, rows: pl.DataFrame) -> pl.DataFrame:
            place = place_texts(kind, pl.col(kind).fill_null(UNASSIGNED))
            sums = rows.group_by("part", place=place).agg(riders.sum())
            share = pl.lit(1.0) if kind == "line" else riders / riders.sum().over("part")
            return sums.with_columns(share=share, kind=pl.lit(kind))

        return cls(pl.concat(links(*member) for member in members.items()).sort("place", "part"))

    def with_kind(self, kind: SeriesKind, members: pl.DataFrame) -> Self:
        """With the places of one more kind, from `riders` by `stop`, `route` and `place`."""
        riders, place = pl.col("riders"), place_texts(kind, pl.col("place").fill_null(UNASSIGNED))
        sums = members.group_by(part=_PART, place=place).agg(riders.sum() + TINY)
        links = sums.with_columns(share=riders / riders.sum().over("part"), kind=pl.lit(kind))
        return type(self)(pl.concat([self.links, links.sort("place", "part")]))

    def places(self, kind: SeriesKind) -> tuple[str, ...]:
        return tuple(self.links.filter(kind=kind)["place"].unique(maintain_order=True))

    @cached_property
    def sharers(self) -> tuple[SeriesKind, ...]:
        """The kinds whose places share stops, and need expectations of their own to split them."""
        kinds: tuple[SeriesKind, ...] = "route", "mode", "category"
        return tuple(
            one for one in kinds if self.links.filter(kind=one)["part"].is_duplicated().any()
        )

    def shares_in(self, place: str) -> dict[str, float]:
        """The share that a place takes of each of its parts. A part has none."""
        return self._shares.get(place, {})

    def shares_by_interval(self, place: str, sharers: Grid | None) -> Mapping[str, Values | float]:
        """The same in each interval that `sharers` expect riders for, where they split parts."""
        kind = Place.parse(place).kind
        if sharers is None or kind not in self.sharers or not self.shares_in(place):
            return self.shares_in(place)
        terms = self._terms((place,))[kind]
        return dict(zip(terms.parts, self._split(kind, sharers)[:, terms.links].T, strict=True))

    def containing(self, parts: Iterable[str]) -> list[str]:
        return list({place for part in parts for place in self._wholes.get(part, ())})

    def summed(self, parts: Grid, places: Sequence[str], sharers: Grid | None = None) -> Grid:
        """Riders at places of any kind, from those at the parts. What `sharers` expect of
        themselves splits a shared stop between them hour by hour, as a night bus needs."""
        values = parts.at(places).copy()
        for kind, terms in self._terms(tuple(places)).items():
            shares = terms.shares
            if sharers and kind in self.sharers:
                shares = self._split(kind, sharers)[:, terms.links]
            sums = np.add.reduceat(parts.at(terms.parts) * shares, terms.firsts, axis=1)
            values[:, terms.columns] = sums
        return replace(parts, stops=tuple(places), values=values)

    def _terms(self, places: tuple[str, ...]) -> dict[str, _Terms]:
        """Worked out once, since the same places are summed for many days."""
        if places not in self._known_terms:
            wanted = pl.DataFrame({"place": places}, {"place": pl.String}).with_row_index("column")
            links = self.links.with_columns(link=pl.row_index().over("kind"))
            links = links.join(wanted, "place", maintain_order="left")
            self._known_terms[places] = {
                str(kind): _Terms.of(own) for (kind,), own in links.group_by("kind")
            }
        return self._known_terms[places]

    def _split(self, kind: str, sharers: Grid) -> Values:
        """By interval and link of a kind: the riders that its place expects there, as a share of
        those that all the part's places do."""
        places, usual, part = self._claims[kind]
        claims = (sharers.at(places).astype(np.float64) + TINY) * usual
        totals = np.array([np.bincount(part, row) for row in claims])
        shares: Values = claims / totals[:, part]
        return shares

    @cached_property
    def _claims(self) -> dict[str, tuple[list[str], Values, Indices]]:
        """Each link's place, its share of that place's riders, and a number for its part."""
        riders, claims = pl.col("riders"), {}
        for kind in self.sharers:
            links = self.links.filter(kind=kind)
            usual = links.select(riders / riders.sum().over("place")).to_series().to_numpy()
            claims[str(kind)] = (
                links["place"].to_list(),
                usual,
                links["part"].rank("dense").to_numpy(),
            )
        return claims

    @cached_property
    def _wholes(self) -> dict[str, list[str]]:
        return dict(self.links.group_by("part").agg("place").iter_rows())

    @cached_property
    def _shares(self) -> dict[str, dict[str, float]]:
        grouped = self.links.group_by("place").agg("part", "share").iter_rows()
        return {place: dict(zip(*lists, strict=True)) for place, *lists in grouped}
