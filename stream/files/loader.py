"""Loading files into a fold: all of them, or none."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from tapshift.calendar import HOUR_MINUTES
from tapshift.errors import InputError, LimitError
from tapshift.execution import Progress, no_progress
from tapshift.store.counts import FINE_MINUTES, MEASURES, PLACES, read_days
from tapshift.store.files import LoadedFile, find_file, write_file
from tapshift.store.rejects import add_rejects, drop_file_rejects
from tapshift.store.tallies import add_tally
from tapshift.stream.files.intervals import as_intervals
from tapshift.stream.files.parts import ROWS_AT_ONCE, SOURCE
from tapshift.stream.files.reading import DataFile, all_records
from tapshift.stream.files.replacing import Replacer, overlap_error
from tapshift.stream.files.tables import naming
from tapshift.stream.ingest.fold import (
    OVERLAPS_COUNTS,
    OVERLAPS_OLD_TAPS,
    TOO_MANY,
    Fold,
    as_claims,
    with_days,
)
from tapshift.stream.ingest.normaliser import (
    NEGATIVE_COUNT,
    NO_TIME_OF_DAY,
    UNKNOWN_ACTION,
    Normaliser,
)
from tapshift.stream.ingest.times import UNREADABLE
from tapshift.tally import IS_COUNTED, IS_REJECTED, Tally, counted_among

T = TypeVar("T")
_Parts = Iterable[tuple[pl.DataFrame, float]]

_FILES_AHEAD = 8
# Two independent Poisson streams agree on under a third of the intervals in which one has taps.
_SAME_IN_A_COPY, _FEWEST_TO_SHOW_A_COPY = 0.8, 20
_MAY_BE_A_COPY = (
    "Its stops and times already held taps, and its rows have no ids, so they were added. "
    "If they are the same taps, load it again with `--replace`."
)
_REMEDIES = {
    UNKNOWN_ACTION: "name the actions with `--entry` and `--exit`",
    NO_TIME_OF_DAY: "name the columns with `--column date=NAME --column time=NAME`, or, if the "
    "rows are daily counts, give `--column count=NAME`",
    UNREADABLE: "check `--column time=NAME` and `--date-order`",
}


@dataclass
class FileResult:
    file: DataFile
    tally: Tally = field(default_factory=Tally)
    entries: int = 0
    exits: int = 0
    minutes: int | None = None  # The interval of a file of counts.
    first_rows: dict[str, int] = field(default_factory=dict)  # For each reason to reject.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Loader:
    fold: Fold
    normaliser: Normaliser
    interval: int | None = None
    replace: bool = False
    add: bool = False
    cluster: Executor | None = None  # Where files are parsed, if not in this process.
    progress: Progress = no_progress
    _digests: set[str] = field(default_factory=set, init=False)  # Of the files in this load.

    def load(self, files: Sequence[DataFile]) -> list[FileResult]:
        """Taps go first, so that counts are checked against them too."""
        taps = [file for file in files if not file.holds_counts]
        counts = [file for file in files if file.holds_counts]
        if self.replace and taps:
            self._make_room(taps)
        results = {}
        for file, parts in self._parsed([*taps, *counts]):
            result = results[file.path] = FileResult(file)
            with naming(file.path):
                drop_file_rejects(self.fold.transaction, str(file.path))
                (self._load_counts if file.holds_counts else self._load_taps)(result, parts)
            add_tally(self.fold.transaction, SOURCE, result.tally, self.fold.now)
        return [results[file.path] for file in files]

    def _parsed(self, files: Sequence[DataFile]) -> Iterator[tuple[DataFile, _Parts]]:
        sizes = [file.path.stat().st_size for file in files]
        started: deque[Future[_Parts]] = deque()
        for number, file in enumerate(files):
            if self.cluster and len(files) > 1:
                for coming in files[number + len(started) : number + _FILES_AHEAD]:
                    started.append(self.cluster.submit(all_records, coming, self.normaliser))
                with naming(file.path):
                    parts = started.popleft().result()
            else:
                parts = _one_ahead(file.records(self.normaliser))
            yield file, self._reported(parts, sum(sizes[:number]), sizes[number], sum(sizes))

    def _reported(self, parts: _Parts, before: int, size: int, total: int) -> _Parts:
        for records, share in parts:
            yield records, share
            self.progress("Loading", before + share * size, total)

    def _make_room(self, files: Sequence[DataFile]) -> None:
        """Clear the hours of all the files first, so that none displaces another."""
        calendar = self.fold.calendar
        hours = []
        for file, parts in self._parsed(files):
            with naming(file.path):
                for taps, _ in parts:
                    claims = as_claims(taps, HOUR_MINUTES).with_columns(
                        time=calendar.floor(pl.col("time"), HOUR_MINUTES)
                    )
                    hours.append(
                        claims.group_by("time", *PLACES, "minutes").agg(pl.col(MEASURES).max())
                    )
        if hours:
            Replacer(self.fold.transaction, calendar, forced=True).clear(
                with_days(pl.concat(hours), calendar)
            )
        self.fold.replacing = True

    def _load_taps(self, result: FileResult, parts: _Parts) -> None:
        file, transaction = result.file, self.fold.transaction
        digest = file.digest()
        earlier = find_file(transaction, digest)
        if earlier and self._is_settled_by(earlier, file):
            result.tally = Tally(repeated=earlier.records)
            result.notes.append(f"It was loaded before, as {earlier.name}, so it adds nothing.")
            return
        all_ids = True
        for records, _ in parts:
            taps = self.fold.add(records)
            self._keep_account(result, taps)
            without_id = taps["id"].is_null() & taps["outcome"].is_null()
            if all_ids and without_id.any():
                all_ids = False
                self._refuse_copy(result, taps.filter(without_id))
        self._judge(result)
        loaded = LoadedFile(
            digest,
            file.path.name,
            file.reading,
            result.tally.received,
            all_ids,
            self.fold.now.date(),
        )
        write_file(transaction, loaded)
        self._digests.add(digest)

    def _refuse_copy(self, result: FileResult, taps: pl.DataFrame) -> None:
        """Without ids, a file saved in another format, or grown longer, shows only in its sums."""
        if self.replace or self.add:
            return
        sums = self.fold.beside_stored(taps)
        same = sums.filter(pl.col("riders") == pl.col("stored"))
        if same.height >= max(sums.height * _SAME_IN_A_COPY, _FEWEST_TO_SHOW_A_COPY):
            what = "its rows have no ids, and match stored taps (`--add` says that they are others)"
            raise overlap_error(same, what, self.fold.calendar)
        if sums["stored"].count() > sums.height / 2:
            result.notes.append(_MAY_BE_A_COPY)

    def _is_settled_by(self, earlier: LoadedFile, file: DataFile) -> bool:
        """Ids make a second reading safe, and it may count what the first one rejected."""
        if earlier.digest in self._digests:
            return True
        if self.replace:
            return False
        if earlier.reading == file.reading:
            return not earlier.all_ids
        raise InputError(
            f"it was loaded before, as {earlier.name}, with other columns or actions: give "
            "`--replace` to count it anew at the same stops and times, or use a new database"
        )

    def _load_counts(self, result: FileResult, parts: _Parts) -> None:
        self.fold.flush()
        counted = []
        for part, _ in parts:
            records = self.fold.admit_places(part)
            self._keep_account(result, records)
            counted.append(counted_among(records).drop("partition", "offset", "outcome"))
        self._judge(result)
        if not result.tally.counted:
            return
        transaction, calendar = self.fold.transaction, self.fold.calendar
        counts = as_intervals(pl.concat(counted), calendar, self.interval, read_days(transaction))
        counted.clear()
        result.minutes = counts.select(pl.col("minutes").max()).item()
        replacer = Replacer(transaction, calendar, self.replace)
        replacer.store(counts)
        if replacer.replaced:
            result.notes.append(f"It replaced {replacer.replaced:,} stored counts.")
        if replacer.beside_taps:
            result.notes.append("Its times also hold taps at other stops, and those still count.")
        if result.minutes and result.minutes > FINE_MINUTES and (shared := _shared_rows(counts)):
            result.notes.append(f"{shared:,} rows were added to another of the same stop and time.")

    def _keep_account(self, result: FileResult, records: pl.DataFrame) -> None:
        tally = Tally.of(records)
        result.tally += tally
        entries, exits = records.select(pl.col(MEASURES).filter(IS_COUNTED).sum()).row(0)
        result.entries, result.exits = result.entries + entries, result.exits + exits
        if tally.rejected:
            rejects = records.filter(IS_REJECTED)
            self._refuse_fatal(rejects)
            first_rows = dict(rejects.group_by("outcome").agg(pl.col("offset").min()).iter_rows())
            result.first_rows = first_rows | result.first_rows
            add_rejects(
                self.fold.transaction, SOURCE, rejects, self.fold.now, str(result.file.path)
            )

    def _refuse_fatal(self, rejects: pl.DataFrame) -> None:
        """Some faults say that the file is wrong, or wrong for this database, not just a row."""
        for (reason,), rows in rejects.group_by("outcome", maintain_order=True):
            if reason == NEGATIVE_COUNT:
                raise InputError(
                    f"row {rows['offset'][0]} has a negative count, so nothing was loaded"
                )
            if reason in (OVERLAPS_COUNTS, OVERLAPS_OLD_TAPS):
                raise overlap_error(rows, f"it {reason}", self.fold.calendar)
            if reason.startswith(TOO_MANY):
                raise LimitError(f"{reason}: check that column, or raise `--max-stops`")

    def _judge(self, result: FileResult) -> None:
        tally = result.tally
        if tally.rejected > tally.received / 2:
            reason, records = next(iter(tally.reasons.items()))
            remedy = f": {_REMEDIES[reason]}" if reason in _REMEDIES else ""
            remedy += f" ({result.file.actions()})" if reason == UNKNOWN_ACTION else ""
            raise InputError(
                f"{tally.rejected:,} of {tally.received:,} rows were rejected, so nothing was "
                f'loaded; {records:,} for "{reason}", first row {result.first_rows[reason]}{remedy}'
            )
        if not tally.received:
            result.notes.append("It has a header and no rows.")
        elif tally.ignored == tally.received:
            actions = f" ({result.file.actions()})" if "action" in result.file.fields else ""
            result.notes.append(f"Every row was ignored{actions}.")


def _shared_rows(counts: pl.DataFrame) -> int:
    keys = counts.select("time", *PLACES, pl.col("entries").is_null())
    hashes = pl.concat(some.hash_rows() for some in keys.iter_slices(ROWS_AT_ONCE))
    return counts.height - hashes.sort().n_unique()


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    """Make the next item in another thread while this one is being used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
