"""Whether two origins hold the same taps, where ids cannot tell.

Two taps match if they share a stop, a second and an action. So do two riders at neighbouring
gates, so one match proves nothing, and the origins are compared as wholes: in each hour, over the
time that both cover. Chance is measured by matching again with one side moved a minute.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from math import sqrt

import numpy as np
import polars as pl

from tapshift.store.counts import MEASURES, PLACES
from tapshift.store.taps import HOUR_SECONDS, SECOND

_KEY = ("second", "stop", "leaves")
_HOUR = (pl.col("second") // HOUR_SECONDS).alias("hour")
_MINUTE_SECONDS = 60
UNLOCATED = pl.lit(None, pl.String).alias("stop")
ANYWHERE = (UNLOCATED, pl.lit(True).alias("anonymous"))  # To match by time and action alone.
_HAS_NO_STOP = pl.col("stop").is_null()
# What a copy may lack: whether it does (null if only in part), and how the other side loses it.
_DETAILS = (
    ((SECOND % _MINUTE_SECONDS == 0).all(), pl.col("time").dt.truncate("1m")),
    (pl.when(_HAS_NO_STOP.n_unique() == 1).then(_HAS_NO_STOP.all()), UNLOCATED),
)
# Fewer would take a file that is cut within a second for a copy; more would miss small copies.
_FEWEST_TO_SHOW_A_COPY = 3
_MATCHES_BEYOND_CHANCE = 5
# The share of taps that match another of their own side, from which a lone match is no surprise.
# Lower would let small copies through; higher would question more files that are cut in a second.
_TWINS_OF_A_BUSY_STOP = 0.05
_DEVIATIONS = 4  # Each hour is tested, so a false alarm must be rare.


class Likeness(Enum):
    DISTINCT = auto()
    COPY = auto()  # Where both have taps, one holds all of the other's.
    UNCLEAR = auto()


@dataclass
class Comparison:
    """Takes the taps of two origins, some whole hours at a time."""

    _hours: list[pl.DataFrame] = field(default_factory=list)
    _taps: int = 0  # On both sides, in all of those hours.
    _cells: int = 0  # The same, with those that match each other on one side taken as one.
    _disagreeing: int = 0  # Matches that differ in their riders, route, mode or category.

    def add(self, taps: pl.DataFrame, others: pl.DataFrame) -> None:
        # Two taps that both have ids are told apart by those.
        own = taps if others["anonymous"].any() else taps.filter("anonymous")
        other = others if taps["anonymous"].any() else others.filter("anonymous")
        if own.is_empty() or other.is_empty():
            return
        own, other = _as_precise(own, other)
        cells = _cells(own), _cells(other)
        self._hours.append(hours := _by_hour(*cells))
        self._cells += sum(map(len, cells))
        self._taps += own.height + other.height
        if matched := int(hours["matched"].sum()):
            self._disagreeing += matched - _agreeing(own, other)

    @property
    def hours(self) -> pl.DataFrame:
        return pl.concat(self._hours)

    def total(self, name: str) -> int:
        """The taps that are `own`, `other`, or `matched`, in the time that both cover."""
        return int(sum(hours[name].sum() for hours in self._hours))

    def all_matched(self, side: str) -> bool:
        return 0 < self.total("matched") == self.total(side) and not self._disagreeing

    @property
    def beyond_chance(self) -> bool:
        """Whether more match than chance explains, in all or in any one hour."""
        return bool(self._hours) and _beyond_chance(self.hours)

    @property
    def likeness(self) -> Likeness:
        own, other, matched, chance = map(self.total, ("own", "other", "matched", "chance"))
        fewer = min(own, other)
        if not matched:
            return Likeness.DISTINCT
        is_all = self._taps == own + other
        # Too few to show a copy may still be too unlikely a coincidence to pass without a question.
        is_odd = is_all or 1 - self._cells / self._taps < _TWINS_OF_A_BUSY_STOP
        in_doubt = matched == fewer and is_odd and not self._disagreeing
        if self.total("seconds") == 1:  # They only touch, as the two sides of a cut do.
            shown = matched if is_all else self.total("cells")
            same = own == other == matched and shown >= _FEWEST_TO_SHOW_A_COPY
            if same and not self._disagreeing:
                return Likeness.COPY
            return Likeness.UNCLEAR if in_doubt else Likeness.DISTINCT
        if matched == fewer and (own == other or matched - chance >= _MATCHES_BEYOND_CHANCE):
            return Likeness.UNCLEAR if self._disagreeing else Likeness.COPY
        if matched > max(fewer / 2, 1) or self.beyond_chance or in_doubt:
            return Likeness.UNCLEAR
        return Likeness.DISTINCT


def twins(taps: pl.DataFrame, others: pl.DataFrame) -> pl.Series:
    """Whether each tap has a match of its own among `others`. Earlier taps are served first."""
    taps, others = _as_precise(taps, others)
    known = pl.col("id").is_in(others["id"].drop_nulls().implode()).fill_null(False)
    ranked = (
        _keyed(taps, known=known)
        .with_row_index("row")
        .sort("known", descending=True, maintain_order=True)
        .with_columns(rank=pl.int_range(pl.len()).over(_KEY))
        .join(_cells(others), on=_KEY, nulls_equal=True)
    )
    found = pl.repeat(False, taps.height, eager=True)
    return found.scatter(ranked.filter(pl.col("rank") < pl.col("taps"))["row"], True)


def _as_precise(taps: pl.DataFrame, others: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Drop one side's seconds, or its stops, if the other looks like a copy that lacks its own."""
    for lacks, dropped in _DETAILS:
        if {side.select(lacks).item() for side in (taps, others)} == {True, False}:
            own, other = taps.with_columns(dropped), others.with_columns(dropped)
            if _beyond_chance(_by_hour(_cells(own), _cells(other))):
                taps, others = own, other
    return taps, others


