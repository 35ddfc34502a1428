"""Which column of a table holds what. Where the header leaves that open, the file is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tapshift.settings.reading import Across, ReadingSettings
from tapshift.stream.files.clocks import are_labels
from tapshift.stream.files.header import has_no_names
from tapshift.stream.files.parts import Table
from tapshift.stream.files.refusals import Remedy, UnclearError, amended, columns_as
from tapshift.stream.files.sample import Sample, rough_times
from tapshift.stream.files.tables import JsonTable, ParquetTable
from tapshift.stream.files.vocabulary import DESTINATION, KEY, SERVICE_DATE, STOP, says
from tapshift.stream.files.wide import CELL, HEADING, clock_headings, date_headings, widen
from tapshift.stream.files.workbook import Workbook
from tapshift.stream.ingest.mapping import (
    COUNT_FIELDS,
    TIME_FIELDS,
    found_columns,
    plain_name,
    table_fields,
    tides_table,
)

UNKNOWN_NAME = "NAME"  # Stands in a command where no column is a likely one.

_TAPS_SHARED_BY_CHANCE = 0.5  # Of the stops and times on two sheets.
_CARD_LIKE = r"\d{7}|^[0-9A-Fa-f:]{8,}$"


@dataclass(frozen=True)
class Layout:
    table: Table
    sample: Sample
    fields: dict[str, str]  # The column that holds each field.
    settings: ReadingSettings  # Those given, and what the file itself settles.
    header: str  # As messages quote it.
    notes: list[str] = field(default_factory=list)

    @property
    def holds_counts(self) -> bool:
        return any(field in self.fields for field in COUNT_FIELDS)

    @property
    def unused(self) -> list[str]:
        return self.sample.besides(self.fields.values())

    @property
    def has_labels(self) -> bool:
        """Whether its times are labels such as `07-08`."""
        times = self.sample.rows.get_column(self.fields.get("time", ""), default=None)
        return times is not None and are_labels(times)

    def has(self, *fields: str) -> bool:
        return any(self.fields.get(field) in self.table.columns for field in fields)

    def unclear(self, what: str, how: str, *remedies: Remedy) -> UnclearError:
        return UnclearError(f"{what} ({self.header}): {how}", *remedies, header=self.header)


def lay_out(table: Table, settings: ReadingSettings) -> Layout:
    header = found_columns(table.columns)
    if has_no_names(table.columns):
        header = f"it has no header, so its columns are called 1 to {len(table.columns)}"
    # The cells of a wide table go by the name `count`, as in `--column exits=count`.
    cells = ["count"] * any(settings.mapped.get(name) == "count" for name in COUNT_FIELDS)
    cells *= "count" not in map(plain_name, table.columns)
    fields = table_fields(
        [*table.columns, *cells], settings, open_ended=isinstance(table, JsonTable)
    )
    layout = Layout(table, Sample.of(table, settings.missing), fields, settings, header)
    if across := settings.wide or _plainly_across(layout):
        layout = _widened(layout, across)
    elif cells:
        table_fields(table.columns, settings)  # Refuses the name.
    _require_time(layout)
    _require_place(layout)
    if isinstance(table, Workbook):
        layout = _with_sheets(layout, table)
    if isinstance(table, ParquetTable) and fields.get("time") in table.utc_columns:
        zone = settings.source_timezone or "UTC"
        layout = replace(layout, settings=amended(layout.settings, {"source_timezone": zone}))
    return _with_service_date(layout)


def _plainly_across(layout: Layout) -> Across | None:
    """Hours as columns can be nothing else. Bare numbers might be stops."""
    hours = [name for name in clock_headings(layout.unused) if not name.isdigit()]
    counted = layout.has(*COUNT_FIELDS)
    return "time" if hours and not counted and all(map(layout.sample.may_count, hours)) else None


def _widened(layout: Layout, across: Across) -> Layout:
    measures = [name for name in COUNT_FIELDS if layout.settings.mapped.get(name) == "count"]
    keys = {field: name for field, name in layout.fields.items() if field not in COUNT_FIELDS}
    unused = layout.sample.besides(keys.values())
    table, heading, notes = widen(layout.table, layout.sample, unused, across)
    if heading == "time" and "time" in keys:
        keys.setdefault("date", keys["time"])
    fields = keys | {heading: HEADING, (measures or ["count"])[0]: CELL}
    sample = Sample.of(table, layout.settings.missing)
    return replace(layout, table=table, sample=sample, fields=fields, notes=notes)


def _require_time(layout: Layout) -> None:
    sample, fields = layout.sample, layout.fields
    clock_only = layout.has("time") and not sample.holds_moments(fields["time"])
    clock_only = clock_only and (fields["time"] == HEADING or sample.holds_clocks(fields["time"]))
    if layout.has("date", "service_date") or (layout.has("time") and not clock_only):
        return
    if not layout.settings.wide and date_headings(layout.unused):
        raise layout.unclear("dates head its columns", "give `--wide time`", {"wide": "time"})
    moments = [name for name in layout.unused if sample.holds_moments(name)]
    name = max(moments, key=lambda name: sample.rows[name].n_unique(), default=UNKNOWN_NAME)
    if clock_only:
        if not moments:
            _require_place(layout)
        how = "name it with `--column date=NAME`"
        raise layout.unclear("no column for the date", how, columns_as(date=name))
    remedy = columns_as(time=name)
    if moments and rough_times({"time": sample.rows[name]})["dated"].drop_nulls().all():
        clocks = [name for name in layout.unused if sample.holds_clocks(name)]
        remedy = columns_as(date=name, time=clocks[0]) if clocks else columns_as(date=name)
    raise layout.unclear("no column for the time", "name it with `--column time=NAME`", remedy)


def _require_place(layout: Layout) -> None:
    """Routes will do in place of stops, unless some column sounds like the stop's."""
    if layout.has("stop") or "stop" in layout.settings.mapped:
        return
    named = [name for name in layout.unused if says(name, STOP)]
    if tides_table(layout.table.columns) == "fare_transactions" or (
        layout.has("route") and not named
    ):
        return
    what = "no column for the stop"
    how = "name it with `--column stop=NAME`, or give `--column stop=` if there is none"
    counting = [name for name in layout.unused if layout.sample.may_count(name)]
    texts = _likely_stops(layout.sample, [name for name in layout.unused if name not in counting])
    if not layout.holds_counts and len(counting) > 1 and (len(named) != 1 and not texts):
        how = f"give `--wide stop` if its columns are stops; or {how}"
        raise layout.unclear(what, how, {"wide": "stop"})
    # Riders enter at their origin, and an id outlasts a name.
    named.sort(key=lambda name: (says(name, DESTINATION), not says(name, KEY)))
    likely = [*named, *texts, UNKNOWN_NAME]
    raise layout.unclear(what, how, columns_as(stop=likely[0]))


