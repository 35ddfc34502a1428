"""The cheap half of the method: clusters, representatives and maps, with no model fitted."""

from datetime import date
from typing import Annotated

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Indices
from tapshift.batch.salamanca import maps, screening
from tapshift.batch.salamanca.breakaways import breakaways
from tapshift.batch.salamanca.clustering import Clustering, cluster_stops
from tapshift.batch.salamanca.panel import Panel
from tapshift.batch.salamanca.state import AS_COLUMNS, State, StoredFloats, stored_frame
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.settings.clusters import ClusterSettings

DEFAULTS = ClusterSettings()

REPRESENTATIVE = "representative"
COINTEGRATED = "cointegrated"
NOT_COINTEGRATED = "not cointegrated"
NOT_TESTABLE = "not testable"
SET_ASIDE = "set aside"

MAPS = pl.Schema(
    {
        "stop": pl.String(),
        "cluster": pl.Int64(),
        "representative": pl.String(),
        "status": pl.String(),
        "reason": pl.String(),  # Why a stop is not testable or is set aside.
        "riders_a_day": pl.Float64(),
        **maps.STATISTICS,
        "breakaway": pl.Float64(),  # If it has broken away: its riders, over those that were due.
    }
)


class Survey(State):
    minutes: int
    clustering: Clustering
    days: dict[date, int]  # The window of the maps, with a fingerprint of each day's counts.
    sums: StoredFloats
    maps: Annotated[pl.DataFrame, stored_frame(MAPS), AS_COLUMNS]

    @property
    def last_day(self) -> date:
        return max(self.days)

    def panel(self, history: Grid) -> Panel:
        """The history in this survey's hours of service."""
        return Panel.of(history).during(self.clustering.hours)


def survey(
    history: Grid, settings: ClusterSettings = DEFAULTS, previous: Survey | None = None
) -> Survey:
    """Cluster the stops on the latest days, and map each one. `previous` lends its cluster ids."""
    all_hours = Panel.of(history)
    recent = all_hours.window()
    _require_days(recent)
    hours = recent.hours_of_service(_ordinary(recent))
    window = all_hours.during(hours).window()
    _require_days(window)
    columns = _ordinary(window)
    columns = columns[~screening.quiet(window)[columns]]
    if not len(columns):
        raise NotEnoughDataError(
            "no stop can be clustered: each has under one rider an hour, is constant, "
            "or has just opened or closed"
        )
    earlier = previous.clustering if previous else None
    clustering = cluster_stops(window, columns, settings, earlier)
    return _surveyed(window, clustering, maps.window_sums(window, maps.memberships(clustering)))


def advance(previous: Survey, panel: Panel) -> Survey:
    """The same clusters, with their maps moved on to the panel's latest days."""
    window, members = panel.window(), maps.memberships(previous.clustering)
    first, last = min(previous.days), previous.last_day
    unchanged = panel.between(first, last).fingerprints() == previous.days
    overlap = len(window.between(first, last).steps)
    if unchanged and window.days[0] >= first and overlap >= maps.FEWEST_STEPS:
        dropped = sum(day < window.days[0] for day in previous.days)
        added = sum(day > last for day in window.days)
        span = panel.between(first, window.days[-1])
        sums = maps.slid_sums(previous.sums, span, members, dropped, added)
    else:
        sums = maps.window_sums(window, members)
    return _surveyed(window, previous.clustering, sums)


def _require_days(window: Panel) -> None:
    needed = window.spans.fewest_to_cluster
    if len(window.days) < needed:
        raise NotEnoughDataError(
            f"clusters need {needed} whole days of counts among the last {window.spans.window}, "
            f"and there are {len(window.days)}: load more days"
        )


def _ordinary(window: Panel) -> Indices:
    """The stops that may shape the result for others. Of identical stops, one does."""
    left_out = screening.oddities(window) | screening.copies(window)
    return np.flatnonzero([stop not in left_out for stop in window.stops])


def _surveyed(window: Panel, clustering: Clustering, sums: Floats) -> Survey:
    members = maps.memberships(clustering)
    odd = screening.oddities(window)
    for copy, original in screening.copies(window).items():
        odd.setdefault(copy, f"identical to {original}")
        odd.setdefault(original, f"identical to {copy}")
    away = breakaways(window, clustering)
    riders = window.values.sum(axis=1).mean(axis=0, dtype=np.float64)
    stops = pl.DataFrame(
        {
            "stop": window.stops,
            "riders_a_day": riders,
            "quiet": screening.quiet(window),
            "oddity": pl.Series([odd.get(stop) for stop in window.stops], dtype=pl.String),
            "breakaway": pl.Series([away.get(stop) for stop in window.stops], dtype=pl.Float64),
        }
    )
    tested = maps.statistics(sums, window, members).filter(~pl.col("stop").is_in(list(odd)))
    table = stops.join(members, "stop", "left").join(tested, "stop", "left")
    labelled = _labelled(table, too_short=len(window.steps) < maps.FEWEST_STEPS)
    return Survey(
        minutes=window.minutes,
        clustering=clustering,
        days=window.fingerprints(),
        sums=sums,
        maps=labelled.select(MAPS.names()).sort("stop"),
    )


def _labelled(table: pl.DataFrame, *, too_short: bool) -> pl.DataFrame:
    leads = pl.col("stop") == pl.col("representative")
    untested = "too few days" if too_short else "an exact function of its representative or past"
    # The first that applies wins.
    cases = [
        (leads, REPRESENTATIVE, pl.lit(None, pl.String)),
        (pl.col("riders_a_day") == 0, NOT_TESTABLE, pl.lit("no riders in the hours of service")),
        (pl.col("oddity").is_not_null(), NOT_TESTABLE, pl.col("oddity")),
        (pl.col("quiet"), SET_ASIDE, pl.lit(screening.QUIET)),
        (pl.col("cluster").is_null(), NOT_TESTABLE, pl.lit("not clustered yet")),
        (pl.col("rank").is_null(), NOT_TESTABLE, pl.lit(untested)),
        (pl.col("rank") == 0, NOT_COINTEGRATED, pl.lit(None, pl.String)),
    ]
    return table.with_columns(
        status=pl.coalesce(
            *(pl.when(case).then(pl.lit(status)) for case, status, _ in cases), pl.lit(COINTEGRATED)
        ),
        reason=pl.when(~leads.fill_null(False)).then(
            pl.coalesce(pl.when(case).then(reason) for case, _, reason in cases)
        ),
        intercept=pl.when(leads).then(0.0).otherwise("intercept"),
        slope=pl.when(leads).then(1.0).otherwise("slope"),
    )
