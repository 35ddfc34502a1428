"""Each service day from the first stored to the last, and whether the data covers it."""

from datetime import date

import polars as pl

from tapshift.calendar import HOUR_MINUTES
from tapshift.coverage import Coverage
from tapshift.periods import Period
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.days import DAY_GRACE
from tapshift.wording import counted


class CoverageOptions(Section):
    pass


def coverage(workspace: Workspace, options: CoverageOptions) -> Report:
    stored = workspace.history.days()
    calendar = stored.coverage.calendar
    days = Period(stored.first, stored.last).days() if stored else []
    today = calendar.day_of(workspace.clock.now() - DAY_GRACE)
    state = pl.coalesce(
        pl.when(pl.col("whole").is_null()).then(pl.lit("missing")),
        pl.when(pl.col("day") >= today).then(pl.lit("running")),
        pl.when("whole").then(pl.lit("whole")).otherwise(pl.lit("partial")),
    )
    rows = (
        pl.DataFrame(
            {"day": days, "holiday": [calendar.holiday(day) or None for day in days]},
            {"day": pl.Date, "holiday": pl.String},
        )
        .join(stored.frame, "day", "left", maintain_order="left")
        .with_columns(state=state, exits=pl.col("riders") - pl.col("entries"))
    )
    lacking = {day: _lacking(stored.coverage, day) for day in rows.filter(state="partial")["day"]}
    hours = pl.Series([lacking.get(day) for day in days], dtype=pl.String)
    rows = rows.select("day", "state", "entries", "exits", "minutes", "holiday", lacking=hours)
    return Report(rows, blocks=[_gaps(rows)])


def _lacking(covered: Coverage, day: date) -> str:
    """The local hours that cannot be relied on, such as "09-13, 21-03"."""
    calendar = covered.calendar
    hours = calendar.intervals(calendar.start_of(day), calendar.end_of(day), HOUR_MINUTES)
    runs = (
        hours.select(
            hour=calendar.wall_time(pl.col("time")).dt.hour(),
            known=pl.Series(covered.covers(hours, HOUR_MINUTES)),
        )
        .group_by(pl.col("known").rle_id().alias("run"), "known", maintain_order=True)
        .agg(first=pl.first("hour"), end=pl.last("hour") + 1)
        .filter(~pl.col("known"))
    )
    return ", ".join(f"{first:02}-{end:02}" for first, end in runs.select("first", "end").rows())


def _gaps(rows: pl.DataFrame) -> Block:
    if rows.is_empty():
        return Block(sentences=["There are no counts yet."])
    runs = (
        rows.group_by(pl.struct("state", "lacking").rle_id().alias("run"), maintain_order=True)
        .agg(
            pl.first("day").alias("from"),
            pl.last("day").alias("to"),
            pl.len().alias("days"),
            pl.first("state", "lacking"),
        )
        .filter(pl.col("state").is_in(["partial", "missing"]))
    )
    whole, partial, missing = (
        rows.filter(state=state).height for state in ("whole", "partial", "missing")
    )
    sentence = (
        f"From {rows['day'][0]} to {rows['day'][-1]}: {counted(whole, 'whole day')}, "
        f"{partial:,} partial and {missing:,} missing."
    )
    return Block(sentences=[sentence], table=runs.drop("run").rename({"lacking": "hours lacking"}))
