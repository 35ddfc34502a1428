"""Loading files."""

import glob
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import field_validator, model_validator

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.errors import InputError
from tapshift.service.operations.changes import changing
from tapshift.service.operations.glance import findings
from tapshift.service.operations.loads import find_load
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.intake import AcceptanceSettings
from tapshift.settings.network import NetworkSettings
from tapshift.settings.reading import ReadingSettings
from tapshift.store.loads import FILES, Load, Matching, next_load
from tapshift.store.network import has_timezone, read_calendar, remember_network, write_line_names
from tapshift.store.stops import describe_stops, has_codes, rebuild_stops
from tapshift.store.tallies import sums_of
from tapshift.stream.files.intervals import INTERVALS, KNOWN_INTERVALS
from tapshift.stream.files.loader import Loader
from tapshift.stream.files.opening import open_files
from tapshift.stream.files.reading import DataFile
from tapshift.stream.files.refusals import advising, amended, needing_zone
from tapshift.stream.files.results import FileResult
from tapshift.stream.files.stops import Descriptions, read_stops_files
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ingest.normaliser import Normaliser
from tapshift.stream.ledger.replacing import Replacer
from tapshift.stream.ledger.unloading import unload
from tapshift.tally import Tally
from tapshift.wording import counted, listed


class LoadOptions(AcceptanceSettings, ReadingSettings, NetworkSettings):
    files: tuple[Path, ...] = ()
    """Files or patterns: CSV, NDJSON, JSON, Parquet or Excel, packed or not."""

    stops: tuple[Path, ...] = ()
    """A GTFS feed, its stops.txt, or a table of the same columns and any more."""

    interval: int | None = None
    """The minutes that each count covers (1440 for a day), if the times do not show it."""

    replace: bool = False
    """Put the files in place of what is stored for their stops and intervals (taps: hours)."""

    add: bool = False
    """Count taps without ids even if they match stored ones: they are other riders."""

    merge: bool = False
    """Count a tap without an id once if a stored one has its stop, second and action."""

    instead_of: str | None = None
    """A load to remove in the same transaction, by its number or the name of one of its files."""

    dry_run: bool = False
    """Show the totals before and after, and change nothing."""

    @model_validator(mode="after")
    def _one_way_to_match(self) -> Self:
        if self.add and self.merge:
            raise ValueError("give `--add` or `--merge`, not both")
        return self

    @field_validator("stops", mode="before")
    @classmethod
    def _one_or_several(cls, paths: object) -> object:
        return [paths] if isinstance(paths, str | Path) else paths or ()

    @field_validator("interval")
    @classmethod
    def _known_interval(cls, minutes: int | None) -> int | None:
        if minutes not in (*INTERVALS, None):
            raise ValueError(f"counts must be for {KNOWN_INTERVALS} (1440)")
        return minutes


def load(workspace: Workspace, options: LoadOptions) -> Report:
    if not options.files and not options.stops:
        raise InputError("there is nothing to load: give some files, or `--stops`")
    with advising(options, workspace.database.path):
        stops = read_stops_files(options.stops, options)
        with workspace.database.read() as reader:
            zone = options.timezone or (None if has_timezone(reader) else stops.timezone or "")
        with needing_zone(zone == "" and bool(options.files)):
            files = open_files(_expanded(options.files), options)
        return _load(workspace, amended(options, {"timezone": zone or None}), files, stops)