def _likely_stops(sample: Sample, names: Sequence[str]) -> list[str]:
    """The most varied first, but none that could be cards."""
    rows = sample.rows
    safe = [
        name
        for name in names
        if not re.search("card", name, re.IGNORECASE)
        and not rows[name].str.contains(_CARD_LIKE).any()
        and not sample.holds_moments(name)
    ]
    return sorted(safe, key=lambda name: (says(name, DESTINATION), -rows[name].n_unique()))


def _with_sheets(layout: Layout, book: Workbook) -> Layout:
    fields, settings = layout.fields, layout.settings
    keys = [
        name
        for field, name in fields.items()
        if field not in COUNT_FIELDS and name in book.columns and layout.sample.rows[name].count()
    ]
    says_which = bool(fields.keys() & {"action", "entries", "exits"} or settings.entry)
    shared = 0 if layout.holds_counts else 1 if "id" in fields else _TAPS_SHARED_BY_CHANCE
    book.refuse_mixing(list(dict.fromkeys(keys)), shared, has_actions=says_which)
    if says_which or not book.sheets[0].holds_exits:
        return layout
    note = f"The sheet {book.sheets[0].name!r} was read as exits; `--entry ''` reads it as entries."
    return replace(layout, settings=amended(settings, {"exit": ("",)}), notes=[*layout.notes, note])


def _with_service_date(layout: Layout) -> Layout:
    """Beside a time of day, or a day's counts, a service date decides the day."""
    fields = dict(layout.fields)
    if "service_date" not in layout.settings.mapped and says(fields.get("date", ""), SERVICE_DATE):
        fields["service_date"] = fields.pop("date")
    if "service_date" not in fields or "time" not in fields:
        return replace(layout, fields=fields)
    times = layout.sample.rows[fields["time"]]
    if "date" in fields or layout.sample.holds_moments(times.name):
        if "end" not in fields:
            del fields["service_date"]
    elif times.name != HEADING and layout.holds_counts and _all_midnight(layout, times.name):
        del fields["time"]
    return replace(layout, fields=fields)


def _all_midnight(layout: Layout, name: str) -> bool:
    columns = (part.batch.records[name].cast(str) for part in layout.table.parts([name]))
    return all(times.str.contains(r"^0?0:00(:00)?$").all() for times in columns)


def time_columns(layout: Layout) -> dict[str, str]:
    return {field: name for field, name in layout.fields.items() if field in TIME_FIELDS}
