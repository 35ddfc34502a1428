"""Writing counts to a file for other tools."""

from pathlib import Path
from typing import Literal

import polars as pl

from tapshift.calendar import Calendar
from tapshift.errors import InputError
from tapshift.places import UNLOCATED
from tapshift.service.operations.counts import DURATIONS, CountsOptions, counts
from tapshift.service.rendering import for_spreadsheets
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.service.writing import replacing
from tapshift.store.counts import MEASURES
from tapshift.store.stops import read_stop_totals


class ExportOptions(CountsOptions):
    file: Path
    """The file to write: .csv or .parquet."""

    layout: Literal["counts", "tides"] = "counts"
    """The columns of the `counts` command, or those of TIDES `station_activities`."""


def export(workspace: Workspace, options: ExportOptions) -> Report:
    target, calendar = options.file, workspace.history.calendar()
    if target.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{target.name} must end in .csv or .parquet")
    if options.layout == "tides" and options.by != "stop":
        raise InputError("TIDES station_activities are by stop: leave out `--by`")
    if workspace.database.path and target.resolve() == workspace.database.path.resolve():
        raise InputError(f"{target} is the database itself")
    report = counts(workspace, options)
    rows = report.rows
    if options.layout == "tides":
        with workspace.database.read() as reader:
            totals = read_stop_totals(reader)
        rows = _station_activities(_only_given(rows, totals), calendar, options.every)
    _write(rows, target, calendar.timezone)
    return Report(pl.DataFrame({"file": [str(target)], "rows": [rows.height]}), notes=report.notes)


def _only_given(rows: pl.DataFrame, totals: pl.DataFrame) -> pl.DataFrame:
    """TIDES leaves empty what is not known: the stop, or the exits of one that never has any."""
    rows = rows.with_columns(pl.col("stop").replace(UNLOCATED, None))
    return rows.with_columns(
        pl.when(
            pl.col("stop").is_in(totals.filter(pl.col(name) > 0)["stop"].implode())
            | (pl.col(name).sum().over("stop") > 0)
        ).then(name)
        for name in MEASURES
    )


def _station_activities(rows: pl.DataFrame, calendar: Calendar, every: str) -> pl.DataFrame:
    start = pl.col("time")
    day = calendar.service_days(start)
    length = DURATIONS[every]
    within_a_day = every in ("15min", "hour")
    end = (
        start.dt.offset_by(length)
        if within_a_day
        else calendar.day_starts(day.dt.offset_by(length))
    )
    return rows.select(
        service_date=day,
        stop_id="stop",
        time_period_start=start,
        time_period_end=end,
        total_entries="entries",
        total_exits="exits",
    )


def _write(rows: pl.DataFrame, target: Path, timezone: str) -> None:
    with replacing(target) as partial:
        if target.suffix.lower() == ".csv":
            for_spreadsheets(rows, timezone).write_csv(partial)
        else:
            local = pl.col(pl.Datetime("us", "UTC")).dt.convert_time_zone(timezone)
            rows.with_columns(local).write_parquet(partial)
