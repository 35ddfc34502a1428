"""The one reader of counts: by any kind of place, for any measure and at any interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.clock import Clock
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid
from tapshift.periods import HourBand, Period
from tapshift.places import PARTS, UNASSIGNED, Measure, SeriesKind, riders_of
from tapshift.plans import Plan
from tapshift.stops import Stops
from tapshift.store.counts import MEASURES
from tapshift.store.database import Database, Reader
from tapshift.store.days import DayIndex, Days
from tapshift.store.groupings import ids_with_commas, require_attribute, require_categories
from tapshift.store.network import read_calendar, read_stops
from tapshift.store.plans import read_plans
from tapshift.store.resolving import WHOLE_DAYS, resolved
from tapshift.store.service import read_service
from tapshift.store.stops import read_attributes, read_stations
from tapshift.store.unknown import read_unknown

_ALL_TIME = Period(date(1970, 1, 1), date(2999, 12, 31))
_CELLS_A_READ = 600_000  # Rows take far more memory than a grid does, but each read costs time.
_PLACE: dict[SeriesKind, str] = {
    "stop": "c.stop",
    "unlocated": "if(c.stop IS NULL, coalesce(c.route, ''), NULL)",
    "route": "c.route",
    "line": "line",
    "zone": "c.zone",
    "mode": "c.mode",
    "category": "c.category",
    "network": "''",
}
# These need no look-up of each row's stop, which takes longer than the sum does.
_AS_SENT = ("unlocated", "route", "category", "network")
# So the other kinds' rows are thinned out, and summed by day, before their stops are looked up.
_MAY_COUNT_FOR = """c.stop IN (
    WITH asked AS (SELECT unnest(?) AS stop)
    FROM asked UNION ALL SELECT stop FROM stops WHERE station IN (FROM asked))"""
_BY_DAY = """(
    SELECT day, stop, mode, sum(entries) AS entries, sum(exits) AS exits FROM {} GROUP BY ALL)"""
_WITH_RIDERS = {"entries": "entries > 0", "exits": "exits > 0", "both": "true"}
_ROWS_UNSUMMED = 2_000_000
_IN_BAND = "epoch_us(c.time) IN (SELECT unnest(?::BIGINT[]))"
_LINES = "LEFT JOIN (SELECT stop, unnest(lines) AS line FROM stops) AS served USING (stop)"
_ATTRIBUTE = "LEFT JOIN (FROM stop_attributes WHERE attribute = ?) AS a USING (stop)"
# A sum is missing if its unknown parts usually make up more than this. Less would blank whole days
# for a night's suppressed handful; more would let a gap pass for a fall.
_UNKNOWN_SHARE = 0.02


@dataclass(frozen=True)
class History:
    """The stored counts. With a `horizon`, nothing from that clock's future can be seen. If it is
    `sparse`, a grid lacks the places without riders of its measure, as a fine one always does."""

    database: Database
    horizon: Clock | None = None
    sparse: bool = False
    _index: DayIndex = field(default_factory=DayIndex, init=False, compare=False)

    def calendar(self) -> Calendar:
        with self.database.read() as reader:
            return read_calendar(reader)

    def stops(self) -> Stops:
        with self.database.read() as reader:
            return read_stops(reader)

    def attributes(self) -> pl.DataFrame:
        with self.database.read() as reader:
            return read_attributes(reader)

    def plans(self) -> Sequence[Plan]:
        with self.database.read() as reader:
            return read_plans(reader)

    def days(self, until: datetime | None = None, measure: Measure = "both") -> Days:
        """The days with data, judged by the counts from before `until` alone."""
        with self.database.read() as reader:
            return self._index.read(reader, self._visible(until), measure)

    def grid(
        self,
        kinds: Sequence[SeriesKind],
        minutes: int,
        start: datetime,
        end: datetime,
        measure: Measure = "entries",
        only: tuple[str, ...] = (),
    ) -> Grid:
        """Riders in [start, end) at the places of some kinds, each under its `Place`'s text."""
        heard = self.heard(kinds, minutes, start, end, measure, only)
        return self.days(end, measure).masked(heard)

    def heard(
        self,
        kinds: Sequence[SeriesKind],
        minutes: int,
        start: datetime,
        end: datetime,
        measure: Measure = "entries",
        only: tuple[str, ...] = (),
    ) -> Grid:
        """As `grid`, but an interval without data is zero: to the detector, silence is evidence.

        What a file marked as unknown is NaN in both.
        """
        calendar = self.calendar()
        sparse = measure if self.sparse or minutes < HOUR_MINUTES else None

        def grid(kind: SeriesKind, start: datetime, end: datetime) -> Grid:
            rows = self.counts(
                kind,
                minutes,
                start=start,
                end=end,
                only=only,
                masked=True,
                sparse=sparse,
                unsummed=kind == "stop" and minutes < DAY_MINUTES,
            )
            place = pl.col("place") if kind in PARTS else pl.col("place").fill_null(UNASSIGNED)
            riders = riders_of(measure).cast(pl.Float64).fill_null(float("nan"))
            rows = rows.select("time", stop=place, count=riders)
            return Grid.summed(rows, calendar, minutes, start, end).of_kind(kind)

        parts = [
            Grid.side_by_side([grid(kind, *span) for kind in kinds])
            for span in self._spans(calendar, minutes, start, end)
        ]
        return parts[0] if len(parts) == 1 else Grid.joined(parts, start, end)

    def counts(
        self,
        by: SeriesKind,
        minutes: int,
        period: Period | None = None,
        *,
        start: datetime | None = None,
        end: datetime | None = None,
        hours: HourBand | None = None,
        mode: str | None = None,
        only: tuple[str, ...] = (),
        category: tuple[str, ...] = (),
        masked: bool = False,
        extract: pl.DataFrame | None = None,
        sparse: Measure | None = None,
        unsummed: bool = False,
    ) -> pl.DataFrame:
        """Unordered sums with columns `day`, `time`, `place`, `entries` and `exits`.

        `place` is an id, or null for taps that have no such place, and a stop on two lines counts
        for both. Under an hour, rows come at the interval they were stored.
        If `masked`, a sum is null where unknown counts would have made a difference to it.
        Days are summed from an `extract` if one is given, which is of the same days and filters.
        `sparse` is for a grid of one measure: rows without it may be left out. Rows that may come
        `unsummed` come far sooner, where few of them share an interval and a place.
        """
        calendar, period, end = self.calendar(), period or _ALL_TIME, self._visible(end)
        first = max(period.first, calendar.day_of(start)) if start else period.first
        last = min(period.last, calendar.day_of(end)) if end else period.last
        place, join, attribute = _place_of(by)
        filters: dict[str, Any] = {
            "c.day >= ?": first,
            "c.day <= ?": last,
            "c.time >= ?": start,
            "c.time < ?": end,
            "c.category IN (SELECT unnest(?))": list(category) or None,
            _MAY_COUNT_FOR: list(only) if by == "stop" and only else None,
        }
        wanted = {"c.mode = ?": mode, f"{place} IN (SELECT unnest(?))": list(only) or None}
        wanted = {clause: value for clause, value in wanted.items() if value is not None}
        with self.database.read() as reader:
            _require_known(reader, attribute, category)
            unknown = read_unknown(reader, first, last) if masked else None
            if unknown is not None and minutes >= HOUR_MINUTES:
                unknown = unknown.with_columns(time=calendar.floor(pl.col("time"), HOUR_MINUTES))
            if hours:
                filters[_IN_BAND] = _band(reader, first, last, hours, unknown)
            given = {clause: value for clause, value in filters.items() if value is not None}

            thinned = [_WITH_RIDERS[sparse]] if sparse and unknown is None else []
            table = _table_for(minutes, hours)
            as_stored = unsummed and unknown is None and _are_few(reader, table, first, last)
            total, grouping = ("", "") if as_stored else ("sum", "GROUP BY ALL")

            def chosen(table: str) -> tuple[str, list[Any]]:
                rows = f"(FROM {table} AS c WHERE {' AND '.join([*given, *thinned])})"
                if minutes == DAY_MINUTES and by not in _AS_SENT:
                    rows = _BY_DAY.format(rows)
                return rows if by in _AS_SENT and not mode else resolved(rows), [*given.values()]

            def summed(rows: str, values: list[Any], kind: str, **frames: Any) -> pl.DataFrame:
                return reader.frame(
                    f"""
                    SELECT c.day, {"" if minutes == DAY_MINUTES else "c.time,"} {place} AS place,
                           {total}(entries)::{kind} AS entries, {total}(exits)::{kind} AS exits
                    FROM {rows} AS c {join} WHERE {" AND ".join(["true", *wanted])} {grouping}
                    """,
                    [*values, *attribute, *wanted.values()],
                    **frames,
                )

            if extract is None:
                sums = summed(*chosen(table), "BIGINT")
            else:
                sums = summed("extracted", [], "BIGINT", extracted=extract)
            if unknown is not None:
                sums = _masked(sums, summed(*chosen("gaps"), "DOUBLE", gaps=unknown))
        if minutes == DAY_MINUTES:
            sums = sums.with_columns(time=calendar.day_starts(pl.col("day")))
        return sums.select("day", "time", "place", "entries", "exits")

    def extract(
        self,
        by: SeriesKind,
        days: Sequence[date],
        hours: HourBand | None,
        category: tuple[str, ...],
    ) -> pl.DataFrame:
        """Some days' riders, summed and resolved once, as far as `counts` by this kind, by any
        grouping of stops, by mode and for the network all allow."""
        filters: dict[str, Any] = {
            "day IN ?": list(days),
            "time < ?": self._visible(None),
            "category IN ?": list(category) or None,
        }
        keys = ["day", "stop", "mode", *[by] * (by in ("route", "category"))]
        with self.database.read() as reader:
            if hours:
                filters[_IN_BAND] = _band(reader, min(days), max(days), hours)
            given = {clause: value for clause, value in filters.items() if value is not None}
            sums = f"""(
                SELECT {", ".join(keys)},
                       sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits
                FROM {_table_for(DAY_MINUTES, hours)} AS c WHERE {" AND ".join(given)} GROUP BY ALL
            )"""
            return reader.frame(f"FROM {resolved(sums)}", list(given.values())).rechunk()

    def service(self, start: datetime | None = None, end: datetime | None = None) -> pl.DataFrame:
        """Who serves each stop: see `store.service`."""
        with self.database.read() as reader:
            return read_service(reader, start, self._visible(end))

    def members(self, kind: SeriesKind, period: Period) -> pl.DataFrame:
        """Entries as `riders`, by `stop`, `route` and the `place` of a kind that they were in."""
        place, join, given = _place_of(kind)
        with self.database.read() as reader:
            return reader.frame(
                f"""SELECT c.stop, c.route, {place} AS place, sum(entries)::BIGINT AS riders
                    FROM {resolved(WHOLE_DAYS)} AS c {join}
                    WHERE day BETWEEN ? AND ? GROUP BY ALL""",
                [*given, period.first, period.last],
            )

    def counted_as(self, kind: str, ids: Sequence[str]) -> tuple[str, ...]:
        """The places that these count for: a platform, a code or a merged id is its station."""
        if kind != "stop" or not ids:
            return tuple(ids)
        with self.database.read() as reader:
            stations = read_stations(reader)
        return tuple(dict.fromkeys(stations.get(one, one) for one in ids))

    def ids_with_commas(self) -> set[str]:
        with self.database.read() as reader:
            return ids_with_commas(reader)

    def has_categories(self) -> bool:
        with self.database.read() as reader:
            return bool(reader.value("SELECT count(*) FROM places WHERE kind = 'category'"))

    def places(self) -> int:
        """About how many columns a grid has."""
        with self.database.read() as reader:
            return int(reader.value("SELECT count(*) + 1 FROM places"))

    def require_hourly(self, period: Period | None = None) -> None:
        """Refuse an hourly question about days that were only counted whole."""
        period = period or _ALL_TIME
        daily = self.days().frame.filter(
            pl.col("day").is_between(period.first, period.last), minutes=DAY_MINUTES
        )["day"]
        if not daily.is_empty():
            raise NotEnoughDataError(
                f"the data for {daily[0]}..{daily[-1]} is daily, so it has no hours: "
                "ask by whole days (`--every day`, or no `--hours`)"
            )

    def _visible(self, until: datetime | None) -> datetime | None:
        if self.horizon is None:
            return until
        return min(until or self.horizon.now(), self.horizon.now())

    def _spans(
        self, calendar: Calendar, minutes: int, start: datetime, end: datetime
    ) -> list[tuple[datetime, datetime]]:
        """A long history is read some days at a time."""
        days = Period(calendar.day_of(start), calendar.day_of(end - timedelta.resolution)).days()
        if len(days) == 1:
            return [(start, end)]
        at_once = max(_CELLS_A_READ // (self.places() * DAY_MINUTES // minutes), 1)
        cuts = [calendar.start_of(day) for day in days[at_once::at_once]]
        return list(zip([start, *cuts], [*cuts, end], strict=True))


def _place_of(kind: SeriesKind) -> tuple[str, str, list[str]]:
    """SQL for the place of a row `c`, the join that this needs, and the attribute to join."""
    if kind.startswith("@"):
        return "a.value", _ATTRIBUTE, [kind[1:]]
    return _PLACE[kind], _LINES if kind == "line" else "", []


def _require_known(reader: Reader, attribute: list[str], category: tuple[str, ...]) -> None:
    if attribute:
        require_attribute(reader, *attribute)
    if category:
        require_categories(reader, category)


def _are_few(reader: Reader, table: str, first: date, last: date) -> bool:
    """Whether those days' rows would fit in memory unsummed. Each route and category adds some."""
    rows = reader.value(f"SELECT count(*) FROM {table} WHERE day BETWEEN ? AND ?", [first, last])
    return bool(rows <= _ROWS_UNSUMMED)


def _band(
    reader: Reader, first: date, last: date, hours: HourBand, unknown: pl.DataFrame | None = None
) -> list[int]:
    """The start of each of those hours that has counts, known or not, in microseconds."""
    stored = "SELECT DISTINCT time FROM hourly_counts WHERE day BETWEEN ? AND ?"
    hourly = reader.frame(stored, [first, last])
    if unknown is not None:
        hourly = pl.concat([hourly, unknown.select("time")])
    in_band = read_calendar(reader).wall_time(pl.col("time")).dt.hour().is_in(hours.hours())
    return hourly.filter(in_band)["time"].dt.epoch("us").to_list()


def _masked(sums: pl.DataFrame, gaps: pl.DataFrame) -> pl.DataFrame:
    """`gaps` have the riders that are usual in each sum's unknown parts."""
    key = [name for name in sums.columns if name not in MEASURES]
    both = sums.join(gaps, key, "full", nulls_equal=True, coalesce=True, suffix="_gap")

    def known(name: str) -> pl.Expr:
        riders, gap = pl.col(name).fill_null(0), pl.col(f"{name}_gap")
        return pl.when(gap.is_null() | (gap < _UNKNOWN_SHARE * (riders + gap))).then(riders)

    return both.select(*key, *map(known, MEASURES))


def _table_for(minutes: int, hours: HourBand | None) -> str:
    if minutes == DAY_MINUTES and hours is None:
        return WHOLE_DAYS
    return "fine_counts" if minutes < HOUR_MINUTES else "hourly_counts"
