"""The network's stops: those described, and those known only from their counts."""

import polars as pl

from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.stops import read_stop_totals


class StopsOptions(Section):
    search: str | None = None
    """Only stops whose id, name or line contains this."""

    platforms: bool = False
    """Also list platforms, whose taps count for their stations."""


def stops(workspace: Workspace, options: StopsOptions) -> Report:
    with workspace.history.database.read() as reader:
        totals = read_stop_totals(reader)
    rows = workspace.history.stops().frame.join(totals, on="stop", how="full", coalesce=True)
    rows = rows.with_columns(pl.col("lines").fill_null([]), pl.col("entries", "exits").fill_null(0))
    if not options.platforms:
        rows = rows.filter(pl.col("station").is_null()).drop("station")
    if options.search:
        words = pl.concat_list("stop", "name", "lines").list.join("\n").str.to_lowercase()
        rows = rows.filter(words.str.contains(options.search.lower(), literal=True))
    rows = rows.sort("stop")
    # A table rounds numbers, and a hundredth of a degree is a kilometre.
    table = rows.with_columns(pl.col("lat", "lon").round(5).cast(pl.String))
    notes = ["There are no stops to show."] if rows.is_empty() else []
    return Report(rows, blocks=[Block(table=table)], notes=notes)
