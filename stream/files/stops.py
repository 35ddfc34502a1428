"""Reading stops from a GTFS feed, or from a table with the columns of its `stops.txt`."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import polars as pl

from tapshift.errors import InputError
from tapshift.stops import STOPS_SCHEMA, Stops
from tapshift.stream.files.tables import naming, open_table
from tapshift.stream.files.text import ZIP_MARK, Content, zip_members
from tapshift.stream.ingest.mapping import missing_column, plain_name
from tapshift.stream.ingest.normaliser import as_text

_STOP_COLUMNS = {
    "stop": ("stop_id", "stop", "id"),
    "name": ("stop_name", "name"),
    "lat": ("stop_lat", "lat", "latitude"),
    "lon": ("stop_lon", "lon", "longitude"),
    "lines": ("line", "lines"),
    "zone": ("zone", "zone_id"),
    "mode": ("mode",),
    "station": ("parent_station", "station"),
    "kind": ("location_type",),
}
_ENTRANCES_AND_NODES = ["2", "3"]
# GTFS route types; the extended ones go by their hundreds.
_MODES = {
    0: "tram", 1: "metro", 2: "rail", 3: "bus", 4: "ferry", 5: "tram", 6: "cable car",
    7: "funicular", 11: "bus", 12: "monorail", 100: "rail", 200: "bus", 300: "rail", 400: "metro",
    500: "metro", 600: "metro", 700: "bus", 800: "bus", 900: "tram", 1000: "ferry", 1200: "ferry",
    1300: "cable car", 1400: "funicular",
}  # fmt: skip


def read_stops_file(path: Path, encoding: str | None = None) -> Stops:
    with naming(path):
        feed = _feed_files(path, encoding)
        if feed and "stops.txt" not in feed:
            raise InputError("this GTFS feed has no stops.txt")
        stops = _read_stops(feed.get("stops.txt") or Content.of(path, encoding))
        if feed.keys() >= {"routes.txt", "trips.txt", "stop_times.txt"}:
            stops = _filled_from(stops, _services(feed))
        return Stops(_with_stations(stops).select(STOPS_SCHEMA.names()).cast(STOPS_SCHEMA))


def _feed_files(path: Path, encoding: str | None) -> dict[str, Content]:
    """The tables of a feed in a folder or a zip, by name. A single table has none."""
    if path.is_dir():
        return {file.name.lower(): Content(file, None, encoding) for file in path.glob("*.txt")}
    if Content(path).is_packed() or Content(path).read(len(ZIP_MARK)) != ZIP_MARK:
        return {}
    members = (member for member in zip_members(path) if member.lower().endswith(".txt"))
    return {PurePosixPath(name).name.lower(): Content(path, name, encoding) for name in members}


def _parts(content: Content, wanted: dict[str, tuple[str, ...]]) -> Iterator[pl.DataFrame]:
    """Trimmed text under the `wanted` names, and each `row`. The first column must be there."""
    table = open_table(content, {name for names in wanted.values() for name in names})
    by_name = {plain_name(column): column for column in reversed(table.columns)}
    found = {
        field: column
        for field, names in wanted.items()
        if (column := next((by_name[name] for name in names if name in by_name), None))
    }
    key, key_names = next(iter(wanted.items()))
    if key not in found:
        raise missing_column(key_names[0], table.columns, "the columns are those of GTFS")
    yield pl.DataFrame(schema={**dict.fromkeys(wanted, pl.String), "row": pl.Int64})
    for part in table.parts(list(found.values())):
        batch = part.batch
        if batch.problems is not None and batch.problems.count():
            at = batch.problems.is_not_null().arg_max() or 0
            raise InputError(f"row {batch.offsets[at]}: {batch.problems[at]}")
        rows = pl.DataFrame({field: _trimmed(batch.records[name]) for field, name in found.items()})
        absent = dict.fromkeys(wanted.keys() - found.keys(), pl.lit(None, pl.String))
        yield rows.with_columns(**absent, row=batch.offsets).select(*wanted, "row").drop_nulls(key)


def _trimmed(values: pl.Series) -> pl.Series:
    if values.dtype == pl.List:
        values = values.cast(pl.List(pl.String)).list.join("|")
    return as_text(values).str.strip_chars().replace("", None)


def _read_stops(content: Content) -> pl.DataFrame:
    rows = pl.concat(_parts(content, _STOP_COLUMNS))
    # An entrance counts for its station; without one it is nowhere that a tap could be.
    rows = rows.filter(
        ~pl.col("kind").is_in(_ENTRANCES_AND_NODES).fill_null(False)
        | pl.col("station").is_not_null()
    )
    if rows.is_empty():
        raise InputError("it lists no stops")
    rows = rows.with_columns(_degrees(rows, "lat", 90), _degrees(rows, "lon", 180))
    nowhere = (pl.col("lat") == 0) & (pl.col("lon") == 0)
    rows = rows.with_columns(pl.when(~nowhere).then(pl.col("lat", "lon")))
    lines = pl.col("lines").str.split("|").explode().str.strip_chars().replace("", None)
    # A stop may be listed once for each of its lines.
    return rows.group_by("stop", maintain_order=True).agg(
        pl.exclude("lines").drop_nulls().first(), lines.drop_nulls().unique(maintain_order=True)
    )


def _degrees(rows: pl.DataFrame, name: str, limit: int) -> pl.Series:
    text = rows[name].str.replace(",", ".").str.replace("\u2212", "-")
    text = text.set(text.str.contains(r"(?i)^(-|#?n/?a|nan|null|none)$"), None)
    degrees = text.cast(pl.Float64, strict=False)
    wrong = rows.filter(text.is_not_null() & ~(degrees.abs() <= limit).fill_null(False))
    if not wrong.is_empty():
        raise InputError(
            f"row {wrong['row'][0]}: stop_{name} is {wrong[name][0][:40]!r}, "
            f"not degrees from -{limit} to {limit}"
        )
    return degrees


def _services(feed: dict[str, Content]) -> pl.DataFrame:
    """The lines that call at each stop, and the mode of most of them."""

    def parts(file: str, *columns: str) -> Iterator[pl.DataFrame]:
        wanted: dict[str, tuple[str, ...]] = {name: (name,) for name in columns}
        return (part.drop("row") for part in _parts(feed[file], wanted))

    names = ("route_short_name", "route_long_name", "route_id")
    routes = pl.concat(parts("routes.txt", *reversed(names), "route_type"))
    trips = pl.concat(parts("trips.txt", "trip_id", "route_id"))
    calls = pl.concat(
        part.join(trips, on="trip_id").select("route_id", stop="stop_id").unique()
        for part in parts("stop_times.txt", "trip_id", "stop_id")
    )
    kind = pl.col("route_type").cast(pl.Int32, strict=False)
    mode = pl.when(kind < 100).then(kind).otherwise(kind // 100 * 100)
    served = (
        calls.unique()
        .join(routes, on="route_id")
        .select("stop", lines=pl.coalesce(names), mode=mode.replace_strict(_MODES, default=None))
    )
    return _gathered(served, pl.col("lines"), ["mode"])


def _with_stations(stops: pl.DataFrame) -> pl.DataFrame:
    """Point each platform at its top station, which takes its platforms' lines, zone and mode."""
    station = pl.col("station")
    stops = stops.with_columns(station=pl.when(station != pl.col("stop")).then(station))
    parents = dict(stops.select("stop", "station").drop_nulls().iter_rows())
    stops = stops.with_columns(station.replace(parents))  # A boarding area is on a platform.
    platforms = stops.drop_nulls("station").with_columns(stop=station)
    undescribed = platforms.join(stops, on="stop", how="anti").unique("stop", keep="first")
    stops = pl.concat(
        [stops, undescribed.with_columns(station=None, lines=pl.col("lines").list.head(0))],
        how="vertical_relaxed",
    )
    stops = _filled_from(stops, _gathered(platforms, pl.col("lines").explode(), ["zone", "mode"]))
    return stops.with_columns(pl.when(pl.col("lines").list.len() > 0).then("lines"))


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
