"""What the commands that forecast have in common: which series, and what they are made from."""

from datetime import datetime
from typing import Literal

import polars as pl

from tapshift.batch.baseline.expected import DAILY_HISTORY_DAYS
from tapshift.batch.baseline.past import Past
from tapshift.batch.baseline.seasons import DAYS_KEPT
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import NotFoundError
from tapshift.places import Measure, PlaceKind, SeriesKind
from tapshift.service.workspace import Workspace
from tapshift.settings.section import CommaList, Section
from tapshift.store.history import History
from tapshift.stream.expectations import Basis


class Series(Section):
    by: Literal[PlaceKind, "network"] | None = None
    """The kind of place to forecast. By default stops, or routes where no rider has a stop."""

    measure: Literal["entries", "exits"] = "entries"
    """The riders to forecast."""

    only: CommaList = ()
    """Show only these places."""


def kind_for(series: Series, basis: Basis) -> SeriesKind:
    links = basis.hierarchy.links
    has_stops = links.filter(kind="network").height > links.filter(kind="stop").height
    return series.by or (
        "stop" if has_stops or len(basis.hierarchy.places("route")) < 2 else "route"
    )


def read_years(workspace: Workspace, known: datetime, measure: Measure, more_days: int = 0) -> Past:
    """The day totals that seasons are learned from."""
    more_days += DAYS_KEPT - DAILY_HISTORY_DAYS
    history, results = workspace.history, workspace.database
    return Basis.read(history, results, known, DAY_MINUTES, measure, more_days=more_days).past()


def narrowed(rows: pl.DataFrame, series: Series, by: SeriesKind, history: History) -> pl.DataFrame:
    """The rows of the places asked for, whose ids are in `stop`, each with its `name`."""
    only = history.counted_as(by, series.only)
    if unknown := sorted(set(only) - set(rows["stop"].unique())):
        raise NotFoundError(
            f"{by} {unknown[0]!r} has no recent {series.measure}: see `tapshift counts --by {by}`"
        )
    names = history.stops().names if by == "stop" else {}
    rows = rows.filter(pl.col("stop").is_in(only)) if only else rows
    return rows.with_columns(name=pl.col("stop").replace(names))
