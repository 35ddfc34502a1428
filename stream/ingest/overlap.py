"""Finding the riders that two sets of rows both claim."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import lcm

import polars as pl

from tapshift.calendar import INSTANT, Calendar
from tapshift.store.counts import FINE_MINUTES, MEASURES, PLACES, for_each_time
from tapshift.tally import counted_among

FINE_MICROS = FINE_MINUTES * 60 * 10**6
# Offsets are whole quarter hours, so five minutes of UTC are five local minutes too.
FINE_SLOT = pl.col("time").dt.epoch("us") // FINE_MICROS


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


def claimed(
    rows: pl.DataFrame, claims: pl.DataFrame, calendar: Calendar, on: Sequence[str] = ("stop",)
) -> pl.Series:
    """As `overlaps`, but rows for one route leave alone those for another, and likewise for
    modes. A row that names none stands for them all."""
    found = pl.repeat(False, rows.height, eager=True)
    if rows.is_empty() or claims.is_empty():
        return found
    details = [kind for kind in PLACES[1:] if rows[kind].count() and claims[kind].count()]
    if not details:
        return overlaps(rows, claims, calendar, on)
    named = pl.col(details).is_not_null()
    for (_, own), (_, other) in product(
        rows.with_row_index("place_row").group_by(named), claims.group_by(named)
    ):
        both = [kind for kind in details if own[kind].count() and other[kind].count()]
        found.scatter(own["place_row"].filter(overlaps(own, other, calendar, [*on, *both])), True)
    return found


def shares_riders(
    rows: pl.DataFrame, others: pl.DataFrame, calendar: Calendar, on: Sequence[str] = ("stop",)
) -> pl.Series:
    """Whether a measure that each row gives is one for which `others` have riders."""
    found = pl.repeat(False, rows.height, eager=True)
    for measure in MEASURES:
        claims = others.filter(pl.col(measure) > 0)
        found |= rows[measure].is_not_null() & claimed(rows, claims, calendar, on)
    return found


def shares_network(rows: pl.DataFrame, others: pl.DataFrame, calendar: Calendar) -> pl.Series:
    """Whether each row could share riders with `others` because one side names no stop.

    An unlocated tap could have been at any stop. A count without a stop is for the whole network
    or route, unless counts for stops came with it: then it is their unlocated rest.
    """
    found = pl.repeat(False, rows.height, eager=True)
    own, other = _anywhere(rows), _anywhere(others)
    if own.any():
        found |= own & shares_riders(rows, others, calendar, ())
    if other.any():
        found |= shares_riders(rows, others.filter(other), calendar, ())
    return found


def _anywhere(rows: pl.DataFrame) -> pl.Series:
    no_stop = pl.col("stop").is_null()
    return rows.select(no_stop & (pl.col("tapped") | no_stop.all().over("load", "day"))).to_series()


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


def as_claims(taps: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """The counted taps as intervals, each of which gives only the measure that it adds to."""
    claims = counted_among(taps).with_columns(
        (FINE_SLOT * FINE_MICROS).cast(INSTANT),
        pl.col(MEASURES).replace(0, None),
        minutes=FINE_MINUTES,
        tapped=True,
    )
    return with_days(claims, calendar)


def with_days(rows: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    return rows.with_columns(day=for_each_time(rows, calendar.service_days(pl.col("time"))))
