"""Which of a source's names fills each field."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import polars as pl

from tapshift.errors import InputError
from tapshift.settings.mapping import MappingSettings

COUNT_FIELDS = ("count", "entries", "exits")
TIME_FIELDS = ("service_date", "date", "time")

# What a tap's fields are called in every source. The first name that has a value wins.
_TAP = {
    "time": ("event_timestamp", "time"),
    "stop": ("stop", "stop_id"),
    "id": ("transaction_id", "id"),
    "route": ("route", "route_id"),
    "mode": ("mode",),
    "category": ("rider_category", "category"),
    "product": ("fare_product",),  # The category of a tap that has no other.
    "action": ("fare_action", "action"),
    "riders": ("num_riders", "riders"),
}
# Every name that is looked for costs time on every message, so a stream has fewer than a table.
_STREAMED = {**_TAP, "count": ("count",)}
_PLAIN = {
    **_TAP,
    "time": ("time", "timestamp", "hour", "datetime", "time_utc", "timestamp_utc", "utc_time"),
    "date": ("date",),
    "service_date": ("service_date",),
    **{field: (field,) for field in COUNT_FIELDS},
}
_STATION_ACTIVITIES = {
    "time": ("time_period_start",),
    "end": ("time_period_end",),
    "service_date": ("service_date",),
    "entries": ("total_entries",),
    "exits": ("total_exits",),
    **{kind: _TAP[kind] for kind in ("stop", "route", "mode", "category")},
}
_TIDES = {"fare_transactions": _TAP, "station_activities": _STATION_ACTIVITIES}
_OPTIONAL = ("stop", "id", "route", "mode", "category", "action", "riders")
_DIGITS_IN_A_NAME = 4
_DATE_OR_STOP = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}\b|\D*\d{1,6}\D*$")  # Wide headings.
_COLUMNS_SHOWN, _NAME_SHOWN = 40, 40


def field_sources(settings: MappingSettings) -> dict[str, tuple[str, ...]]:
    """The names that can fill each field of a streamed record. The first with a value wins.

    >>> field_sources(MappingSettings(column=("time=tap.at",)))["time"]
    ('tap.at',)
    """
    return _with_mapping(_STREAMED, settings)


def source_names(settings: MappingSettings) -> tuple[str, ...]:
    """Every name that a decoder has to look for."""
    return tuple(
        dict.fromkeys(name for names in field_sources(settings).values() for name in names)
    )


def streamed_fields(records: pl.DataFrame, settings: MappingSettings) -> dict[str, pl.Series]:
    """The values of each field that any of the records has."""
    filled = {column.name for column in records if column.null_count() < records.height}
    fields = {}
    for field, names in field_sources(settings).items():
        if present := [name for name in names if name in filled]:
            fields[field] = records[present[0]]
            for name in present[1:]:
                fields[field] = fields[field].fill_null(records[name])
    return fields


def table_names(settings: MappingSettings) -> set[str]:
    """The names by which a table's header can be told from the rows around it."""
    layouts = (_PLAIN, *_TIDES.values())
    known = {name for layout in layouts for names in layout.values() for name in names}
    return known | {plain_name(name) for name in settings.mapped.values() if not name.isdigit()}


def tides_table(columns: Iterable[str]) -> str | None:
    """The table of TIDES that these are the columns of, if any."""
    names = set(map(plain_name, columns))
    return next((table for table, layout in _TIDES.items() if layout["time"][0] in names), None)


def table_fields(
    columns: Sequence[str], settings: MappingSettings, *, open_ended: bool = False
) -> dict[str, str]:
    """The column that holds each field of a table. In an `open_ended` one, such as JSON, a
    field may first appear after the rows that `columns` came from.

    >>> table_fields([" Time", "Stop ID", "card"], MappingSettings())
    {'time': ' Time', 'stop': 'Stop ID'}
    """
    positions = {str(number): column for number, column in enumerate(columns, 1)}
    by_name = positions | {plain_name(column): column for column in reversed(columns)}
    layout = _TIDES.get(tides_table(columns) or "", _PLAIN)
    fields, late = {}, {}
    for field, names in _with_mapping(layout, settings).items():
        found = (name if name in columns else by_name.get(plain_name(name)) for name in names)
        if column := next(filter(None, found), None):
            fields[field] = column
        elif open_ended and names and field in _OPTIONAL and field not in settings.mapped:
            late[field] = field if field in names else names[0]
        elif name := settings.mapped.get(field):
            option = f"--column {field.partition(' ')[0]}={name}"
            raise missing_column(repr(name), columns, f"correct `{option}`")
    if "action" not in fields and any(settings.entry + settings.exit):
        raise missing_column("for the action", columns, "name it with `--column action=NAME`")
    return fields | late


def missing_column(what: str, columns: Sequence[str], remedy: str) -> InputError:
    return InputError(f"no column {what} ({found_columns(columns)}): {remedy}")


def found_columns(columns: Sequence[str]) -> str:
    names = [name[:_NAME_SHOWN] if _DATE_OR_STOP.match(name) else shown(name) for name in columns]
    return "columns found: " + (", ".join(list(filter(None, names))[:_COLUMNS_SHOWN]) or "none")


def shown(text: str) -> str:
    """A file's text as a message may quote it. In a file without a header, or under a wrong
    mapping, it could be a card's number.

    >>> shown("deal_date"), shown("04:A2:19:3B:7C")
    ('deal_date', '…')
    """
    return "…" if looks_like_data(text) else " ".join(text.split())[:_NAME_SHOWN]


def looks_like_data(text: str) -> bool:
    return sum(map(str.isdigit, text)) > _DIGITS_IN_A_NAME


def plain_name(name: str) -> str:
    """A name without the differences that spreadsheets and people add.

    >>> plain_name(" Stop ID ")
    'stop_id'
    """
    name = unicodedata.normalize("NFKC", name)
    return re.sub(r"[\s_-]+", "_", name.strip().strip("\ufeff\"'").strip().casefold())


def _with_mapping(
    layout: dict[str, tuple[str, ...]], settings: MappingSettings
) -> dict[str, tuple[str, ...]]:
    mapped = settings.mapped
    taken = {plain_name(name) for name in mapped.values()}
    # Whoever names the riders or the id has taps, whatever a column called `count` may be.
    taps = mapped.get("riders") or mapped.get("id")
    usual = {
        field: tuple(name for name in names if name not in taken)
        for field, names in layout.items()
        if not (taps and field in COUNT_FIELDS)
        and not (field == "product" and "category" in mapped)
    }
    return usual | {field: (name,) if name else () for field, name in mapped.items()}
