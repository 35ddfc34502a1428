"""From a file to normalised records. Nothing here touches the database."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tapshift.settings.reading import ReadingSettings
from tapshift.stream.files.parts import Table
from tapshift.stream.files.tables import JsonTable, naming, open_table
from tapshift.stream.files.text import Content
from tapshift.stream.ingest.mapping import COUNT_FIELDS, shown, table_fields, table_names
from tapshift.stream.ingest.normaliser import Normaliser, as_text, spelt_times
from tapshift.stream.ingest.numbers import infer_decimal_mark
from tapshift.stream.ingest.times import AmbiguousDatesError, infer_date_order

_DIGEST_BYTES = 2**22
_ACTIONS_SHOWN = 12


@dataclass(frozen=True)
class DataFile:
    """A file, with all that must be known to read it."""

    content: Content
    table: Table
    fields: dict[str, str]  # The column that holds each field.
    mapping: ReadingSettings

    @property
    def path(self) -> Path:
        return self.content.path

    @property
    def holds_counts(self) -> bool:
        return any(field in self.fields for field in COUNT_FIELDS)

    @property
    def reading(self) -> str:
        """The choices that decide what its taps count for."""
        given = self.mapping
        return json.dumps(
            [sorted(self.fields.items()), sorted(given.entry), sorted(given.exit), given.date_order]
        )

    def records(self, normaliser: Normaliser) -> Iterator[tuple[pl.DataFrame, float]]:
        """Each part, normalised, with the share of the file that has been read."""
        normaliser = replace(normaliser, mapping=self.mapping)
        normalise = normaliser.counts if self.holds_counts else normaliser.taps
        for part in self.table.parts(list(dict.fromkeys(self.fields.values()))):
            fields = {field: part.batch.records[name] for field, name in self.fields.items()}
            if len(part.batch.offsets):
                yield normalise(part.batch, fields), part.share

    def digest(self) -> str:
        """The same for a file under any name, packed or not."""
        digest = hashlib.sha256()
        with self.content.open() as (stream, _):
            while block := stream.read(_DIGEST_BYTES):
                digest.update(block)
        return digest.hexdigest()

    def values(self, *fields: str) -> Iterator[pl.Series]:
        names = list({self.fields[field] for field in fields if field in self.fields})
        for part in self.table.parts(names) if names else ():
            yield from part.batch.records.select(names)

    def times(self) -> Iterator[pl.Series]:
        """Its times as they are spelt, each with its date."""
        names = {field: self.fields[field] for field in ("date", "time") if field in self.fields}
        for part in self.table.parts(list(set(names.values()))):
            yield spelt_times({field: part.batch.records[name] for field, name in names.items()})

    def actions(self) -> str:
        """The commonest values of its action column, for a message."""
        values = as_text(next(self.values("action"), pl.Series(dtype=pl.String))).drop_nulls()
        common = values.alias("action").value_counts(sort=True)["action"].head(_ACTIONS_SHOWN)
        return "actions found: " + (", ".join(map(shown, common)) or "none")

    def spelt(self, **spelling: str | None) -> "DataFile":
        return replace(self, mapping=self.mapping.model_copy(update=spelling))


def all_records(file: DataFile, normaliser: Normaliser) -> list[tuple[pl.DataFrame, float]]:
    """What a worker returns for a file."""
    return list(file.records(normaliser))


def open_files(paths: Sequence[Path], mapping: ReadingSettings) -> list[DataFile]:
    """Settle how each file is read, so that most mistakes are found before any is loaded.

    A file whose dates all read both ways follows the others, if they agree.
    """
    files: dict[Path, DataFile] = {}
    doubts: dict[Path, AmbiguousDatesError] = {}
    for path in paths:
        try:
            with naming(path):
                file = files[path] = _open_file(Content.of(path, mapping.encoding), mapping)
                if not mapping.date_order:
                    files[path] = file.spelt(date_order=infer_date_order(file.times()))
        except AmbiguousDatesError as doubt:
            doubts[path] = doubt
    orders = {file.mapping.date_order for file in files.values()} - {None}
    for path, error in doubts.items():
        if len(orders) != 1:
            raise error
        files[path] = files[path].spelt(date_order=next(iter(orders)))
    return list(files.values())


def _open_file(content: Content, mapping: ReadingSettings) -> DataFile:
    table = open_table(content, table_names(mapping))
    fields = table_fields(table.columns, mapping, open_ended=isinstance(table, JsonTable))
    file = DataFile(content, table, fields, mapping)
    if mapping.decimal_mark:
        return file
    return file.spelt(decimal_mark=infer_decimal_mark(file.values(*COUNT_FIELDS)))