def _beyond_chance(hours: pl.DataFrame) -> bool:
    sums = hours.select("matched", "chance")
    return any(
        matched - chance >= _MATCHES_BEYOND_CHANCE + _DEVIATIONS * sqrt(2 * chance)
        for matched, chance in (*sums.sum().rows(), *sums.rows())
    )


def _agreeing(taps: pl.DataFrame, others: pl.DataFrame) -> int:
    """The matches that also agree on whatever else both sides say."""
    said = [kind for kind in PLACES[1:] if taps[kind].count() and others[kind].count()]
    key = ["second", "stop", *MEASURES, *said]
    own, other = (side.with_columns(second=SECOND).group_by(key).len() for side in (taps, others))
    both = own.join(other, on=key, nulls_equal=True)
    return int(both.select(pl.min_horizontal("len", "len_right").sum()).item())


def _keyed(taps: pl.DataFrame, **more: pl.Expr) -> pl.DataFrame:
    return taps.select("stop", second=SECOND, leaves=pl.col("exits") > 0, **more)


def _cells(taps: pl.DataFrame) -> pl.DataFrame:
    return _keyed(taps).group_by(_KEY).agg(taps=pl.len().cast(pl.Int64))


def _by_hour(own: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    second = pl.col("second")
    both = pl.concat(
        [cells.group_by(_HOUR).agg(start=second.min(), end=second.max()) for cells in (own, other)]
    )
    shared = (
        both.group_by("hour")
        .agg(pl.col("start").max(), pl.col("end").min(), sides=pl.len())
        .filter(sides=2)
    )
    # Times that are rounded to five minutes, say, match nothing when moved by one.
    step = int(np.gcd.reduce(np.concatenate([own["second"], other["second"], [HOUR_SECONDS]])))
    shift = max(step, _MINUTE_SECONDS)
    cells = own.rename({"taps": "own"}).join(
        other.rename({"taps": "other"}), on=_KEY, how="full", coalesce=True, nulls_equal=True
    )
    for name, moved in (("earlier", second - shift), ("later", second + shift)):
        beside = other.with_columns(moved).rename({"taps": name})
        cells = cells.join(beside, on=_KEY, how="left", nulls_equal=True)
    cells = cells.with_columns(_HOUR, pl.col("own", "other", "earlier", "later").fill_null(0))

    def matched(name: str) -> pl.Expr:
        return pl.min_horizontal("own", name).sum()

    return (
        cells.join(shared, on="hour")
        .filter(second.is_between("start", "end"))
        .group_by("hour")
        .agg(
            pl.col("own", "other").sum(),
            matched=matched("other"),
            # At the edge of a file, one of the two moves leaves it.
            chance=pl.max_horizontal(matched("earlier"), matched("later")),
            cells=pl.len(),
            seconds=second.n_unique(),
            start=second.filter(pl.min_horizontal("own", "other") > 0).min(),
            end=second.filter(pl.min_horizontal("own", "other") > 0).max(),
        )
    )
