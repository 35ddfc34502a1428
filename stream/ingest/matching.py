"""Finding copies among the stored taps, where one side or the other has no ids."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tapshift.store.counts import MEASURES, PLACES
from tapshift.store.database import Reader
from tapshift.store.loads import Origin
from tapshift.store.pending import PENDING, pending_hours
from tapshift.store.stops import read_stations
from tapshift.store.taps import HOUR, hours_held_elsewhere, read_own_taps, read_taps_elsewhere
from tapshift.stream.ingest.copies import UNLOCATED, Comparison, Likeness, twins
from tapshift.stream.ingest.overlap import comparable
from tapshift.tally import IS_COUNTED, REPEATED, decided

MAY_REPEAT_A_FILE = "may repeat a loaded file, and no id tells"

_TAPS_AT_ONCE = 1_000_000
# A copy whose matches are taken was sent before, unless so few are that they could be other riders.
_LEFT_OVER_BY_CHANCE = 4
_COLUMNS = ("time", *PLACES, *MEASURES, "id", "anonymous")


def contested(reader: Reader, taps: pl.DataFrame, origin: Origin) -> pl.Series | None:
    """Which taps fall in an hour in which they could have a copy that no id would show, if any."""
    hours = taps.select(pl.when(IS_COUNTED).then(HOUR)).to_series()
    if not hours.count():
        return None
    held = hours_held_elsewhere(reader, origin, hours.drop_nulls().unique().to_list())
    if not taps["anonymous"].any():
        held = held.filter("anonymous")
    return None if held.is_empty() else hours.is_in(held["hour"].implode()).fill_null(False)


def mark_live_copies(reader: Reader, taps: pl.DataFrame, origin: Origin) -> pl.DataFrame:
    """A batch may be too small to judge. Then a tap that matches one of a file's is that tap."""
    rows = contested(reader, taps, origin)
    if rows is None:
        return taps
    own = taps.filter(rows)
    hours = own.select(HOUR.unique()).to_series().to_list()
    # The file's taps that earlier batches have matched are taken.
    earlier = read_own_taps(reader, "spare_taps", origin, hours).filter(
        "anonymous", pl.col("displaced_by").is_null()
    )
    if own["id"].count():  # A body that is posted again does not queue behind itself.
        earlier = earlier.filter(~pl.col("id").is_in(own["id"].implode()).fill_null(False))
    queue = pl.concat(frame.select(*_COLUMNS) for frame in (earlier, own))
    queue, others = _beside_stored(reader, queue, origin, hours)
    own = queue.tail(own.height)
    copied, doubted, sent_again = [], [], False
    for other, comparison in _compared(defaultdict(Comparison), own, others).items():
        # Where times are coarse, a feed that takes over from a file matches its end by chance.
        telling = not comparison.total("chance") or comparison.total("own") == own.height
        fills_gaps = comparison.all_matched("other") and not comparison.total("chance")
        is_within = comparison.all_matched("own")
        if comparison.likeness is Likeness.COPY or (is_within and telling) or fills_gaps:
            sent_again |= is_within and comparison.beyond_chance
            copied.append(other)
        elif comparison.likeness is Likeness.UNCLEAR:
            doubted.append(other)
    for origins, outcome in ((copied, REPEATED), (doubted, MAY_REPEAT_A_FILE)):
        if origins:
            stored = _from(others, origins)
            found = twins(queue, stored).tail(own.height)
            if sent_again and found.sum() < own.height - _LEFT_OVER_BY_CHANCE:
                found = twins(own, stored)
            taps = decided(taps, rows.clone().scatter(rows.arg_true(), found), outcome)
    return taps


@dataclass
class Pending:
    """One origin's pending taps, read some whole hours at a time."""

    reader: Reader
    origin: Origin

    def compare(self, *, anywhere: bool = False) -> dict[Origin, Comparison]:
        """With each other origin that has taps in their hours; `anywhere`, by time alone."""
        comparisons: defaultdict[Origin, Comparison] = defaultdict(Comparison)
        for hours in self._spans:
            own = read_own_taps(self.reader, PENDING, self.origin, hours)
            sides = _beside_stored(self.reader, own, self.origin, hours)
            _compared(comparisons, *(s.with_columns(UNLOCATED) if anywhere else s for s in sides))
        return dict(comparisons)

    def marked(self, copied: Collection[Origin]) -> Iterator[pl.DataFrame]:
        """The taps, with those that match a tap of these origins marked as repeats."""
        for hours in self._spans:
            own = read_own_taps(self.reader, PENDING, self.origin, hours)
            if copied:
                renamed, others = _beside_stored(self.reader, own, self.origin, hours)
                own = decided(own, twins(renamed, _from(others, copied)), REPEATED)
            yield own

    def likely_copies(self) -> list[Origin]:
        """For taps that were spare, and about which there is nobody to ask."""
        return [
            other
            for other, comparison in self.compare().items()
            if comparison.likeness is not Likeness.DISTINCT or comparison.all_matched("own")
        ]

    @cached_property
    def _spans(self) -> list[list[int]]:
        own = pending_hours(self.reader, self.origin)
        if own.is_empty():
            return []
        held = hours_held_elsewhere(self.reader, self.origin, own["hour"].to_list())
        sizes = pl.concat([own, held.select("hour", "taps")]).group_by("hour").sum().sort("hour")
        spans = sizes.group_by(pl.col("taps").cum_sum() // _TAPS_AT_ONCE, maintain_order=True)
        return spans.agg("hour")["hour"].to_list()


def _beside_stored(
    reader: Reader, taps: pl.DataFrame, origin: Origin, hours: list[int]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The taps and those of other origins, with their stops named alike."""
    return comparable(taps, read_taps_elsewhere(reader, origin, hours), read_stations(reader))


def _compared(
    comparisons: defaultdict[Origin, Comparison], own: pl.DataFrame, others: pl.DataFrame
) -> defaultdict[Origin, Comparison]:
    for key, taps in others.group_by("load", "file"):
        hours = taps.select(HOUR.unique()).to_series().implode()
        comparisons[Origin(*key)].add(own.filter(HOUR.is_in(hours)), taps)
    return comparisons


def _from(taps: pl.DataFrame, origins: Collection[Origin]) -> pl.DataFrame:
    wanted = pl.DataFrame(list(origins), {"load": pl.Int32, "file": pl.Int32}, orient="row")
    return taps.join(wanted, on=["load", "file"], how="semi")
