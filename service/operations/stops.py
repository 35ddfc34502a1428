"""The network's stops: those described, and those known only from their counts."""

import shlex

import polars as pl

from tapshift.errors import InputError, NotFoundError
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.counts import read_places
from tapshift.store.network import read_stops
from tapshift.store.stops import (
    read_attributes,
    read_merges,
    read_stations,
    read_stop_totals,
    write_merge,
)
from tapshift.stream.files.vocabulary import folded


class StopsOptions(Section):
    search: str | None = None
    """Only stops whose id, name or line contains this, whatever its accents and punctuation."""

    platforms: bool = False
    """Also list platforms, codes and merged ids, whose riders count for their `station`."""


class MergeOptions(Section):
    old: str
    """The id that is no longer used."""

    new: str
    """The id to count its riders under."""


class UnmergeOptions(Section):
    old: str
    """An id that was merged into another."""


def stops(workspace: Workspace, options: StopsOptions) -> Report:
    with workspace.history.database.read() as reader:
        totals, attributes = read_stop_totals(reader), read_attributes(reader)
    rows = workspace.history.stops().frame.join(totals, on="stop", how="full", coalesce=True)
    rows = rows.with_columns(pl.col("lines").fill_null([]), pl.col("entries", "exits").fill_null(0))
    if not options.platforms:
        rows = rows.filter(pl.col("station").is_null()).drop("station")
    if options.search:
        rows = _found(rows, options.search)
    further = attributes.filter(~pl.col("attribute").is_in(rows.columns))
    further = further.pivot("attribute", index="stop", values="value", sort_columns=True)
    rows = rows.join(further, on="stop", how="left").sort("stop")
    # A table rounds numbers, and a hundredth of a degree is a kilometre.
    table = rows.with_columns(pl.col("lat", "lon").round(5).cast(pl.String))
    notes = ["There are no stops to show."] if rows.is_empty() else []
    return Report(rows, blocks=[Block(table=table)], notes=notes)


def _found(rows: pl.DataFrame, sought: str) -> pl.DataFrame:
    """A search for punctuation alone is taken as it is spelt."""
    texts = pl.concat_list("stop", "name", "lines")
    known = rows.select(texts.explode().drop_nulls().unique()).to_series()
    bare = _bare(sought)
    hits = [text for text in known if (bare in _bare(text) if bare else sought in text)]
    return rows.filter(texts.list.eval(pl.element().is_in(hits)).list.any())


def _bare(text: str) -> str:
    return folded(text).replace(" ", "")


def merge(workspace: Workspace, options: MergeOptions) -> Report:
    old, new = options.old, options.new
    with workspace.database.write() as transaction:
        known = {*read_places(transaction, "stop"), *read_stops(transaction).frame["stop"]}
        for stop in (old, new):
            if stop not in known:
                raise NotFoundError(f"there is no stop {stop!r}: `tapshift stops` lists their ids")
        stations, merges = read_stations(transaction), read_merges(transaction)
        if stations.get(old, old) == stations.get(new, new):
            raise InputError(f"{old!r} and {new!r} already count as one stop")
        if old in merges:
            raise InputError(f"{old!r} is merged into {merges[old]!r}: {_undo(old)} undoes that")
        write_merge(transaction, old, new)
    sentence = f"The riders of {old!r}, past and future, now count for {new!r}."
    return _changed(old, new, f"{sentence} {_undo(old)} undoes it.")


def unmerge(workspace: Workspace, options: UnmergeOptions) -> Report:
    with workspace.database.write() as transaction:
        if not (new := read_merges(transaction).get(options.old)):
            raise NotFoundError(f"{options.old!r} is not merged into another stop")
        write_merge(transaction, options.old, None)
    return _changed(options.old, new, f"{options.old!r} no longer counts for {new!r}.")


def _undo(old: str) -> str:
    return f"`{shlex.join(['tapshift', 'stops', 'unmerge', old])}`"


def _changed(old: str, new: str, sentence: str) -> Report:
    return Report(pl.DataFrame({"old": [old], "new": [new]}), blocks=[Block(sentences=[sentence])])
