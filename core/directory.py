"""From what files and users have said of stops to the one list that counts are read through.

Counts stay under the id that was sent. An id that counts for another stop has that as its
`station`, be it a platform, a stop's code or a stop that was merged away.
"""

from collections.abc import Collection, Mapping

import polars as pl

from tapshift.stops import STOPS_SCHEMA

ATTRIBUTES = pl.List(pl.Struct({"attribute": pl.String, "value": pl.String}))
DESCRIBED_SCHEMA = pl.Schema({**STOPS_SCHEMA, "code": pl.String(), "attributes": ATTRIBUTES})

_STOP, _STATION, _CODE = pl.col("stop"), pl.col("station"), pl.col("code")


def directory(
    described: pl.DataFrame, merges: Mapping[str, str], counted: Collection[str]
) -> pl.DataFrame:
    """`merges` lead from old ids to new, and `counted` are the ids that have counts."""
    stops = _by_code(described) if _codes_prevail(described, counted) else _with_codes(described)
    return _merged(stops, merges) if merges else stops


def attributes_of(stops: pl.DataFrame) -> pl.DataFrame:
    """Rows of `stop`, `attribute` and `value`. A station's own value, or else its members'."""
    rows = stops.explode("attributes").unnest("attributes").drop_nulls("value")
    own = pl.col("value").filter(_STATION.is_null()).first()
    return rows.group_by(_STATION.fill_null(_STOP).alias("stop"), "attribute").agg(
        own.fill_null(pl.col("value").mode().sort().first())
    )


def _codes_prevail(stops: pl.DataFrame, counted: Collection[str]) -> bool:
    """Where one stop's code is another's id, the other counted stops show which is meant."""
    if stops.filter(_CODE != _STOP, _CODE.is_in(_STOP.implode())).is_empty():
        return False
    ids, codes = set(stops["stop"]), set(stops["code"])
    return len((codes - ids).intersection(counted)) > len((ids - codes).intersection(counted))


def _by_code(stops: pl.DataFrame) -> pl.DataFrame:
    taken = _STOP.is_in(_CODE.drop_nulls().implode())
    key = _CODE.fill_null(pl.when(taken).then("id:" + _STOP).otherwise(_STOP))
    keys = dict(stops.select("stop", key).iter_rows())
    stops = stops.with_columns(pl.col("stop", "station").replace(keys))
    stops = stops.with_columns(station=pl.when(_STATION != _STOP).then(_STATION))
    return stops.sort(_STATION.is_not_null()).unique("stop", keep="first")


def _with_codes(stops: pl.DataFrame) -> pl.DataFrame:
    """A code that leads to one station only, and is nobody's id, counts for that station."""
    aliases = (
        stops.filter(~_CODE.is_in(_STOP.implode()))
        .with_columns(stop=_CODE, station=_STATION.fill_null(_STOP), attributes=None)
        .filter(_STATION.n_unique().over("stop") == 1)
        .unique("stop", keep="first")
    )
    return pl.concat([stops, aliases], how="vertical_relaxed")


def _merged(stops: pl.DataFrame, merges: Mapping[str, str]) -> pl.DataFrame:
    parents = dict(stops.select("stop", "station").drop_nulls().iter_rows()) | dict(merges)

    def top(stop: str) -> str:
        passed = []
        while stop in parents and stop not in passed:
            passed.append(stop)
            stop = parents[stop]
        # A later description can close a loop, whose members then all count for one of them.
        return min(passed[passed.index(stop) :]) if stop in passed else stop

    tops = {stop: found for stop in parents if (found := top(stop)) != stop}
    bare = pl.DataFrame({"stop": list(merges)}).join(stops, on="stop", how="anti")
    # A new id that no file describes is where the old one was, and on its lines.
    heirs = (
        stops.filter(_STOP.is_in(list(merges)))
        .with_columns(_STOP.replace(tops))
        .join(stops, on="stop", how="anti")
        .unique("stop", keep="first")
    )
    return pl.concat([stops, bare, heirs], how="diagonal").with_columns(
        station=_STOP.replace_strict(tops, default=None, return_dtype=pl.String)
    )
