"""Noticing that a replacement has moved taps to other stops, where their old copies remain."""

from collections import defaultdict

import polars as pl

from tapshift.store.counts import MEASURES, PLACES, days_of_load
from tapshift.store.displaced import read_spares
from tapshift.store.loads import read_files
from tapshift.store.taps import read_taps
from tapshift.stream.ingest.copies import ANYWHERE, Comparison, twins
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ledger.refusals import ADD, OverlapError

_COLUMNS = ("time", *PLACES, *MEASURES, "id")


def refuse_moves(fold: Fold, load: int) -> None:
    """Compare, by time alone, the taps that a load has added with those that it left standing."""
    transaction, calendar = fold.transaction, fold.calendar
    comparisons: defaultdict[int, Comparison] = defaultdict(Comparison)
    for day in days_of_load(transaction, load):
        span = calendar.start_of(day), calendar.end_of(day)
        counted, spares = (
            read_taps(transaction, *span),
            read_spares(transaction, "spare_taps", *span),
        )
        own = pl.concat(taps.filter(load=load).select(_COLUMNS) for taps in (counted, spares))
        left = counted.filter(pl.col("load") != load)
        gone = spares.filter(displaced_by=load)
        added = own.filter(~twins(own, pl.concat(taps.select(_COLUMNS) for taps in (gone, left))))
        # Another operator's file may keep the same timetable, but it has lost nothing to this one.
        for (other,), taps in left.join(gone, on="load", how="semi").group_by("load"):
            comparisons[other].add(added.with_columns(ANYWHERE), taps.with_columns(ANYWHERE))
    for other, comparison in comparisons.items():
        if comparison.beyond_chance:
            of_files = any(file.load == other for file in read_files(transaction))
            swap = f"`--instead-of {other}` if this is a new issue of that load"
            raise OverlapError(
                f"{comparison.total('matched'):,} of these taps seem to have moved from stops of "
                f"load {other} that `--replace` does not clear",
                f"{swap if of_files else 'it after `unload` has removed that span'}, or {ADD}",
            )
