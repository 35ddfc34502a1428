"""Storing a file's counts in place of those that they overlap."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import product

import polars as pl

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.errors import InputError
from tapshift.store.counts import MEASURES, append_counts, read_counts, read_days, rewrite_counts
from tapshift.store.database import Transaction
from tapshift.store.stops import read_stations
from tapshift.stream.files.parts import ROWS_AT_ONCE
from tapshift.stream.ingest.overlap import comparable, overlaps, without

_INTERVALS_AT_ONCE = 1000


@dataclass
class Replacer:
    """`forced` lets new rows displace taps, and counts of which they may cover only a part."""

    transaction: Transaction
    calendar: Calendar
    forced: bool
    replaced: int = 0  # Stored rows that lost their riders.
    beside_taps: bool = False  # Whether counts were added to times that have taps at other stops.

    def store(self, counts: pl.DataFrame) -> None:
        self.clear(counts)
        # In order of time, so that reading a few days skips the rest of the table.
        order = counts["time"].arg_sort()
        for start in range(0, counts.height, ROWS_AT_ONCE):
            rows = counts[order.slice(start, ROWS_AT_ONCE)]
            rows = rows.with_columns(pl.col(MEASURES).fill_null(0), tapped=False)
            append_counts(self.transaction, rows, self.calendar)

    def clear(self, claims: pl.DataFrame) -> None:
        """Take out the stored riders that these intervals give anew."""
        stations = read_stations(self.transaction)
        for days in self._stored_days(claims):
            held = read_counts(self.transaction, days)
            old, new = comparable(held, claims.filter(pl.col("day").is_in(days)), stations)
            lost = {name: self._superseded(old, new, name) for name in MEASURES}
            losing = old.filter(pl.any_horizontal((old[name] > 0) & lost[name] for name in lost))
            if not self.forced:
                self._refuse_loss(losing, new)
                self.beside_taps |= overlaps(old.filter("tapped"), new, self.calendar, ()).any()
            if any(rows.any() for rows in lost.values()):
                self.replaced += losing.height
                rewrite_counts(self.transaction, days, without(held, lost), self.calendar)

    def _stored_days(self, claims: pl.DataFrame) -> Iterator[list[date]]:
        stored = read_days(self.transaction).filter(
            pl.col("day").is_in(claims["day"].unique().implode())
        )
        weight, days = 0, []
        for day, minutes in stored.select("day", "minutes").iter_rows():
            days.append(day)
            weight += DAY_MINUTES // minutes
            if weight >= _INTERVALS_AT_ONCE:
                yield days
                weight, days = 0, []
        if days:
            yield days

    def _superseded(self, held: pl.DataFrame, new: pl.DataFrame, measure: str) -> pl.Series:
        """Rows for one route leave alone those for another, and likewise for modes."""
        lost = pl.repeat(False, held.height, eager=True)
        named = pl.col("route", "mode").is_not_null()
        giving = new.filter(pl.col(measure).is_not_null()).group_by(named)
        for (_, rows), (_, old) in product(giving, held.with_row_index("row").group_by(named)):
            on = [
                "stop",
                *(kind for kind in ("route", "mode") if rows[kind].count() and old[kind].count()),
            ]
            lost.scatter(old["row"].filter(overlaps(old, rows, self.calendar, on)), True)
        return lost

    def _refuse_loss(self, losing: pl.DataFrame, new: pl.DataFrame) -> None:
        """A new count says all about a stored one only if it spans that one's whole interval."""
        if losing["tapped"].any():
            raise overlap_error(
                losing.filter("tapped"), "its counts overlap stored taps", self.calendar
            )
        for (minutes,), rows in new.group_by("minutes"):
            longer = losing.filter(pl.lit(minutes) % pl.col("minutes") > 0)
            longer = longer.filter(overlaps(longer, rows, self.calendar))
            if not longer.is_empty():
                what = "its counts overlap stored counts for longer intervals"
                raise overlap_error(longer, what, self.calendar)


def overlap_error(clashes: pl.DataFrame, what: str, calendar: Calendar) -> InputError:
    first = clashes.sort("time", "stop").row(0, named=True)
    time = first["time"].astimezone(calendar.zone).isoformat(timespec="minutes")
    where = f"stop {first['stop']!r}" if first["stop"] else "no stop"
    return InputError(
        f"{what}, first at {time} for {where}, so riders could count twice: give `--replace` "
        "to put the file in place of what is stored for its stops and times"
    )
