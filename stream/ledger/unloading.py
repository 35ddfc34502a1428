"""Removing a load, so that the store holds what it would have held without it."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

import polars as pl

from tapshift.store import displaced
from tapshift.store.counts import (
    MEASURES,
    append_counts,
    drop_unused_places,
    read_counts,
    remove_counts,
)
from tapshift.store.loads import drop_load
from tapshift.store.pending import PENDING, drop_pending, open_pending, pending_origins
from tapshift.store.stops import read_stations
from tapshift.store.unknown import drop_unknown
from tapshift.store.untraced import drop_untraced
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ingest.guards import COPIES_FORMAT_1, OVERLAPS_NETWORK, guard
from tapshift.stream.ingest.matching import Pending
from tapshift.stream.ingest.overlap import comparable, shares_riders
from tapshift.stream.ledger.replacing import claimed_taps, parted, some_days, superseded


@dataclass(frozen=True)
class Span:
    start: datetime = datetime(1, 1, 2, tzinfo=UTC)
    end: datetime = datetime(9999, 12, 30, tzinfo=UTC)


ALL_TIME = Span()


def unload(fold: Fold, load: int, span: Span = ALL_TIME) -> None:
    """Only a load that never displaced anything, as a live source never does, may lose a span."""
    transaction = fold.transaction
    open_pending(transaction)
    # 1. Take out the load's own riders.
    remove_counts(transaction, load, span.start, span.end, fold.calendar)
    holes = list(some_days(fold, displaced.claimed_days(transaction, load)))
    displaced.drop_displaced(transaction, load, span.start, span.end)
    # 2. Count the taps that it displaced, unless a later load has given their hours anew, and
    #    those that were repeats of its own.
    displaced.release_taps(transaction, load)
    for days in holes:
        _displace_again(fold, load, days)
    displaced.remove_taps(transaction, load, span.start, span.end)
    drop_untraced(transaction, load)
    drop_unknown(transaction, load)
    drop_unused_places(transaction)
    fold.forget()
    count_pending(fold)
    # 3. Bring back the counts that it displaced, wherever there is still room for them.
    for days in holes:
        _restore_counts(fold, load, days)
    if span == ALL_TIME:
        drop_load(transaction, load)


def _displace_again(fold: Fold, load: int, days: list[date]) -> None:
    transaction, calendar = fold.transaction, fold.calendar
    stations = read_stations(transaction)
    later = displaced.read_claims(transaction, days, after=load)
    for (heir,), own in later.group_by("load", maintain_order=True):
        beside = displaced.neighbours_of(transaction, heir)
        for (day,), claims in own.group_by("day"):
            span = calendar.start_of(day), calendar.end_of(day)
            taps = displaced.read_spares(transaction, PENDING, *span)
            for origin in beside:
                taps = taps.remove(**origin._asdict())
            taps = claimed_taps(taps, claims, calendar, stations)
            displaced.displace_spares(transaction, PENDING, taps, heir, fold.now.date())


def _restore_counts(fold: Fold, load: int, days: list[date]) -> None:
    transaction, calendar = fold.transaction, fold.calendar
    stations = read_stations(transaction)
    rows = displaced.take_displaced(transaction, load, days)
    later = displaced.read_claims(transaction, days, after=load)
    for (heir,), claims in later.group_by("load", maintain_order=True):
        lost = superseded(*comparable(rows, claims, stations), calendar)
        rows, gone = parted(rows, {name: lost[name] & (rows["load"] < heir) for name in lost})
        displaced.write_displaced(transaction, gone, displaced_by=heir)
    # Sums cannot be matched tap by tap, so they wait behind any taps that have come since.
    for (heir,), taps in read_counts(transaction, days).filter("tapped").group_by("load"):
        own = rows.with_columns(pl.col(MEASURES).replace(0, None))
        shared = shares_riders(*comparable(own, taps, stations), calendar)
        displaced.write_displaced(transaction, rows.filter(shared), displaced_by=heir)
        rows = rows.filter(~shared)
    append_counts(transaction, rows.drop("arrived").sort("time"), calendar)


def count_pending(fold: Fold) -> None:
    """Count the taps that were spare, but for those that still have a twin."""
    transaction = fold.transaction
    for origin in pending_origins(transaction):
        pending = Pending(transaction, origin)
        for taps in pending.marked(pending.likely_copies()):
            # These were let past the counts without a stop, and format 1's sums, once already.
            guarded = guard(transaction, taps, fold.calendar).with_columns(
                pl.col("outcome").replace([OVERLAPS_NETWORK, COPIES_FORMAT_1], None)
            )
            fold.count(guarded, origin)
        drop_pending(transaction, origin)
    fold.flush()
