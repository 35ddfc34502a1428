"""Each stop's equation on its cluster's representative, and the tests of that equation."""

from typing import Any

import polars as pl

from tapshift.batch.salamanca.breakaways import RECENT_DAYS
from tapshift.batch.salamanca.johansen import CRITICAL_TRACES
from tapshift.batch.salamanca.survey import Survey
from tapshift.errors import NotFoundError
from tapshift.service.clustering import (
    SurveyOptions,
    kind_surveyed,
    named,
    riders_at,
    scope_in_words,
    scope_of,
    survey_for,
)
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.wording import counted

_CAUTION = (
    "Counts are close to stationary, so nearly any stop passes. Only `tapshift backtest` shows "
    "whether the maps forecast well."
)


class CointegrationOptions(SurveyOptions):
    stop: str | None = None
    """Only this stop, with its fitted values and residuals."""


def cointegration(workspace: Workspace, options: CointegrationOptions) -> Report:
    surveyed, stops = survey_for(workspace, options), workspace.history.stops()
    rows = (
        surveyed.maps.sort(
            "cluster", -pl.col("r2").fill_null(0), nulls_last=True, maintain_order=True
        )
        .insert_column(1, named(stops).alias("name"))
        .insert_column(4, named(stops, "representative").alias("representative_name"))
    )
    document = {**scope_of(surveyed), "trace_critical": CRITICAL_TRACES}
    if options.stop is None:
        blocks = [_summary(surveyed, rows), *_breakaways(rows), *_equations(rows), *_untested(rows)]
        return Report(rows, {**document, "stops": rows}, blocks)
    rows = rows.filter(stop=options.stop)
    if rows.is_empty():
        raise NotFoundError(
            f"there is no stop {options.stop!r} with counts on those days: "
            "give an id as `tapshift clusters --format csv` prints it"
        )
    series = _series(workspace, surveyed, rows.row(0, named=True))
    blocks = [*_breakaways(rows), *_equations(rows), *_untested(rows), Block("Fit", table=series)]
    return Report(series, {**document, "stops": rows, "series": series}, blocks)


def _series(workspace: Workspace, surveyed: Survey, stop: dict[str, Any]) -> pl.DataFrame:
    """All but `time` and `actual` may be null, for a stop that has no equation."""
    days = list(surveyed.days)
    series = riders_at(workspace, surveyed, stop["stop"], days).rename({"riders": "actual"})
    leader = stop["representative"]
    led_by = riders_at(workspace, surveyed, leader, days)["riders"] if leader else None
    intercept, slope = (pl.lit(stop[name], pl.Float64) for name in ("intercept", "slope"))
    return (
        series.with_columns(representative=pl.lit(led_by, pl.Int64))
        .with_columns(fitted=intercept + slope * pl.col("representative"))
        .with_columns(residual=pl.col("actual") - pl.col("fitted"))
    )


def _summary(surveyed: Survey, rows: pl.DataFrame) -> Block:
    tested = rows.drop_nulls("rank")
    return Block(
        sentences=[
            f"Of {counted(tested.height, kind_surveyed(surveyed))} tested on "
            f"{scope_in_words(surveyed)}, "
            f"{(tested['rank'] > 0).sum():,} pass Johansen's trace test at 5% "
            f"(above {CRITICAL_TRACES[0]:.2f}) and {tested['residuals_stationary'].sum():,} "
            "have stationary residuals.",
            _CAUTION,
        ]
    )


def _breakaways(rows: pl.DataFrame) -> list[Block]:
    table = (
        rows.drop_nulls("breakaway")
        .sort("breakaway", maintain_order=True)
        .select("stop", "name", "cluster", pl.col("breakaway").alias("riders / due"))
    )
    sentence = f"These have not moved with their cluster on any of the last {RECENT_DAYS} days."
    return [] if table.is_empty() else [Block("Broken away", [sentence], table)]


def _equations(rows: pl.DataFrame) -> list[Block]:
    blocks = []
    for (cluster, leader), members in rows.drop_nulls("rank").group_by(
        "cluster", "representative_name", maintain_order=True
    ):
        equations = [
            f"{intercept:z.2f} {'-' if slope < 0 else '+'} {abs(slope):.3f} R{cluster}"
            for intercept, slope in members.select("intercept", "slope").iter_rows()
        ]
        table = members.select(
            "stop",
            "name",
            equation=pl.Series(equations),
            R2="r2",
            trace="trace_0",
            rank="rank",
            ADF="residual_statistic",
            stationary=pl.when("residuals_stationary").then(pl.lit("yes")).otherwise(pl.lit("no")),
            status="status",
        )
        blocks.append(Block(f"Cluster {cluster}: R{cluster} is {leader}", table=table))
    return blocks


def _untested(rows: pl.DataFrame) -> list[Block]:
    table = rows.filter(pl.col("rank").is_null()).sort("status", "reason", "stop")
    table = table.select("stop", "name", "status", "reason")
    return [] if table.is_empty() else [Block("Not tested", table=table)]
