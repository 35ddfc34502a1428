"""Loading files."""

import glob
from pathlib import Path

import polars as pl
from pydantic import field_validator

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.errors import InputError
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.intake import AcceptanceSettings
from tapshift.settings.network import NetworkSettings
from tapshift.settings.reading import ReadingSettings
from tapshift.stops import Stops
from tapshift.store.counts import read_places
from tapshift.store.database import Reader
from tapshift.store.network import read_calendar, read_stops, remember_network
from tapshift.store.stops import write_stops
from tapshift.store.tallies import sums_of
from tapshift.stream.files.intervals import INTERVALS, KNOWN_INTERVALS
from tapshift.stream.files.loader import FileResult, Loader
from tapshift.stream.files.opening import open_files
from tapshift.stream.files.refusals import advising
from tapshift.stream.files.stops import read_stops_file
from tapshift.stream.ingest.fold import folding
from tapshift.stream.ingest.normaliser import Normaliser
from tapshift.tally import Tally
from tapshift.wording import counted

_SUSPECT_SHARE_REPEATED = 0.2


class LoadOptions(AcceptanceSettings, ReadingSettings, NetworkSettings):
    files: tuple[Path, ...] = ()
    """Files or patterns: CSV, NDJSON, JSON, Parquet or Excel, packed or not."""

    stops: Path | None = None
    """A GTFS feed, its stops.txt, or a CSV of the same columns plus line, zone and mode."""

    interval: int | None = None
    """The minutes that each count covers (1440 for a day), if the times do not show it."""

    replace: bool = False
    """Put the files in place of what is stored for their stops and intervals (taps: hours)."""

    add: bool = False
    """Add taps without ids even if they look like a copy of some already stored."""

    @field_validator("interval")
    @classmethod
    def _known_interval(cls, minutes: int | None) -> int | None:
        if minutes not in (*INTERVALS, None):
            raise ValueError(f"counts must be for {KNOWN_INTERVALS} (1440)")
        return minutes


def load(workspace: Workspace, options: LoadOptions) -> Report:
    with advising(options, workspace.database.path):
        return _load(workspace, options)


def _load(workspace: Workspace, options: LoadOptions) -> Report:
    if not options.files and not options.stops:
        raise InputError("there is nothing to load: give some files, or `--stops`")
    stops = read_stops_file(options.stops, options.encoding) if options.stops else None
    files = open_files(_expanded(options.files), options)
    with (
        workspace.pauses.pausing(workspace.clock),
        folding(workspace.database, workspace.memory, options, workspace.clock.now()) as fold,
    ):
        remember_network(fold.transaction, options)
        fold.calendar = read_calendar(fold.transaction)
        if stops:
            write_stops(fold.transaction, stops)
        results = Loader(
            fold,
            Normaliser(options, options, fold.calendar, fold.now),
            options.interval,
            options.replace,
            options.add,
            workspace.executor if workspace.settings.dask else None,
            workspace.progress,
        ).load(files)
        undescribed = _undescribed(fold.transaction) if stops else []
    notes = [
        f"{result.file.path.name}: {note}"
        for result in results
        for note in (*result.file.notes, *_notes(result))
    ]
    if fold.calendar.timezone == "UTC" and not options.timezone and files:
        notes.append(
            "No time zone was given, so hours and days are those of UTC. For a network "
            "elsewhere, load a new database with `--timezone`."
        )
    if undescribed:
        notes.append(
            f"{len(undescribed):,} stops have counts but no description, such as "
            f"{undescribed[0]!r}: check that both files spell the ids alike."
        )
    return _report(results, stops, notes)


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


def _undescribed(reader: Reader) -> list[str]:
    return sorted(set(read_places(reader, "stop")) - set(read_stops(reader).frame["stop"]))


def _notes(result: FileResult) -> list[str]:
    tally, column = result.tally, result.file.fields.get("id")
    if column and tally.counted and tally.repeated > tally.received * _SUSPECT_SHARE_REPEATED:
        return [
            *result.notes,
            f"{tally.repeated:,} rows repeat a value of the column {column!r}. If that is not "
            "unique to a tap, load again with `--column id= --replace`.",
        ]
    return result.notes


def _report(results: list[FileResult], stops: Stops | None, notes: list[str]) -> Report:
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
    described = stops.frame.height if stops else 0
    sentences = [f"Loaded {entries:,} entries and {exits:,} exits."] if results else []
    sentences += [f"Described {counted(described, 'stop')}."] if stops else []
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
