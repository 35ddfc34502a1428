"""Finding the riders that two sets of rows both claim."""

from collections.abc import Mapping, Sequence
from math import lcm

import polars as pl

from tapshift.calendar import Calendar
from tapshift.store.counts import MEASURES, for_each_time


def overlaps(
    rows: pl.DataFrame, others: pl.DataFrame, calendar: Calendar, on: Sequence[str] = ("stop",)
) -> pl.Series:
    """Whether each row shares some time with one of `others` that is alike in the columns `on`.

    Both have the `time` at which an interval starts, and its `minutes`.
    """
    found = pl.repeat(False, rows.height, eager=True)
    numbered = rows.select("time", "minutes", *on).with_row_index("row")
    for (own_minutes,), own in numbered.group_by("minutes"):
        for (other_minutes,), other in others.select("time", "minutes", *on).group_by("minutes"):
            start = calendar.floor(pl.col("time"), lcm(own_minutes, other_minutes))
            shared = own.with_columns(time=for_each_time(own, start)).join(
                other.with_columns(time=for_each_time(other, start)),
                on=["time", *on],
                how="semi",
                nulls_equal=True,
            )
            found.scatter(shared["row"], True)
    return found


def shares_riders(rows: pl.DataFrame, others: pl.DataFrame, calendar: Calendar) -> pl.Series:
    """Whether a measure that each row gives is one for which `others` have riders."""
    found = pl.repeat(False, rows.height, eager=True)
    for measure in MEASURES:
        claims = others.filter(pl.col(measure) > 0)
        found |= rows[measure].is_not_null() & overlaps(rows, claims, calendar)
    return found


def comparable(
    one: pl.DataFrame, other: pl.DataFrame, stations: Mapping[str, str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rename platforms after their station wherever either side has rows for the station itself.

    A station's count includes its platforms' riders, but two platforms share none.
    """
    if not stations:
        return one, other
    named = {*one["stop"].unique(), *other["stop"].unique()}
    renamed = pl.col("stop").replace({stop: to for stop, to in stations.items() if to in named})
    return one.with_columns(renamed), other.with_columns(renamed)


def without(rows: pl.DataFrame, superseded: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Clear each measure where it is superseded, and drop the rows that this leaves empty."""
    cleared = rows.with_columns(pl.col(name) * ~lost for name, lost in superseded.items())
    touched = pl.any_horizontal(*superseded.values())
    return cleared.filter(~touched | (pl.sum_horizontal(MEASURES) > 0))
