"""How well each place would have been forecast, from the stored history alone."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import polars as pl
import polars.selectors as cs
from pydantic import Field

from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.batch.forecasting.cross_validation import cross_validation
from tapshift.batch.forecasting.horizon import MOST_DAYS, MOST_DAYS_AHEAD, Every
from tapshift.calendar import DAY_MINUTES
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.places import PARTS, Place, SeriesKind
from tapshift.service.forecasting import Series, kind_for, narrowed, read_years
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.store.days import Days
from tapshift.stream.expectations import Basis, coarse_minutes
from tapshift.wording import counted

_ORIGINS, _FAR_ORIGINS, _FAR_APART = 21, 4, 91  # More are steadier, and each takes a forecast.
_WORST = 10
_TOTALS = pl.col("riders", "absolute_error", "judged", "covered").sum(), pl.max("origins")


class AccuracyOptions(Series):
    ahead: int | None = Field(None, ge=1, le=MOST_DAYS)
    """How many days each trial forecasts: by default 7, or 365 for months."""

    every: Every | None = None
    """What is scored. By default hours within a week, and days beyond that."""

    last: date | None = Field(None, alias="to")
    """The last service day to use. By default, the newest whole one."""


def accuracy(workspace: Workspace, options: AccuracyOptions) -> Report:
    history, measure = workspace.history, options.measure
    ahead = options.ahead or (365 if options.every == "month" else MOST_DAYS_AHEAD)
    days = history.days(measure=measure).whole(workspace.clock.now())
    days = days.where(pl.col("day") <= (options.last or date.max))
    far = ahead > MOST_DAYS_AHEAD or options.every == "month"
    origins = _origins(days, ahead, far=far)
    calendar, minutes = history.calendar(), coarse_minutes(days.minutes(origins[0]))
    every = options.every or ("day" if far else "hour")
    start, end = calendar.start_of(origins[0]), calendar.end_of(days.last)
    since = (days.last - origins[0]).days + 1
    recent = Basis.read(history, workspace.database, end, minutes, measure, more_days=since)
    years = read_years(workspace, end, measure, since) if far else None
    by = kind_for(options, recent)
    truth = _truth(recent, by, minutes if every == "hour" else DAY_MINUTES, start, end)
    past = recent.past()
    if only := [str(Place(by, one)) for one in history.counted_as(by, options.only)]:
        past, years = past.around(only), years and years.around(only)
    sums = workspace.compute(cross_validation, past, years, truth, by, every, origins, ahead)
    sums = narrowed(sums.rename({"place": "stop"}), options, by, history)
    rows = _ratios(sums.drop("name", "stop").group_by("days_ahead").agg(_TOTALS)).sort("days_ahead")
    each = _ratios(sums)
    unit = "day" if every == "hour" and minutes == DAY_MINUTES else every
    sentences = [
        f"{measure.capitalize()} by {by} and {unit}, forecast from {counted(len(origins), 'day')} "
        f"of {origins[0]}..{origins[-1]}, each from the counts before it.",
        "Error is the sum of absolute errors over the sum of riders. Coverage is the share of "
        "counts inside the 90% interval, where 20 riders or more were expected.",
    ]
    blocks = [Block("", sentences, _in_percent(rows))]
    if each["stop"].n_unique() > 1:
        whole = sums.group_by("stop", "name").agg(_TOTALS).top_k(_WORST, by="absolute_error")
        worst = _ratios(whole.sort("absolute_error", descending=True)).rename({"stop": by})
        worst = worst.drop("riders", *["name"] * (by != "stop"))
        hint = f"`--only {by.upper()}` shows one {by}, and `--format csv` all."
        blocks.append(Block("Where most riders were missed", [hint], _in_percent(worst)))
    each = each.drop("stop", "name") if by == "network" else each.rename({"stop": by})
    return Report(each, blocks=blocks)


def _origins(days: Days, ahead: int, *, far: bool) -> list[date]:
    """A long forecast is tried from dates a quarter apart, the last of which just fits."""
    usable = days.frame["day"][DAYS_TO_LEARN:]
    if far and len(usable):
        backs = (ahead - 1 + min(ahead, _FAR_APART) * step for step in range(_FAR_ORIGINS))
        due = (usable.filter(usable <= days.last - timedelta(days=back)).tail(1) for back in backs)
        usable = pl.concat(due).unique().sort()
    if usable.is_empty():
        needed = DAYS_TO_LEARN + (ahead if far else 1)
        raise NotEnoughDataError(
            f"scoring this needs {needed} whole days of counts, and there are "
            f"{len(days)}: load more" + ", or give a smaller --ahead" * far
        )
    return usable.tail(_ORIGINS).to_list()


def _truth(basis: Basis, by: SeriesKind, minutes: int, start: datetime, end: datetime) -> Grid:
    """Each place's own counts, under its id."""
    counts = basis.history.grid(PARTS if by == "stop" else [by], minutes, start, end, basis.measure)
    if by == "stop":
        stops = [part for part in counts.stops if Place.parse(part).kind == "stop"]
        counts = basis.hierarchy.summed(counts, [*stops, *basis.hierarchy.places("stop")])
    return replace(counts, stops=tuple(Place.parse(place).id for place in counts.stops))


def _ratios(sums: pl.DataFrame) -> pl.DataFrame:
    def ratio(part: str, whole: str) -> pl.Expr:
        return (pl.col(part) / pl.when(pl.col(whole) > 0).then(whole)).round(4)

    return sums.select(
        cs.by_name("stop", "name", "days_ahead", require_all=False),
        error=ratio("absolute_error", "riders"),
        coverage=ratio("covered", "judged"),
        riders="riders",
        days="origins",
    )


def _in_percent(rows: pl.DataFrame) -> pl.DataFrame:
    shown = rows.with_columns((pl.col("error", "coverage") * 100).round(1))
    names = {
        "error": "error %",
        "coverage": "coverage %",
        "days_ahead": "days ahead",
        "days": "trials",
    }
    return shown.rename(names, strict=False)
