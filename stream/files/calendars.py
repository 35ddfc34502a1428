"""Reading a calendar of events and closures, from a table or from iCalendar."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from tapshift.calendar import Calendar
from tapshift.errors import InputError, LimitError
from tapshift.settings.mapping import DateOrder
from tapshift.stream.files.gtfs import text_parts
from tapshift.stream.files.parts import reading
from tapshift.stream.files.tables import naming, open_table
from tapshift.stream.files.text import Content
from tapshift.stream.files.workbook import Workbook
from tapshift.stream.ingest.mapping import missing_column, plain_name
from tapshift.stream.ingest.times import infer_date_order, join_date_and_time, read_times

MOST_ENTRIES = 20_000

_MOST_BYTES = 20 << 20
_REPEATED_FOR = timedelta(days=730)  # A rule without an end is followed this far past today.
_ICALENDAR = re.compile(rb"\s*BEGIN:VCALENDAR", re.IGNORECASE)
_NAMES = {
    "start": ("start", "start_date", "date", "from", "begin", "starts", "start_time"),
    "end": ("end", "end_date", "to", "until", "ends", "end_time"),
    "stops": ("stops", "stop", "stop_id", "stop_ids", "stations", "station", "location"),
    "type": ("type", "kind", "category", "event_type"),
    "name": ("name", "note", "title", "summary", "subject", "event"),
}
_FURTHER = {
    "start_time": ("start_time",),
    "end_time": ("end_time",),
    "lines": ("line", "lines", "route", "routes"),
}


class Entry(NamedTuple):
    where: str  # For a message that points at it.
    start: datetime
    end: datetime
    stops: tuple[str, ...] | None  # Ids or names. None are the whole network, and None is unsaid.
    type: str
    name: str
    lines: tuple[str, ...] = ()
    cancelled: bool = False


def read_calendar_file(
    path: Path, calendar: Calendar, now: datetime, order: DateOrder | None = None
) -> list[Entry]:
    with naming(path):
        content = Content.of(path)
        if len(content.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise LimitError(f"a calendar may have {_MOST_BYTES >> 20} MiB at most")
        ical = _is_ical(content)
        found = _events(content, calendar, now) if ical else _rows(content, calendar, order)
        entries = list(islice(found, MOST_ENTRIES + 1))
        if len(entries) > MOST_ENTRIES:
            raise LimitError(f"a calendar may have {MOST_ENTRIES:,} entries at most")
        for entry in entries:
            if entry.end <= entry.start and not entry.cancelled:
                raise InputError(f"{entry.where} has no end, or does not end after it starts")
        return entries


def _is_ical(content: Content) -> bool:
    """Spreadsheets and Parquet are no text, so the mark is sought in the bytes."""
    head = content.read(200).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return bool(_ICALENDAR.match(head))


def _rows(content: Content, calendar: Calendar, order: DateOrder | None) -> Iterator[Entry]:
    table = open_table(content, {name for names in _NAMES.values() for name in names})
    by_name = {plain_name(column): column for column in reversed(table.columns)}
    columns = {
        field: next((by_name[name] for name in usual if name in by_name), None)
        for field, usual in (_NAMES | _FURTHER).items()
    }
    for field in ("start", "end"):
        if not columns[field]:
            raise missing_column(repr(field), table.columns, f"name them {', '.join(_NAMES)}")
    # A row is dropped if it lacks the first field, so each of the two times takes a turn as that.
    turns = (text_parts(table, {first: columns[first]} | columns) for first in ("start", "end"))
    rows = pl.concat([part for turn in turns for part in turn], how="diagonal").unique().sort("row")
    rows = _with_clocks(rows, columns)
    order = order or infer_date_order([pl.concat([rows["start"], rows["end"]])])
    starts, ends = (read_times(rows[edge], calendar, order) for edge in ("start", "end"))
    if isinstance(table, Workbook):  # Among times, a sheet keeps a date as its midnight.
        wall = (
            one.select(calendar.wall_time(pl.col("time"))).to_series() for one in (starts, ends)
        )
        midnights = pl.all_horizontal((one.dt.time() == time()).fill_null(True) for one in wall)
        starts, ends = (one.with_columns(dated=midnights) for one in (starts, ends))
    for row, start, end in zip(
        *(x.iter_rows(named=True) for x in (rows, starts, ends)), strict=True
    ):
        where = f"row {row['row']}"
        if row["end"] is None and start["dated"]:
            end = start
        for edge, read in (("start", start), ("end", end)):
            if read["time"] is None:
                raise InputError(f"{where} has no readable {edge}: write it as 2025-06-07 22:00")
        first, last = (
            one["time"].astimezone(calendar.zone).date() if one["dated"] else one["time"]
            for one in (start, end)
        )
        last += timedelta(days=end["dated"])  # A last day is included.
        lines = _split(row["lines"] or "")
        stops = _split(row["stops"] or "") if columns["stops"] or lines else None
        edges = _instant(first, calendar), _instant(last, calendar)
        yield Entry(where, *edges, stops, row["type"] or "", row["name"] or "", lines)


def _with_clocks(rows: pl.DataFrame, columns: dict[str, str | None]) -> pl.DataFrame:
    """Dates and times may have columns of their own, and one date may serve both times."""
    dates = {"start": rows["start"], "end": rows["end"]}
    if columns["end"] == columns["end_time"] and columns["start"] != columns["start_time"]:
        dates["end"] = rows["start"]
    return rows.with_columns(
        join_date_and_time(dates[edge], rows[f"{edge}_time"]).fill_null(dates[edge]).alias(edge)
        for edge in dates
        if columns[f"{edge}_time"] and not dates[edge].equals(rows[f"{edge}_time"])
    )


def _events(content: Content, calendar: Calendar, now: datetime) -> Iterator[Entry]:
    import icalendar  # Slow to import.
    import recurring_ical_events

    def is_due(event: Any) -> bool:
        return _instant(event.start, calendar) < now + _REPEATED_FOR

    with reading("iCalendar file", ValueError, KeyError):
        parsed = icalendar.Calendar.from_ical(b"".join(part for part, _ in content.blocks()))
        # The repeat rules would put a start and an end that are in the wrong order right.
        written = (_entry(event, calendar) for event in parsed.walk("VEVENT"))
        yield from (entry for entry in written if entry.end < entry.start)
        for event in takewhile(is_due, recurring_ical_events.of(parsed).all()):
            yield _entry(event, calendar)


def _entry(event: Any, calendar: Calendar) -> Entry:
    name, start = str(event.get("SUMMARY", "")), _instant(event.start, calendar)
    stops = _split(str(event.get("X-STOPS") or event.get("LOCATION") or "")) or None
    where = f"the event {name!r} of {calendar.day_of(start)}"
    end, kind = _instant(event.end, calendar), ", ".join(map(str, event.categories))
    return Entry(
        where, start, end, stops, kind, name, (), str(event.get("STATUS")).upper() == "CANCELLED"
    )


def _instant(moment: date | datetime, calendar: Calendar) -> datetime:
    """A bare date stands for the start of its service day."""
    if not isinstance(moment, datetime):
        return calendar.start_of(moment)
    return moment.replace(tzinfo=moment.tzinfo or calendar.zone).astimezone(UTC)


def _split(stops: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, stops.split("|"))))
