"""The way in for live taps, a batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import polars as pl

from tapshift.calendar import INSTANT
from tapshift.clock import Clock
from tapshift.settings import Settings
from tapshift.store.database import Database, Transaction
from tapshift.store.lateness import add_lateness
from tapshift.store.rejects import add_rejects, take_back_rejects
from tapshift.store.tallies import add_tally
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.fold import Fold, folding
from tapshift.stream.ingest.isolating import UNREADABLE_RECORD, isolating
from tapshift.stream.ingest.mapping import streamed_fields
from tapshift.stream.ingest.memory import Memory
from tapshift.stream.ingest.normaliser import Normaliser
from tapshift.tally import IS_REJECTED, Tally, counted_among

Write = Callable[[Transaction], None]


@dataclass(frozen=True)
class Intake:
    """Safe to share between threads, and any number that share a `memory` may write at once."""

    database: Database
    memory: Memory
    settings: Settings
    clock: Clock

    def take(self, batch: Batch, along: Write | None = None) -> Tally:
        """Store the counts, the ids, the rejects and whatever `along` writes, or none."""
        return Tally.of(self.take_each(batch, along))

    def take_each(self, batch: Batch, along: Write | None = None) -> pl.DataFrame:
        """As `take`, but return the records in order, each with its `offset` and `outcome`."""
        with folding(self.database, self.memory, self.settings, self.clock.now()) as fold:
            normaliser = Normaliser(self.settings, self.settings, fold.calendar, fold.now)
            taps = _normalised(normaliser, batch)
            if batch.retry:
                taps = _still_rejected(fold.transaction, batch.source, taps)
            if not taps.is_empty():
                taps = fold.add_live(taps, batch.source)
                _keep_account(fold, batch, taps)
            if along:
                along(fold.transaction)
        return taps


def _normalised(normaliser: Normaliser, batch: Batch) -> pl.DataFrame:
    def part(rows: slice) -> Batch:
        series = {name: v[rows] for name, v in vars(batch).items() if isinstance(v, pl.Series)}
        return replace(batch, records=batch.records[rows], **cast(dict[str, Any], series))

    def read(rows: slice) -> pl.DataFrame:
        some = part(rows)
        return normaliser.taps(some, streamed_fields(some.records, normaliser.mapping))

    def refuse(rows: slice) -> pl.DataFrame:
        return normaliser.taps(part(rows), {}).with_columns(outcome=pl.lit(UNREADABLE_RECORD))

    taps = isolating(len(batch.offsets), read, refuse)
    if batch.stand_ins is None:
        return taps
    return taps.with_columns(
        pl.col("id").fill_null(batch.stand_ins), anonymous=pl.col("id").is_null()
    )


def _still_rejected(transaction: Transaction, source: str, taps: pl.DataFrame) -> pl.DataFrame:
    position = ["partition", "offset"]
    taken = take_back_rejects(transaction, source, taps.select(position))
    return taps.unique(position, maintain_order=True).join(
        taken, on=position, how="semi", nulls_equal=True, maintain_order="left"
    )


def _keep_account(fold: Fold, batch: Batch, taps: pl.DataFrame) -> None:
    tally = Tally.of(taps)
    add_tally(fold.transaction, batch.source, tally, fold.now)
    if tally.rejected:
        add_rejects(fold.transaction, batch.source, taps.filter(IS_REJECTED), fold.now)
    if tally.counted and not batch.retry:
        arrivals = pl.lit(fold.now).cast(INSTANT)
        if batch.arrivals is not None:
            arrivals = pl.lit(batch.arrivals).cast(INSTANT).fill_null(arrivals)
        late = taps.select(
            "stop", "mode", "outcome", seconds=(arrivals - pl.col("time")).dt.total_seconds()
        )
        add_lateness(fold.transaction, counted_among(late), fold.now)
