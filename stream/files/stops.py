"""Reading stops from GTFS feeds, or from tables with the columns of a `stops.txt`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from tapshift.directory import ATTRIBUTES, DESCRIBED_SCHEMA
from tapshift.errors import InputError
from tapshift.places import BUILT_IN_KINDS, attribute_name
from tapshift.settings.reading import ReadingSettings
from tapshift.stream.files import gtfs
from tapshift.stream.files.parts import Table
from tapshift.stream.files.refusals import UnclearError
from tapshift.stream.files.tables import naming, open_table
from tapshift.stream.files.text import Content
from tapshift.stream.files.vocabulary import KEY, STOP, TOTAL, is_total, says
from tapshift.stream.ingest.mapping import found_columns, missing_column, plain_name
from tapshift.stream.ingest.numbers import read_numbers
from tapshift.wording import counted

_NAMES = {
    "stop": ("stop_id", "stop", "id"),
    "name": (
        *("stop_name", "name", "station_name", "nombre", "nome", "nom", "naam"),
        *("bezeichnung", "description", "descrizione", "descripción", "descripcion"),
    ),
    "lat": ("stop_lat", "lat", "latitude"),
    "lon": ("stop_lon", "lon", "lng", "longitude"),
    "lines": ("line", "lines"),
    "zone": ("zone", "zone_id"),
    "mode": ("mode",),
    "station": ("parent_station", "station"),
    "code": ("stop_code",),
    "kind": ("location_type",),
}
# Other kinds of place, and the columns beside which results print a kind's name.
_TAKEN_NAMES = {
    *BUILT_IN_KINDS, *DESCRIBED_SCHEMA, "network", "time", "entries", "exits", "last_day", "change",
    "difference", "significant", "direction", "swaps", "appeared", "faded", "windows",
}  # fmt: skip
_IS_ORPHAN = ~pl.col("station").is_in(pl.col("stop").implode())
_ENTRANCES_AND_NODES = ["2", "3"]


@dataclass
class Descriptions:
    """What some files say of stops."""

    frame: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=DESCRIBED_SCHEMA))
    given: set[str] = field(default_factory=set)  # The columns that some file has.
    timezones: set[str] = field(default_factory=set)  # Those of the feeds' agencies.
    line_names: dict[str, str] = field(default_factory=dict)  # By GTFS `route_id`.
    notes: list[str] = field(default_factory=list)

    @property
    def timezone(self) -> str | None:
        return next(iter(self.timezones)) if len(self.timezones) == 1 else None


def read_stops_files(paths: Sequence[Path], settings: ReadingSettings) -> Descriptions:
    found = Descriptions()
    frames = [found.frame]
    for path in paths:
        with naming(path):
            feeds = gtfs.feeds_in(path, settings.encoding)
            for feed in feeds or [{"stops.txt": Content.of(path, settings.encoding)}]:
                stops, given = _read_table(feed["stops.txt"], settings)
                if (served := gtfs.services(feed)) is not None:
                    stops = _filled_from(stops, _gathered(served, pl.col("lines"), ["mode"]))
                    given |= {"lines", "mode"}
                    found.line_names |= dict(served.select("route_id", "lines").unique().rows())
                found.notes += [f"{path.name}: {said}" for said in feed["stops.txt"].remarks]
                if orphans := stops.filter(_IS_ORPHAN).height:
                    found.notes.append(
                        f"{path.name}: the parent station of {counted(orphans, 'stop')} is not "
                        "in the file, so they have none."
                    )
                frames.append(_with_stations(stops)[DESCRIBED_SCHEMA.names()])
                found.given |= given
                found.timezones |= gtfs.timezones(feed)
    rows = pl.concat(frame.cast(DESCRIBED_SCHEMA) for frame in frames)
    found.frame, found.notes = _combined(rows), [*found.notes, *_clashes(rows)]
    return found


def _read_table(content: Content, settings: ReadingSettings) -> tuple[pl.DataFrame, set[str]]:
    """A row for each stop, and the fields that the table has a column for."""
    known = {name for names in _NAMES.values() for name in names}
    table = open_table(content, known | set(map(plain_name, settings.stop_columns.values())))
    columns = _columns(table, settings)
    further = {
        _attribute(name): name
        for name in table.sample().columns
        if name not in columns.values() and not name.startswith("column ")
    }
    numbered = {f"further {number}": name for number, name in enumerate(further.values())}
    rows = pl.concat(gtfs.text_parts(table, columns | numbered))
    # An entrance counts for its station; without one it is nowhere that a tap could be.
    is_stop = ~pl.col("kind").is_in(_ENTRANCES_AND_NODES).fill_null(False)
    rows = rows.filter(is_stop | pl.col("station").is_not_null())
    if rows.height and _is_footer(*rows.select("stop", "name").row(-1)):
        rows = rows.head(-1)
    if rows.is_empty():
        raise InputError("it lists no stops")
    rows = rows.with_columns(_degrees(rows, "lat", 90), _degrees(rows, "lon", 180))
    nowhere = (pl.col("lat") == 0) & (pl.col("lon") == 0)
    rows = rows.with_columns(pl.when(~nowhere).then(pl.col("lat", "lon")))
    lines = pl.col("lines").str.split("|").explode().str.strip_chars().replace("", None)
    # A stop may be listed once for each of its lines.
    stops = rows.group_by("stop", maintain_order=True).agg(
        pl.exclude("lines").drop_nulls().first(), lines.drop_nulls().unique(maintain_order=True)
    )
    # A column that varies within a stop describes something else, such as the cards used there.
    varying = rows.group_by("stop").agg(pl.col(*numbered, "row").drop_nulls().n_unique() > 1)
    pairs = [
        pl.struct(attribute=pl.lit(attribute), value=column)
        for attribute, column in zip(further, numbered, strict=True)
        if not varying[column].any()
    ]
    attributes = pl.concat_list(pairs) if pairs else pl.lit(None, ATTRIBUTES)
    return stops.with_columns(attributes=attributes), {name for name in columns if columns[name]}


def _is_footer(stop: str, name: str | None) -> bool:
    """A stop that is really called Total has a name, and `ALL` may be a station's code."""
    return says(stop, TOTAL) and is_total(stop) and name is None


