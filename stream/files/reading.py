"""From a file to normalised records. Nothing here touches the database."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from tapshift.settings.reading import ReadingSettings
from tapshift.stream.files.clocks import as_starts
from tapshift.stream.files.counters import as_counts
from tapshift.stream.files.parts import Table
from tapshift.stream.files.refusals import UnclearError
from tapshift.stream.files.text import Content
from tapshift.stream.files.totals import Totals, without_totals
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.mapping import COUNT_FIELDS, shown
from tapshift.stream.ingest.normaliser import (
    NEGATIVE_COUNT,
    Fields,
    Normaliser,
    as_text,
    joined,
    spelt_times,
)
from tapshift.stream.ingest.numbers import blanked
from tapshift.stream.ingest.times import (
    UNREADABLE,
    refuse_other_order,
)

_DIGEST_BYTES = 2**22
_ACTIONS_SHOWN = 12


@dataclass(frozen=True)
class DataFile:
    """A file, with all that must be known to read it."""

    content: Content
    table: Table
    fields: dict[str, str]  # The column that holds each field.
    mapping: ReadingSettings
    notes: Sequence[str] = ()  # Choices made in reading it that its owner should know of.
    has_labels: bool = False  # Whether its times are spelt like `H07` or `07-08`.
    totals: Totals = field(default_factory=dict)
    order_inferred: bool = False

    @property
    def path(self) -> Path:
        return self.content.path

    @property
    def holds_counts(self) -> bool:
        return bool(self.fields.keys() & COUNT_FIELDS)

    @property
    def reading(self) -> str:
        """The choices that decide what its taps count for."""
        given = self.mapping
        usual = [sorted(self.fields.items()), sorted(given.entry), sorted(given.exit)]
        rarer = [given.source_timezone, given.cumulative, given.missing]
        return json.dumps([*usual, given.date_order, *filter(None, rarer)])

    def records(self, normaliser: Normaliser) -> Iterator[tuple[pl.DataFrame, float]]:
        """Each part, normalised, with the share of the file that has been read."""
        normaliser = replace(normaliser, mapping=self.mapping)
        parts = (
            (self._normalised(normaliser, batch, fields), share)
            for batch, fields, share in self._parts(self.fields)
        )
        if not self.mapping.cumulative:
            yield from parts
        elif readings := [records for records, _ in parts]:
            yield as_counts(pl.concat(readings), normaliser.calendar), 1.0

    def _normalised(self, normaliser: Normaliser, batch: Batch, fields: Fields) -> pl.DataFrame:
        if self.holds_counts:
            records = normaliser.counts(batch, fields, cumulative=bool(self.mapping.cumulative))
        else:
            records = normaliser.taps(batch, fields)
        records = without_totals(records, fields, self.totals)
        if self.mapping.cumulative:
            parts = [fields[key] for key in self.mapping.parts_of("counter") if key in fields]
            records = records.with_columns(counter=joined(parts) if parts else None)
        if records["outcome"].count():
            _refuse_negative(records.filter(outcome=NEGATIVE_COUNT))
            unread = (records["outcome"] == UNREADABLE).fill_null(False)
            if self.order_inferred and self.mapping.date_order and unread.any():
                refuse_other_order(spelt_times(fields).filter(unread), self.mapping.date_order)
        return records

    def _parts(self, wanted: Iterable[str]) -> Iterator[tuple[Batch, Fields, float]]:
        names = {kind: self.fields[kind] for kind in wanted if kind in self.fields}
        for part in self.table.parts(list(dict.fromkeys(names.values()))) if names else ():
            fields = {kind: part.batch.records[name] for kind, name in names.items()}
            for kind in fields.keys() & COUNT_FIELDS:
                fields[kind] = blanked(fields[kind], self.mapping.missing)
            if self.has_labels and "time" in fields:
                fields |= as_starts(fields["time"])
            if len(part.batch.offsets):
                yield part.batch, fields, part.share

    def values(self, *wanted: str) -> Iterator[Fields]:
        """Those of the wanted fields that it has, a part at a time."""
        return (fields for _, fields, _ in self._parts(wanted))

    def digest(self) -> str:
        """The same for a file under any name, packed or not."""
        digest = hashlib.sha256("".join(self.mapping.sheet).casefold().encode())
        with self.content.open() as (stream, _):
            while block := stream.read(_DIGEST_BYTES):
                digest.update(block)
        return digest.hexdigest()

    def actions(self) -> str:
        """The commonest values of its action column, for a message."""
        values = as_text(next(self.values("action"), {}).get("action", pl.Series())).drop_nulls()
        common = values.alias("action").value_counts(sort=True)["action"].head(_ACTIONS_SHOWN)
        return "actions found: " + (", ".join(map(shown, common)) or "none")

    def spelt(self, **spelling: str | None) -> "DataFile":
        return replace(self, mapping=self.mapping.model_copy(update=spelling))


def all_records(file: DataFile, normaliser: Normaliser) -> list[tuple[pl.DataFrame, float]]:
    """What a worker returns for a file."""
    return list(file.records(normaliser))


def _refuse_negative(rejects: pl.DataFrame) -> None:
    if rejects.is_empty():
        return
    row, *counts = rejects.select("offset", "entries", "exits").row(0)
    marker = min((count for count in counts if count is not None), default=-1)
    raise UnclearError(
        f"row {row} has a negative count, so nothing was loaded: if that marks a count as unknown, "
        "name it with `--missing VALUE`",
        {"missing": (shown(str(marker)).replace("…", "VALUE"),)},
    )
