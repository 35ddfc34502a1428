"""Writing what is known about the stops."""

from collections.abc import Collection

import polars as pl

from tapshift.directory import DESCRIBED_SCHEMA, attributes_of, directory
from tapshift.stops import STOPS_SCHEMA, Stops
from tapshift.store.counts import NEXT_REVISION, read_places
from tapshift.store.database import Reader, Transaction
from tapshift.store.network import read_stops
from tapshift.store.resolving import WHOLE_DAYS, resolved

_ROLL_UPS = ["lines", "zone", "mode", "station"]


def write_stops(transaction: Transaction, stops: Stops) -> None:
    """Describe these stops anew, and leave the others as they are."""
    describe_stops(transaction, stops.frame, STOPS_SCHEMA.names())


def describe_stops(transaction: Transaction, rows: pl.DataFrame, given: Collection[str]) -> None:
    """What is stored stays in the columns that were not `given`, and in other attributes."""
    before = _read_described(transaction)
    new = pl.concat([before.clear(), rows], how="diagonal_relaxed").cast(DESCRIBED_SCHEMA)
    both = new.join(before, on="stop", how="left", suffix="_old")
    kept = (name for name in DESCRIBED_SCHEMA if name not in (*given, "stop", "attributes"))
    pairs = pl.concat_list(pl.col("attributes_old", "attributes").fill_null([]))
    latest = pl.element().filter(pl.element().struct["attribute"].is_last_distinct())
    both = both.with_columns(
        *(pl.coalesce(name, f"{name}_old") for name in kept), attributes=pairs.list.eval(latest)
    )
    transaction.run("DELETE FROM described_stops")
    others = before.join(rows, on="stop", how="anti")
    transaction.insert("described_stops", pl.concat([others, both[before.columns]]))
    rebuild_stops(transaction)


def read_merges(reader: Reader) -> dict[str, str]:
    return dict(reader.rows("SELECT old, new FROM stop_merges ORDER BY old"))


def write_merge(transaction: Transaction, old: str, new: str | None) -> None:
    """Without a `new`, the old id is a stop of its own again."""
    transaction.run("DELETE FROM stop_merges WHERE old = ?", [old])
    if new is not None:
        transaction.run("INSERT INTO stop_merges VALUES (?, ?)", [old, new])
    rebuild_stops(transaction)


def rebuild_stops(transaction: Transaction) -> None:
    before = read_stops(transaction).frame
    counted = set(read_places(transaction, "stop"))
    stops = directory(_read_described(transaction), read_merges(transaction), counted).sort("stop")
    transaction.run("DELETE FROM stops; DELETE FROM stop_attributes")
    transaction.insert("stops", stops[before.columns])
    transaction.insert("stop_attributes", attributes_of(stops))
    if not _roll_ups(before).equals(_roll_ups(read_stops(transaction).frame)):
        # Counts are rolled up as they are read, so every day now reads differently.
        transaction.run(f"UPDATE days SET revision = {NEXT_REVISION}")


def has_codes(reader: Reader) -> bool:
    return bool(reader.value("SELECT count(code) FROM described_stops"))


def read_attributes(reader: Reader) -> pl.DataFrame:
    """Rows of `stop`, `attribute` and `value`."""
    return reader.frame("FROM stop_attributes ORDER BY ALL")


def read_stations(reader: Reader) -> dict[str, str]:
    """The station of each platform."""
    return dict(reader.rows("SELECT stop, station FROM stops WHERE station IS NOT NULL"))


def read_stop_totals(reader: Reader) -> pl.DataFrame:
    """Rows of `stop`, `entries`, `exits` and `last_day`, with platforms under their stations."""
    return reader.frame(
        f"""
        SELECT stop, sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits,
               max(day) FILTER (entries + exits > 0) AS last_day
        FROM {resolved(WHOLE_DAYS)} WHERE stop IS NOT NULL GROUP BY stop
        """
    )


def _read_described(reader: Reader) -> pl.DataFrame:
    return reader.frame("FROM described_stops ORDER BY stop").cast(DESCRIBED_SCHEMA)


def _roll_ups(stops: pl.DataFrame) -> pl.DataFrame:
    described = pl.any_horizontal(pl.col(_ROLL_UPS).is_not_null())
    return stops.filter(described).select("stop", *_ROLL_UPS)
