"""Writing what is known about the stops."""

import polars as pl

from tapshift.stops import Stops
from tapshift.store.counts import NEXT_REVISION
from tapshift.store.database import Reader, Transaction
from tapshift.store.network import read_stops

_ROLL_UPS = ["lines", "zone", "mode", "station"]


def write_stops(transaction: Transaction, stops: Stops) -> None:
    """Describe these stops anew, and leave the others as they are."""
    before = read_stops(transaction).frame
    kept = before.join(stops.frame, on="stop", how="anti")
    transaction.run("DELETE FROM stops")
    transaction.insert("stops", pl.concat([kept, stops.frame.select(before.columns)]))
    if not _roll_ups(before).equals(_roll_ups(read_stops(transaction).frame)):
        # Counts are rolled up as they are read, so every day now reads differently.
        transaction.run(f"UPDATE days SET revision = {NEXT_REVISION}")


def read_stations(reader: Reader) -> dict[str, str]:
    """The station of each platform."""
    return dict(reader.rows("SELECT stop, station FROM stops WHERE station IS NOT NULL"))


def read_stop_totals(reader: Reader) -> pl.DataFrame:
    """Rows of `stop`, `entries`, `exits` and `last_day`, with platforms under their stations."""
    return reader.frame(
        """
        SELECT coalesce(station, stop) AS stop, sum(entries)::BIGINT AS entries,
               sum(exits)::BIGINT AS exits, max(day) FILTER (entries + exits > 0) AS last_day
        FROM (FROM hourly_counts UNION ALL FROM daily_counts) LEFT JOIN stops USING (stop)
        WHERE stop IS NOT NULL GROUP BY 1
        """
    )


def _roll_ups(stops: pl.DataFrame) -> pl.DataFrame:
    described = pl.any_horizontal(pl.col(_ROLL_UPS).is_not_null())
    return stops.filter(described).select("stop", *_ROLL_UPS)
