"""The ledger of loads, and the undoing of one."""

from datetime import datetime
from pathlib import PurePath

import polars as pl
from pydantic import Field

from tapshift.errors import InputError, NotFoundError
from tapshift.periods import instant
from tapshift.service.operations.changes import changing
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.counts import FINE_MINUTES, read_counts
from tapshift.store.database import Reader
from tapshift.store.loads import FILES, Load, read_files, read_ledger, read_loads
from tapshift.store.untraced import read_untraced
from tapshift.stream.ingest.fold import Fold
from tapshift.stream.ledger.refusals import local
from tapshift.stream.ledger.unloading import ALL_TIME, Span, unload
from tapshift.wording import listed

_FILES_NAMED = 2


class LoadsOptions(Section):
    pass


class UnloadOptions(Section):
    load: str = Field(coerce_numbers_to_str=True)
    """Its number, the name of one of its files, or a live source such as `kafka:taps`."""

    first: str | None = Field(None, alias="from")
    """Of a live source, only the taps from this service day, or local time (2025-06-07T22:00)."""

    last: str | None = Field(None, alias="to")
    """Of a live source, only the taps up to the end of this service day, or before this time."""

    dry_run: bool = False
    """Show the totals before and after, and change nothing."""


def loads(workspace: Workspace, options: LoadsOptions) -> Report:
    with workspace.database.read() as reader:
        ledger = read_ledger(reader)
    names = [listed(files, _FILES_NAMED) if files else None for files in ledger["files"].to_list()]
    table = ledger.with_columns(
        id=pl.col("id").cast(pl.String), files=pl.Series(names, dtype=pl.String)
    )
    table = table if ledger["displaced"].sum() else table.drop("displaced")
    rows = ledger.with_columns(pl.col("files").list.join("|"))
    notes = ["Nothing has been loaded yet."] if ledger.is_empty() else []
    return Report(rows, ledger, [Block(table=table)], notes)


def remove(workspace: Workspace, options: UnloadOptions) -> Report:
    with changing(workspace, workspace.settings, keep=not options.dry_run) as (fold, change):
        load = find_load(fold.transaction, options.load)
        untraced = read_untraced(fold.transaction).filter("forgotten", load=load.load).height
        unload(fold, load.load, _span(fold, load, options))
    notes = []
    if untraced:
        notes.append(
            "Some of its taps were too old to be known one by one. If another file repeated "
            "those, load that one again with `--replace`."
        )
    before, after = change.before.sums, change.after.sums
    rows = pl.DataFrame([{"totals": "before", **before}, {"totals": "after", **after}])
    return change.told(Report(rows, {"load": load.load}, [Block()], notes))


def find_load(reader: Reader, name: str) -> Load:
    every = read_loads(reader)
    with_file = {file.load for file in read_files(reader) if file.name == PurePath(name).name}
    found = [load for load in every if name == str(load.load)] or [
        load
        for load in every
        if (load.load in with_file if load.source == FILES else load.source == name)
    ]
    if not found:
        raise NotFoundError(f"there is no load {name!r}: `tapshift loads` lists them")
    if len(found) > 1:
        numbers = listed([str(load.load) for load in found])
        raise InputError(f"loads {numbers} each have a file of that name: give one's number")
    (load,) = found
    files = sum(file.load == load.load for file in read_files(reader))
    if files > 1 and name not in (str(load.load), load.source):
        raise InputError(f"load {load.load} has other files too, and goes whole: give its number")
    return load


def _span(fold: Fold, load: Load, options: UnloadOptions) -> Span:
    if options.first is None and options.last is None:
        return ALL_TIME
    if load.source == FILES:
        raise InputError(
            "a load of files is removed whole: `--from` and `--to` are for live sources"
        )
    start, end = ALL_TIME.start, ALL_TIME.end
    if options.first is not None:
        start = _between_intervals(fold, load, instant(options.first, fold.calendar, ends=False))
    if options.last is not None:
        end = _between_intervals(fold, load, instant(options.last, fold.calendar, ends=True))
    if end <= start:
        raise InputError("`--to` must come after `--from`")
    return Span(start, end)


def _between_intervals(fold: Fold, load: Load, edge: datetime) -> datetime:
    """Refuse an edge that would cut a stored sum in two."""
    calendar = fold.calendar
    held = read_counts(fold.transaction, [calendar.day_of(edge)]).filter(load=load.load)
    for minutes in {FINE_MINUTES, *held["minutes"]}:
        start = pl.select(calendar.floor(pl.lit(edge), minutes)).item()
        if start != edge:
            raise InputError(
                f"that source is stored by {minutes} minutes there, so a span cannot begin or "
                f"end inside one such interval: the last began at {local(start, calendar)}"
            )
    return edge
