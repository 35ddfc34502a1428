"""Working out which intervals a file of counts is for."""

from datetime import timedelta
from math import gcd

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.errors import InputError
from tapshift.store.counts import FINE_MINUTES
from tapshift.stream.files.refusals import UnclearError
from tapshift.stream.files.vocabulary import OVER_A_DAY, says
from tapshift.stream.ingest.mapping import shown

INTERVALS = (1, 5, 10, 15, 20, 30, HOUR_MINUTES, DAY_MINUTES)
KNOWN_INTERVALS = "1, 5, 10, 15, 20, 30 or 60 minutes, or a day"

_FEWEST_TO_SHOW_A_RHYTHM = 4
_FEWEST_WEEKS_OR_MONTHS = 3  # Two days that are a week apart are as likely picked to be compared.
_WEEK_DAYS = 7


def intervals_of(
    spans: pl.DataFrame, calendar: Calendar, given: int | None, days: pl.DataFrame
) -> pl.DataFrame:
    """Rows of `time`, `end` and `dated`, with their interval's `day`, `start` and `minutes`.

    The length is the `given` one, or else that up to each row's `end`, or else the one that the
    times show. `days` are those stored, whose interval settles it when the times are too few.
    """
    time = pl.col("time")
    spans = spans.with_columns(wall=_wall_time(time, calendar))
    if spans["dated"].all():
        days = days.clear()  # A bare date is a whole day, whatever is stored.
    if given or spans["end"].has_nulls():
        spans = spans.with_columns(minutes=given or _shown_interval(spans, calendar, days))
    else:
        spans = spans.with_columns(minutes=_stated_intervals(spans))
    daily, wall = pl.col("minutes") == DAY_MINUTES, pl.col("wall")
    # A day's count is for its date, even if it starts before the service day does.
    dated: pl.Expr = pl.when(wall.dt.date().n_unique() == wall.n_unique()).then(wall.dt.date())
    dated = dated.fill_null(pl.when(pl.col("end") - time > timedelta(hours=1)).then(wall.dt.date()))
    if _all_midnight_in_utc(spans):
        dated = time.dt.date()
    minutes = pl.col("minutes").clip(FINE_MINUTES)
    past = _minute_of_day(wall) % minutes
    if not spans.filter(~daily & (_minute_of_day(wall) % pl.col("minutes") > 0)).is_empty():
        raise InputError("some intervals do not start at a multiple of their length on the clock")
    return spans.with_columns(
        day=pl.coalesce(pl.when(daily).then(dated), calendar.service_days(time))
    ).with_columns(
        minutes.cast(pl.Int16),
        start=pl.when(daily)
        .then(calendar.day_starts(pl.col("day")))
        .otherwise(time.dt.truncate("1m") - pl.duration(minutes=past)),
    )


def _stated_intervals(spans: pl.DataFrame) -> pl.Series:
    # Some write the end as the interval's last second, and a day lasts 23 to 25 hours.
    lengths = ((spans["end"] - spans["time"]).dt.total_seconds() + 59) // 60
    lengths = lengths.set((lengths - DAY_MINUTES).abs() <= HOUR_MINUTES, DAY_MINUTES)
    # Local times make the interval in which clocks change an hour too long or too short.
    usual = lengths.mode().sort()[0]
    lengths = lengths.set((lengths - usual).abs() == HOUR_MINUTES, usual)
    odd = lengths.filter(~lengths.is_in(INTERVALS))
    if len(odd):
        raise InputError(
            f"an interval lasts {odd[0]} minutes, and counts must be for {KNOWN_INTERVALS}: "
            "give `--interval` to count each in the one that it starts in"
        )
    return lengths


