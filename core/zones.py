"""Offsets from UTC for whole columns, taken from `zoneinfo`.

polars has zone rules of its own, compiled in and older than tzdata's. Where the two differ, a
column and a single `datetime` would disagree, so no local time is ever left to polars.
"""

from bisect import bisect_left
from datetime import datetime
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import polars as pl

from tapshift.errors import InputError

INSTANT = pl.Datetime("us", "UTC")

_SECOND = 10**6
_YEAR_2100 = 4_102_444_800
_PROBE_SECONDS = 6 * 86_400  # No zone has kept an offset for less than a week.


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"unknown time zone {name!r}: give an IANA name, such as Europe/Lisbon"
        ) from None


def wall_time(instants: pl.Expr, zone: ZoneInfo) -> pl.Expr:
    """What the zone's clocks showed, with no zone attached."""
    micros, changes = instants.dt.epoch("us"), _changes(zone)
    return (micros + _offsets(micros, changes["instant"], changes)).cast(pl.Datetime("us"))


def instant(wall: pl.Expr, zone: ZoneInfo) -> pl.Expr:
    """When the zone's clocks showed this. As they change, the earlier offset holds."""
    micros, changes = wall.dt.epoch("us"), _changes(zone)
    return (micros - _offsets(micros, changes["wall"], changes)).cast(INSTANT)


def iso_8601(instants: pl.Expr, zone: ZoneInfo) -> pl.Expr:
    """
    >>> noon = pl.lit(0).cast(INSTANT) + pl.duration(hours=12)
    >>> pl.select(iso_8601(noon, ZoneInfo("America/St_Johns"))).item()
    '1970-01-01T08:30:00-03:30'
    """
    wall = wall_time(instants, zone)
    minutes = (wall.dt.epoch("s") - instants.dt.epoch("s")) // 60
    sign = pl.when(minutes < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
    hh, mm = (n.cast(pl.String).str.zfill(2) for n in (minutes.abs() // 60, minutes.abs() % 60))
    return wall.dt.to_string("%Y-%m-%dT%H:%M:%S") + sign + hh + ":" + mm


def _offsets(micros: pl.Expr, starts: pl.Series, changes: pl.DataFrame) -> pl.Expr:
    passed = pl.lit(starts[1:]).search_sorted(micros, side="right")
    return pl.lit(changes["offset"]).gather(passed)


@cache
def _changes(zone: ZoneInfo) -> pl.DataFrame:
    """Each `offset` from 1970 to 2100, and the `instant` and `wall` time at which it begins."""

    def offset(second: int) -> int:
        shift = datetime.fromtimestamp(second, zone).utcoffset()
        return int(shift.total_seconds()) if shift else 0

    def change(start: int, before: int) -> int:
        seconds = range(start, start + _PROBE_SECONDS + 1)
        return start + bisect_left(seconds, True, key=lambda second: offset(second) != before)

    probes = [(second, offset(second)) for second in range(0, _YEAR_2100, _PROBE_SECONDS)]
    rows = [(0, 0, offset(0))]
    for (start, before), (_, after) in pairwise(probes):
        if before != after:
            at = change(start, before)
            rows.append((at, at + max(before, after), after))
    return pl.DataFrame(rows, schema=["instant", "wall", "offset"], orient="row") * _SECOND