def _attribute(heading: str) -> str:
    name = attribute_name(heading)
    return f"stop_{name}" if name in _TAKEN_NAMES or not name else name


def _columns(table: Table, settings: ReadingSettings) -> dict[str, str | None]:
    """The column that holds each field. The stop's may be named as in the files of riders."""
    by_name = {plain_name(column): column for column in reversed(table.columns)}
    names = {
        **_NAMES,
        "stop": ("stop_id", plain_name(settings.mapped.get("stop", "")), "stop", "id"),
    }
    columns = {
        kind: next((by_name[name] for name in usual if name in by_name), None)
        for kind, usual in names.items()
    }
    for kind, name in settings.stop_columns.items():
        if name and plain_name(name) not in by_name:
            raise missing_column(
                repr(name), table.columns, f"correct `--stop-column {kind}={name}`"
            )
        columns[kind] = by_name.get(plain_name(name))
    if not columns["stop"]:
        likely = [name for words in (KEY, STOP) for name in table.columns if says(name, words)]
        likely.sort(key=lambda name: not says(name, STOP))
        raise UnclearError(
            f"no column stop_id ({found_columns(table.columns)}): name the one with the stops' "
            "ids, with `--stop-column stop=NAME`",
            {"stop_column": (f"stop={(*likely, 'NAME')[0]}",)},
        )
    return columns


def _degrees(rows: pl.DataFrame, name: str, limit: int) -> pl.Series:
    degrees = read_numbers(rows[name].str.replace(",", "."), "point")
    wrong = rows.filter(degrees.abs() > limit)  # NaN is above every number.
    if not wrong.is_empty():
        raise InputError(
            f"row {wrong['row'][0]}: stop_{name} is {wrong[name][0][:40]!r}, "
            f"not degrees from -{limit} to {limit}"
        )
    return degrees


def _with_stations(stops: pl.DataFrame) -> pl.DataFrame:
    """Point each platform at its top station, which takes its platforms' lines, zone and mode."""
    station = pl.col("station")
    stops = stops.with_columns(pl.when(~_IS_ORPHAN & (station != pl.col("stop"))).then(station))
    parents = dict(stops.select("stop", "station").drop_nulls().iter_rows())
    stops = stops.with_columns(station.replace(parents))  # A boarding area is on a platform.
    platforms = stops.drop_nulls("station").with_columns(stop=station)
    return _filled_from(stops, _gathered(platforms, pl.col("lines").explode(), ["zone", "mode"]))


def _combined(rows: pl.DataFrame) -> pl.DataFrame:
    """A stop in several files is on the lines of all. For the rest, the last that says wins."""
    lists = pl.col("lines", "attributes")
    stops = rows.group_by("stop", maintain_order=True).agg(
        pl.exclude("lines", "attributes").drop_nulls().last(),
        lists.explode().drop_nulls().unique(maintain_order=True),
    )
    return stops.with_columns(pl.when(lists.list.len() > 0).then(lists))[rows.columns]


def _clashes(rows: pl.DataFrame) -> list[str]:
    names = rows.drop_nulls("name").group_by("stop").agg(pl.col("name").n_unique())
    ids = names.filter(pl.col("name") > 1)["stop"].sort()
    if ids.is_empty():
        return []
    return [
        f"The stops files give different names to {counted(len(ids), 'id')}, such as {ids[0]!r}. "
        "Each id is one stop, under its last name and on the lines of all."
    ]


def _gathered(rows: pl.DataFrame, lines: pl.Expr, commonest: Sequence[str]) -> pl.DataFrame:
    return rows.group_by("stop").agg(
        lines.drop_nulls().unique().sort(), pl.col(commonest).drop_nulls().mode().sort().first()
    )


def _filled_from(stops: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Fill in what the stops do not say of themselves."""
    joined = stops.join(others, on="stop", how="left", suffix="_other", maintain_order="left")
    lines = pl.concat_list("lines", pl.col("lines_other").fill_null([]))
    return joined.with_columns(
        *(pl.coalesce(name, f"{name}_other") for name in others.columns[2:]),
        lines=lines.list.unique(maintain_order=True),
    ).select(stops.columns)
