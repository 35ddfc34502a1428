"""What a GTFS feed knows besides its stops: its zone, and the lines that call at each stop."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import polars as pl

from tapshift.errors import InputError
from tapshift.modes import MODE_OF_ROUTE_TYPE
from tapshift.stream.files.parts import Table
from tapshift.stream.files.tables import open_table
from tapshift.stream.files.text import ZIP_MARK, Content, zip_members
from tapshift.stream.ingest.mapping import missing_column, plain_name
from tapshift.stream.ingest.normaliser import as_text

Feed = dict[str, Content]  # Its tables, by name.


def feeds_in(path: Path, encoding: str | None) -> list[Feed]:
    """A folder or a zip has a feed wherever it has a stops.txt. A single table has none."""
    if path.is_dir():
        tables = {
            PurePosixPath(file.relative_to(path).as_posix()): Content(file, None, encoding)
            for pattern in ("*.txt", "*/*.txt")
            for file in path.glob(pattern)
        }
    elif not Content(path).is_packed() and Content(path).read(len(ZIP_MARK)) == ZIP_MARK:
        names = (name for name in zip_members(path) if name.lower().endswith(".txt"))
        tables = {PurePosixPath(name): Content(path, name, encoding) for name in names}
    else:
        return []
    folders: dict[PurePosixPath, Feed] = {}
    for name, content in sorted(tables.items(), key=lambda table: table[0]):
        folders.setdefault(name.parent, {})[name.name.lower()] = content
    feeds = [feed for feed in folders.values() if "stops.txt" in feed]
    if not feeds and (tables or path.is_dir()):
        raise InputError("this GTFS feed has no stops.txt")
    return feeds


def timezones(feed: Feed) -> set[str]:
    if "agency.txt" not in feed:
        return set()
    table = open_table(feed["agency.txt"], {"agency_timezone"})
    names = [name for name in table.columns if plain_name(name) == "agency_timezone"]
    return {zone for name in names for zone in _trimmed(table.sample()[name]).drop_nulls()}


def services(feed: Feed) -> pl.DataFrame | None:
    """Rows of `stop`, `route_id`, `lines` and `mode`: one for each route at each stop."""
    if not feed.keys() >= {"routes.txt", "trips.txt", "stop_times.txt"}:
        return None

    def parts(file: str, key: str, *others: str) -> Iterator[pl.DataFrame]:
        table = open_table(feed[file], {key, *others})
        by_name = {plain_name(column): column for column in reversed(table.columns)}
        if key not in by_name:
            raise missing_column(key, table.columns, "the columns are those of GTFS")
        wanted = {name: by_name.get(name) for name in (key, *others)}
        return (part.drop("row") for part in text_parts(table, wanted))

    names = ("route_short_name", "route_long_name", "route_id")
    routes = pl.concat(parts("routes.txt", *reversed(names), "route_type"))
    trips = pl.concat(parts("trips.txt", "trip_id", "route_id"))
    calls = pl.concat(
        part.join(trips, on="trip_id").select("route_id", stop="stop_id").unique()
        for part in parts("stop_times.txt", "trip_id", "stop_id")
    )
    kind = pl.col("route_type").cast(pl.Int32, strict=False)
    mode = pl.when(kind < 100).then(kind).otherwise(kind // 100 * 100)
    return (
        calls.unique()
        .join(routes, on="route_id")
        .select(
            "stop",
            "route_id",
            lines=pl.coalesce(names),
            mode=mode.replace_strict(MODE_OF_ROUTE_TYPE, default=None),
        )
    )


def text_parts(table: Table, wanted: dict[str, str | None]) -> Iterator[pl.DataFrame]:
    """Trimmed text of columns, under the `wanted` names, and each `row` that has the first."""
    found = {field: column for field, column in wanted.items() if column}
    absent = dict.fromkeys(wanted.keys() - found.keys(), pl.lit(None, pl.String))
    yield pl.DataFrame(schema={**dict.fromkeys(wanted, pl.String), "row": pl.Int64})
    for part in table.parts(list(dict.fromkeys(found.values()))):
        batch = part.batch
        if batch.problems is not None and batch.problems.count():
            at = batch.problems.is_not_null().arg_max() or 0
            raise InputError(f"row {batch.offsets[at]}: {batch.problems[at]}")
        rows = pl.DataFrame({field: _trimmed(batch.records[name]) for field, name in found.items()})
        rows = rows.with_columns(**absent, row=batch.offsets)
        yield rows[[*wanted, "row"]].drop_nulls(next(iter(wanted)))


def _trimmed(values: pl.Series) -> pl.Series:
    if values.dtype == pl.List:
        values = values.cast(pl.List(pl.String)).list.join("|")
    return as_text(values).str.strip_chars().replace("", None)
