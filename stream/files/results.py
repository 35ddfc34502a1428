"""What became of a file's rows, and whether that is bad enough to refuse it."""

from dataclasses import dataclass, field

import polars as pl

from tapshift.errors import InputError, LimitError
from tapshift.store.counts import MEASURES
from tapshift.store.loads import Origin
from tapshift.store.rejects import add_rejects
from tapshift.stream.files.parts import SOURCE
from tapshift.stream.files.reading import DataFile
from tapshift.stream.files.refusals import UnclearError
from tapshift.stream.ingest.fold import TOO_MANY, Fold
from tapshift.stream.ingest.guards import (
    COPIES_FORMAT_1,
    MOVES_FORMAT_1,
    OVERLAPS_COUNTS,
    OVERLAPS_NETWORK,
    OVERLAPS_OLD_TAPS,
)
from tapshift.stream.ingest.normaliser import NO_NUMBER, NO_TIME_OF_DAY, UNKNOWN_ACTION
from tapshift.stream.ingest.times import UNREADABLE
from tapshift.stream.ledger.refusals import ADD, NO_STOP, REPLACE, OverlapError, first_clash
from tapshift.tally import IS_COUNTED, IS_REJECTED, Tally

_REMEDIES = {
    UNKNOWN_ACTION: "name the actions with `--entry` and `--exit`",
    NO_TIME_OF_DAY: "name the columns with `--column date=NAME --column time=NAME`, or, if the "
    "rows are daily counts, give `--column count=NAME`",
    NO_NUMBER: "if those are unknown counts, name their marker with `--missing`",
    UNREADABLE: "check `--column time=NAME` and `--date-order`",
}
_NO_ACTION, _BLANK_ENTRIES = "missing action", "if they are boardings, add `--entry ''`"
_OVERLAP_REMEDIES = {
    OVERLAPS_COUNTS: REPLACE,
    OVERLAPS_NETWORK: NO_STOP,
    OVERLAPS_OLD_TAPS: f"{REPLACE}, or {ADD}",
    COPIES_FORMAT_1: f"{REPLACE}, or {ADD}",
    MOVES_FORMAT_1: f"it after `unload upgrade` has removed that span, or {ADD}",
}


@dataclass
class FileResult:
    file: DataFile
    origin: Origin
    tally: Tally = field(default_factory=Tally)
    entries: int = 0
    exits: int = 0
    minutes: int | None = None  # The interval of a file of counts.
    first_rows: dict[str, int] = field(default_factory=dict)  # For each reason to reject.
    notes: list[str] = field(default_factory=list)

    def keep_account(self, fold: Fold, records: pl.DataFrame) -> None:
        """Add records whose outcomes are final."""
        tally = Tally.of(records)
        self.tally += tally
        entries, exits = records.select(pl.col(MEASURES).filter(IS_COUNTED).sum()).row(0)
        self.entries, self.exits = self.entries + entries, self.exits + exits
        if tally.rejected:
            rejects = records.filter(IS_REJECTED)
            _refuse_fatal(fold, rejects)
            first_rows = dict(rejects.group_by("outcome").agg(pl.col("offset").min()).iter_rows())
            self.first_rows = first_rows | self.first_rows
            path = str(self.file.path)
            add_rejects(fold.transaction, SOURCE, rejects, fold.now, path, self.origin.load)

    def judge(self) -> None:
        tally = self.tally
        if tally.rejected > tally.received / 2:
            reason, records = next(iter(tally.reasons.items()))
            remedy = f": {_REMEDIES[reason]}" if reason in _REMEDIES else ""
            remedy += f" ({self.file.actions()})" if reason == UNKNOWN_ACTION else ""
            refusal = (
                f"{tally.rejected:,} of {tally.received:,} rows were rejected, so nothing was "
                f'loaded; {records:,} for "{reason}", first row {self.first_rows[reason]}{remedy}'
            )
            if reason.startswith(_NO_ACTION):
                raise UnclearError(f"{refusal}: {_BLANK_ENTRIES}", {"entry": ("",)})
            if reason == NO_NUMBER:
                raise UnclearError(refusal, {"missing": ("VALUE",)})
            if reason == UNKNOWN_ACTION:
                raise UnclearError(refusal, {"entry": ("ACTION",), "exit": ("ACTION",)})
            raise InputError(refusal)
        if any(reason.startswith(_NO_ACTION) for reason in tally.reasons):
            self.notes.append(f"Some rows have no action: {_BLANK_ENTRIES}.")
        if not tally.received:
            self.notes.append("It has a header and no rows.")
        elif tally.ignored == tally.received:
            actions = f" ({self.file.actions()})" if "action" in self.file.fields else ""
            self.notes.append(f"Every row was ignored{actions}.")


def _refuse_fatal(fold: Fold, rejects: pl.DataFrame) -> None:
    """Some faults say that the file is wrong, or wrong for this database, not just a row."""
    for (reason,), rows in rejects.group_by("outcome", maintain_order=True):
        if reason in _OVERLAP_REMEDIES:
            overlap = f"it {reason}, {first_clash(rows, fold.calendar)}"
            raise OverlapError(overlap, _OVERLAP_REMEDIES[reason])
        if reason.startswith(TOO_MANY):
            limit = "--max-categories" if "categories" in reason else "--max-stops"
            raise LimitError(f"{reason}: check that column, or raise `{limit}`")
