"""Which of a source's names fills each field."""

import re
import unicodedata
from collections.abc import Sequence

import polars as pl

from tapshift.errors import InputError
from tapshift.settings.mapping import MappingSettings

COUNT_FIELDS = ("count", "entries", "exits")

_PLAIN = {
    "time": ("time", "timestamp", "hour"),
    "date": ("date",),
    "stop": ("stop", "stop_id"),
    "id": ("id",),
    "route": ("route", "route_id"),
    "mode": ("mode",),
    "action": ("action",),
    "riders": ("riders",),
    "count": ("count",),
    "entries": ("entries",),
    "exits": ("exits",),
}
_TIDES_PLACES = {"stop": ("stop_id",), "route": _PLAIN["route"], "mode": _PLAIN["mode"]}
_FARE_TRANSACTIONS = {
    "time": ("event_timestamp",),
    "id": ("transaction_id",),
    "action": ("fare_action",),
    "riders": ("num_riders",),
    **_TIDES_PLACES,
}
_STATION_ACTIVITIES = {
    "time": ("time_period_start",),
    "end": ("time_period_end",),
    "entries": ("total_entries",),
    "exits": ("total_exits",),
    **_TIDES_PLACES,
}
# Every name that is looked for costs time on every message, so a stream has fewer.
_STREAMED = {
    "time": ("event_timestamp", "time"),
    "stop": ("stop", "stop_id"),
    "id": ("transaction_id", "id"),
    "route": ("route", "route_id"),
    "mode": ("mode",),
    "action": ("fare_action", "action"),
    "riders": ("num_riders", "riders"),
    "count": ("count",),
}
_OPTIONAL = ("stop", "id", "route", "mode", "action", "riders")
_DIGITS_IN_A_NAME = 4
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
    layouts = (_PLAIN, _FARE_TRANSACTIONS, _STATION_ACTIVITIES)
    known = {name for layout in layouts for names in layout.values() for name in names}
    return known | {plain_name(name) for name in settings.mapped.values() if name}


def table_fields(
    columns: Sequence[str], settings: MappingSettings, *, open_ended: bool = False
) -> dict[str, str]:
    """The column that holds each field of a table. In an `open_ended` one, such as JSON, a
    field may first appear after the rows that `columns` came from.

    >>> table_fields([" Time", "Stop ID", "card"], MappingSettings())
    {'time': ' Time', 'stop': 'Stop ID'}
    """
    by_name = {plain_name(column): column for column in reversed(columns)}
    tides = (_FARE_TRANSACTIONS, _STATION_ACTIVITIES)
    layout = next((layout for layout in tides if layout["time"][0] in by_name), _PLAIN)
    fields, late = {}, {}
    for field, names in _with_mapping(layout, settings).items():
        found = (name if name in columns else by_name.get(plain_name(name)) for name in names)
        if column := next(filter(None, found), None):
            fields[field] = column
        elif open_ended and names and field in _OPTIONAL and field not in settings.mapped:
            late[field] = names[0]
        elif name := settings.mapped.get(field):
            raise missing_column(repr(name), columns, f"correct `--column {field}={name}`")
    if "time" not in fields and "date" not in fields:
        raise missing_column("for the time", columns, "name it with `--column time=NAME`")
    placed = fields.keys() & {"stop", "route"} or "stop" in settings.mapped
    if not placed and layout is not _FARE_TRANSACTIONS:
        remedy = "name it with `--column stop=NAME`, or give `--column stop=` if there is none"
        raise missing_column("for the stop", columns, remedy)
    if "action" not in fields and (settings.entry or settings.exit):
        raise missing_column("for the action", columns, "name it with `--column action=NAME`")
    return fields | late


def missing_column(what: str, columns: Sequence[str], remedy: str) -> InputError:
    names = [shown(name) for name in columns]
    found = ", ".join(list(filter(None, names))[:_COLUMNS_SHOWN]) or "none"
    return InputError(f"no column {what} (columns found: {found}): {remedy}")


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
    }
    return usual | {field: (name,) if name else () for field, name in mapped.items()}