def _shown_interval(spans: pl.DataFrame, calendar: Calendar, days: pl.DataFrame) -> int:
    walls = spans["wall"].unique().sort()
    if (walls.dt.second() > 0).any():
        raise InputError(
            "it has a column of counts, but its times are not the starts of intervals: if the "
            "rows are taps, give `--column riders=NAME`, or `--column count=` to count each as one"
        )
    starts = set(pl.select(_minute_of_day(pl.lit(walls)).unique()).to_series())
    day_starts = pl.select(calendar.day_starts(pl.lit(walls).dt.date())).to_series()
    whole_days = starts == {0} or spans["time"].is_in(day_starts.implode()).all()
    step = DAY_MINUTES if whole_days or _all_midnight_in_utc(spans) else gcd(HOUR_MINUTES, *starts)
    gaps = walls.diff().drop_nulls().dt.total_minutes()
    if (gaps == step).any():
        return step if step in INTERVALS else 1
    _refuse_weeks_and_months(walls, step)
    _refuse_longer_intervals(gaps, step, len(starts))
    # One row for 08:00 may amend a day of quarter hours.
    touched = pl.select(calendar.service_days(pl.lit(spans["time"]))).to_series().implode()
    stored = days.filter(pl.col("day").is_in(touched), pl.col("given_until").is_not_null())
    step = gcd(step, *stored["minutes"])
    return step if step in INTERVALS else 1


def _refuse_weeks_and_months(walls: pl.Series, step: int) -> None:
    dates = walls.dt.date()
    edges = (dates.dt.month_start(), dates.dt.month_end())
    if step != DAY_MINUTES or len(dates) == 1:
        return
    has_rhythm = len(dates) >= _FEWEST_WEEKS_OR_MONTHS
    if any((dates == edge).all() for edge in edges) or (
        has_rhythm and dates.dt.day().n_unique() == 1
    ):
        raise _over_a_day("its rows are dated once a month, so they look like monthly counts")
    if has_rhythm and dates.dt.weekday().n_unique() == 1:
        raise _over_a_day("its rows are dated once a week, so they look like weekly counts")


def refuse_by_heading(heading: str, days: pl.Series) -> None:
    """One or two dates show no rhythm, but their column may be called `week_ending`."""
    if says(heading, OVER_A_DAY) and not (days.unique().sort().diff().dt.total_days() == 1).any():
        raise _over_a_day(
            f"its dates are headed {shown(heading)}, so its counts seem not to be daily"
        )


def _over_a_day(why: str) -> UnclearError:
    return UnclearError(
        f"{why}, and counts must be for {KNOWN_INTERVALS}: if each is for that one day, give "
        "`--interval 1440`",
        {"interval": DAY_MINUTES},
    )


def _refuse_longer_intervals(gaps: pl.Series, step: int, starts_a_day: int) -> None:
    if len(gaps) < _FEWEST_TO_SHOW_A_RHYTHM:
        return
    weeks = step == DAY_MINUTES and (gaps >= _WEEK_DAYS * DAY_MINUTES).all()
    hours = step == HOUR_MINUTES and gaps.n_unique() == 1 and starts_a_day * gaps[0] == DAY_MINUTES
    if weeks or (hours and starts_a_day > 1):
        raise InputError(
            f"its times are {gaps.sort()[0] // HOUR_MINUTES} hours or more apart, and counts must "
            f"be for {KNOWN_INTERVALS}: if they are, give that with `--interval`"
        )


def _wall_time(times: pl.Expr, calendar: Calendar) -> pl.Expr:
    """Where clocks skip midnight, a date's first moment still reads as midnight."""
    wall, just_before = calendar.wall_time(times), calendar.wall_time(times - timedelta(seconds=1))
    return (
        pl.when(wall.dt.date() != just_before.dt.date())
        .then(wall.dt.truncate("1d"))
        .otherwise(wall)
    )


def _all_midnight_in_utc(spans: pl.DataFrame) -> bool:
    """Databases and data frames write a bare date this way."""
    times = spans["time"]
    return times.n_unique() > 1 and pl.select(_is_midnight(pl.lit(times)).all()).item()


def _is_midnight(times: pl.Expr) -> pl.Expr:
    return _minute_of_day(times) == 0


def _minute_of_day(times: pl.Expr) -> pl.Expr:
    return times.dt.hour().cast(pl.Int32) * HOUR_MINUTES + times.dt.minute()
