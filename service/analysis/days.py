"""Which stored days are whole, and so fit to be compared or learned from."""

from datetime import timedelta

import polars as pl

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.service.workspace import Workspace

DAY_GRACE = timedelta(minutes=1)  # Taps that come later still amend the day.
_SLACK_SECONDS = timedelta(hours=3).total_seconds()
_NEARLY_ALL = 0.95
_WEEK = 7


def whole_days(workspace: Workspace, calendar: Calendar) -> pl.DataFrame:
    """The rows of `History.days` for days that are over and whose data runs from end to end."""
    today = calendar.day_of(workspace.clock.now() - DAY_GRACE)
    partial = (_cut_short(calendar) | _began_late(calendar)).fill_null(False)
    return workspace.history.days().filter(pl.col("day") < today, ~partial)


def _cut_short(calendar: Calendar) -> pl.Expr:
    """Short of riders, and over hours earlier than any of the seven days before it.

    That is an export that was cut, a feed that failed or a backlog still being read.
    """
    day, riders = pl.col("day"), pl.col("riders")
    ends_at = _seconds_into_day("newest", calendar)
    return pl.all_horizontal(
        pl.col("minutes") < DAY_MINUTES,
        ends_at < ends_at.rolling_min(_WEEK, min_samples=1).shift() - _SLACK_SECONDS,
        riders < _NEARLY_ALL * riders.rolling_median(_WEEK, min_samples=1).shift(),
        (pl.row_index() >= _WEEK) | (day == day.max()),  # The first Sunday may simply be short.
    )


def _began_late(calendar: Calendar) -> pl.Expr:
    """After a gap, and starting hours later than any of the seven days after it.

    That is the day on which the feed was turned on.
    """
    starts_at = _seconds_into_day("oldest", calendar)
    latest_start_after = starts_at.reverse().rolling_max(_WEEK, min_samples=1).shift().reverse()
    return pl.all_horizontal(
        pl.col("day").diff().ne_missing(timedelta(days=1)),
        starts_at > latest_start_after + _SLACK_SECONDS,
    )


def _seconds_into_day(column: str, calendar: Calendar) -> pl.Expr:
    return (pl.col(column) - calendar.day_starts(pl.col("day"))).dt.total_seconds()