def _load(
    workspace: Workspace, options: LoadOptions, files: list[DataFile], stops: Descriptions
) -> Report:
    with changing(workspace, options, keep=not options.dry_run) as (fold, change):
        old = _swapped_out(fold, options)
        remember_network(fold.transaction, options)
        fold.calendar = read_calendar(fold.transaction)
        if options.stops:
            describe_stops(fold.transaction, stops.frame, stops.given)
            write_line_names(fold.transaction, stops.line_names)
        # A new issue meets the overlaps that the old one met.
        replace = options.replace or bool(old and old.replacing)
        matching: Matching | None = "add" if options.add else "merge" if options.merge else None
        matching = matching or (old.matching if old else None)
        replacer = Replacer(fold, next_load(fold.transaction), replace, matching == "add")
        results = Loader(
            replacer,
            Normaliser(options, options, fold.calendar, fold.now),
            options.interval,
            matching,
            workspace.executor if workspace.settings.dask else None,
            workspace.progress,
        ).load(files)
        if files and has_codes(fold.transaction):
            rebuild_stops(fold.transaction)  # The counts may show that they go by codes.
        found = findings(fold.transaction, replacer.load, described=bool(options.stops))
    notes = stops.notes + [
        f"{result.file.path.name}: {note}"
        for result in results
        for note in (*result.file.content.remarks, *result.file.notes, *result.notes)
    ]
    if replacer.beside_counts:
        notes.append("The times of these counts also hold taps at other stops, which still count.")
    if others := sorted(replacer.partly - {replacer.load}):
        notes.append(
            f"Load {listed(list(map(str, others)))} still has taps at other stops in these times. "
            f"If this is a new issue of the same data, use `--instead-of {others[0]}`."
        )
    report = _report(results, stops.frame.height, notes, options.dry_run)
    return change.told(found.told(report), replacer.load)


def _swapped_out(fold: Fold, options: LoadOptions) -> Load | None:
    if options.instead_of is None:
        return None
    old = find_load(fold.transaction, options.instead_of)
    if old.source != FILES or not options.files:
        raise InputError(
            "`--instead-of` swaps files for files: `tapshift unload` removes any load, "
            "or a span of a live source"
        )
    unload(fold, old.load)
    return old


def _expanded(patterns: tuple[Path, ...]) -> list[Path]:
    """Patterns are expanded here too, for quoted ones and for shells that do not."""
    paths = []
    for pattern in map(Path.absolute, patterns):
        if pattern.is_dir():
            raise InputError(f"{pattern} is a folder: name its files, as in '{pattern}/*.csv'")
        if pattern.exists() and not pattern.is_file():
            raise InputError(f"{pattern} is a pipe or a device: save it to a file first")
        matches = glob.iglob(str(pattern), recursive=True)  # noqa: PTH207 (it may be absolute)
        found = [pattern] if pattern.exists() else sorted(filter(Path.is_file, map(Path, matches)))
        if not found:
            raise InputError(f"there is no such file: {pattern}")
        paths += found
    return list(dict.fromkeys(paths))


def _report(results: list[FileResult], described: int, notes: list[str], dry_run: bool) -> Report:
    total = sum((result.tally for result in results), Tally())
    entries = sum(result.entries for result in results)
    exits = sum(result.exits for result in results)
    files = [
        {
            "file": result.file.path.name,
            "holds": _kind(result),
            **sums_of(result.tally),
            "entries": result.entries,
            "exits": result.exits,
        }
        for result in results
    ]
    rejects = [
        {
            "file": result.file.path.name,
            "reason": reason,
            "rows": rows,
            "first_row": result.first_rows[reason],
        }
        for result in results
        for reason, rows in result.tally.reasons.items()
    ]
    loaded, told = ("Would load", "Would describe") if dry_run else ("Loaded", "Described")
    riders = f"{counted(entries, 'entry')} and {counted(exits, 'exit')}"
    sentences = [f"{loaded} {riders}."] if results else []
    sentences += [f"{told} {counted(described, 'stop')}."] if described else []
    rows = pl.DataFrame(files)
    blocks = [Block(sentences=sentences, table=rows.drop("entries", "exits") if files else None)]
    blocks += [Block("Rejected", table=pl.DataFrame(rejects))] if rejects else []
    document = {
        **sums_of(total),
        "entries": entries,
        "exits": exits,
        "reasons": total.reasons,
        "stops": described,
        "files": files,
        "rejects": rejects,
    }
    return Report(rows, document, blocks, notes)


def _kind(result: FileResult) -> str:
    if not result.file.holds_counts:
        return "taps"
    words = {None: "", HOUR_MINUTES: "hourly ", DAY_MINUTES: "daily "}
    return words.get(result.minutes, f"{result.minutes}-minute ") + "counts"
