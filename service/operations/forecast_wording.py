"""A forecast as people read it, and what it cannot know."""

from collections import Counter

import polars as pl
import polars.selectors as cs

from tapshift.batch.baseline.seasons import DAYS_FOR_A_YEAR, DAYS_FOR_GROWTH
from tapshift.batch.forecasting.horizon import (
    MOST_DAYS_AHEAD,
    Horizon,
)
from tapshift.batch.forecasting.result import Forecast
from tapshift.batch.forecasting.spans import Span
from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.places import SeriesKind
from tapshift.service.report import Block
from tapshift.stream.expectations import Basis
from tapshift.wording import counted

_STOPS_IN_FULL, _STOPS_SUMMED = 3, 20
_HOLIDAYS_NAMED = 4


def notes_of(basis: Basis, span: Span, result: Forecast) -> list[str]:
    notes, last_day = _holidays(span.horizon, basis.calendar), basis.days.last
    if basis.minutes == DAY_MINUTES and span.every == "hour":
        notes.append("The counts are daily, so each row is a whole service day.")
    if (basis.calendar.day_of(span.horizon.start) - last_day).days > MOST_DAYS_AHEAD:
        notes.append(f"The counts end on {last_day}: this assumes that nothing has changed since.")
    if span.years:
        notes += _unknowable(span.years.parts.days_with_data())
    if "first event" in result.methods:
        notes.append("An event at a place that has had none is forecast without its crowd.")
    if basis.calendar.country is None:
        notes.append("No country is set, so public holidays are forecast as ordinary days.")
    return notes


def _holidays(horizon: Horizon, calendar: Calendar) -> list[str]:
    days = calendar.intervals(horizon.start, horizon.end, DAY_MINUTES)["day"]
    named = [f"{day} is a holiday: {name}." for day in days if (name := calendar.holiday(day))]
    if len(named) > _HOLIDAYS_NAMED:
        return [f"The forecast allows for {len(named)} holidays."]
    return named


def _unknowable(days: int) -> list[str]:
    if days < DAYS_FOR_A_YEAR:
        return [
            f"There are {counted(days, 'day')} of counts, less than a year. The terms, festivals "
            "and seasons of the months not seen cannot be known, and nor can growth. Those months "
            "are forecast at the usual level, with wider intervals."
        ]
    if days < DAYS_FOR_GROWTH:
        return ["With under a year and a half of counts, growth cannot be told from the season."]
    return []


def blocks_of(
    rows: pl.DataFrame, by: SeriesKind, measure: str, horizon: Horizon, calendar: Calendar
) -> list[Block]:
    riders = pl.col("mean").sum().round().cast(pl.Int64)
    stops = (
        rows.group_by("stop", "name", "method")
        .agg(riders=riders, peak=pl.col("forecast").max().cast(pl.Int64))
        .sort(["riders", "stop"], descending=[True, False])
    )
    methods = ", ".join(
        f"{name} {count:,}" for name, count in Counter(stops["method"]).most_common()
    )
    # A stop on two lines counts for both, so the lines' sum would be more than the network's.
    in_all = "" if by != "line" or stops.height == 1 else ", summed over lines,"
    sentences = [
        f"{rows['mean'].sum():,.0f} {measure}{in_all} are expected "
        f"from {horizon.start.astimezone(calendar.zone):%a %Y-%m-%d %H:%M}.",
        *([f"{by.capitalize()}s by method: {methods}."] if by != "network" else []),
    ]
    covered = cs.by_name("days", require_all=False)
    if stops.height <= _STOPS_IN_FULL:
        columns = pl.col("forecast", "lower", "upper").round().cast(pl.Int64)
        shown = rows.select("time", covered, *["name"] * (by != "network"), columns)
        return [Block("", sentences, shown)]
    if rows["time"].n_unique() == 1:  # The peak would only repeat the total, as a median.
        stops = stops.drop("peak")
    hint = f"`--only {by.upper()}` shows a {by}'s 90% intervals, and `--format csv` those of all."
    return [
        Block("", sentences, rows.group_by("time", covered).agg(riders=riders).sort("time")),
        Block(f"Busiest {by}s", [hint], stops.head(_STOPS_SUMMED).rename({"stop": by})),
    ]
