"""Loading files into a fold: all of them, or none."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from tapshift.errors import InputError
from tapshift.execution import Progress, no_progress
from tapshift.store.displaced import neighbours, release_taps
from tapshift.store.loads import (
    FILES,
    UPGRADE,
    Load,
    LoadedFile,
    Matching,
    Origin,
    read_files,
    read_loads,
    write_file,
    write_load,
)
from tapshift.store.pending import drop_pending, open_pending, write_pending
from tapshift.store.rejects import drop_file_rejects
from tapshift.store.tallies import add_tally
from tapshift.store.taps import SECOND, drop_spares
from tapshift.store.untraced import read_untraced
from tapshift.stream.files.counts import load_counts
from tapshift.stream.files.parts import SOURCE
from tapshift.stream.files.reading import DataFile, all_records
from tapshift.stream.files.results import FileResult
from tapshift.stream.files.tables import naming
from tapshift.stream.files.taps import TapLoader
from tapshift.stream.ingest.ids import identified
from tapshift.stream.ingest.normaliser import Normaliser
from tapshift.stream.ledger.moves import refuse_moves
from tapshift.stream.ledger.reissues import hours_of, vacated_hours
from tapshift.stream.ledger.replacing import Replacer
from tapshift.stream.ledger.unloading import count_pending
from tapshift.tally import Tally, counted_among

T = TypeVar("T")
_Parts = Iterable[tuple[pl.DataFrame, float]]

_FILES_AHEAD = 8


@dataclass(frozen=True)
class Loader:
    replacer: Replacer  # With the fold, and the load's number.
    normaliser: Normaliser
    interval: int | None = None
    matching: Matching | None = None
    cluster: Executor | None = None  # Where files are parsed, if not in this process.
    progress: Progress = no_progress

    def load(self, files: Sequence[DataFile]) -> list[FileResult]:
        """Taps go first, so that counts are checked against them too.

        The load enters the ledger unless all its files were there already.
        """
        fold, load = self.replacer.fold, self.replacer.load
        taps = [file for file in files if not file.holds_counts]
        counts = [file for file in files if file.holds_counts]
        if self.replacer.forced and taps:
            self._make_room(taps)
        results = {
            file.path: FileResult(file, Origin(load, number))
            for number, file in enumerate(files, 1)
        }
        for file, parts in self._parsed([*taps, *counts]):
            result = results[file.path]
            with naming(file.path):
                if file.holds_counts:
                    drop_file_rejects(fold.transaction, str(file.path))
                    load_counts(result, parts, self.replacer, self.interval)
                    self._enter(result, None)
                else:
                    self._load_taps(result, parts)
            add_tally(fold.transaction, SOURCE, result.tally, fold.now)
        fold.flush()
        if self.replacer.partly and taps and self.matching != "add":
            refuse_moves(fold, load)
        if any(file.load == load for file in read_files(fold.transaction)):
            write_load(
                fold.transaction, Load(load, FILES, fold.now, self.replacer.forced, self.matching)
            )
        return list(results.values())

    def _parsed(
        self, files: Sequence[DataFile]
    ) -> Iterator[tuple[DataFile, Iterator[pl.DataFrame]]]:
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

    def _reported(
        self, parts: _Parts, before: int, size: int, total: int
    ) -> Iterator[pl.DataFrame]:
        for records, share in parts:
            yield records
            self.progress("Loading", before + share * size, total)

    def _make_room(self, files: Sequence[DataFile]) -> None:
        """Clear the hours of all the files first, so that none displaces another."""
        fold, load = self.replacer.fold, self.replacer.load
        transaction, hours = fold.transaction, []
        seconds: list[int] = []
        open_pending(transaction)
        for file, parts in self._parsed(files):
            with naming(file.path):
                for taps in filter(len, map(counted_among, parts)):
                    seconds += taps.select(first=SECOND.min(), last=SECOND.max()).row(0)
                    hours.append(hours_of(taps, fold.calendar))
                    write_pending(transaction, identified(taps), Origin(load), fold.now.date())
        if not seconds:
            return
        beside = neighbours(transaction, min(seconds), max(seconds), load)
        vacated = [] if self.matching == "add" else list(vacated_hours(fold, pl.concat(hours)))
        drop_pending(transaction, Origin(load))
        self.replacer.clear(pl.concat([*hours, *vacated], how="vertical_relaxed"))
        # The file on the other side of a cut keeps its part of the hour that they share.
        for origin in beside:
            release_taps(transaction, load, origin)
        count_pending(fold)

    def _load_taps(self, result: FileResult, parts: Iterable[pl.DataFrame]) -> None:
        fold, digest = self.replacer.fold, result.file.digest()
        earlier = read_files(fold.transaction, digest)
        if settled := self._settled_by(earlier, result.file):
            result.tally = Tally(repeated=settled.records)
            result.notes.append(f"It was loaded before, as {settled.name}, so it adds nothing.")
            return
        drop_file_rejects(fold.transaction, str(result.file.path))
        same = [file.origin for file in earlier if file.reading == result.file.reading]
        TapLoader(fold, self.matching).load(result, parts, same)
        if same and not result.tally.counted:
            drop_spares(fold.transaction, result.origin)
        else:
            self._enter(result, digest)

    def _settled_by(self, earlier: Sequence[LoadedFile], file: DataFile) -> LoadedFile | None:
        """The earlier reading of this content to which another could add nothing, if any."""
        if not earlier or earlier[-1].load == self.replacer.load:
            return earlier[-1] if earlier else None
        if self.replacer.forced:
            return None
        reader, last = self.replacer.fold.transaction, earlier[-1]
        if last.reading != file.reading:
            upgraded = any(
                one.load == last.load and one.source == UPGRADE for one in read_loads(reader)
            )
            option = "--replace" if upgraded else f"--instead-of {last.load}"
            raise InputError(
                f"it was loaded before, as {last.name}, with other columns or actions: give "
                f"`{option}` to count it anew"
            )
        # Once its taps are forgotten, a second reading could not tell the rejected from the rest.
        forgotten = read_untraced(reader).filter("forgotten", load=last.load).height
        return None if last.displaced or (last.rejected and not forgotten) else last

    def _enter(self, result: FileResult, digest: str | None) -> None:
        file, tally = result.file, result.tally
        entry = LoadedFile(
            *result.origin, file.path.name, digest, file.reading, tally.received, tally.rejected > 0
        )
        write_file(self.replacer.fold.transaction, entry)


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    """Make the next item in another thread while this one is being used."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
