"""The newest demand against what was expected."""

import polars as pl

from tapshift.calendar import DAY_MINUTES
from tapshift.service.detection.snapshot import Snapshot, snapshot
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section

__all__ = ["NowOptions", "Snapshot", "now", "snapshot"]

_STOPS_SHOWN = 10


class NowOptions(Section):
    pass


def now(workspace: Workspace, options: NowOptions) -> Report:
    state = snapshot(workspace)
    return Report(state.stops, document=vars(state), blocks=_blocks(state))


def _blocks(state: Snapshot) -> list[Block]:
    if state.day is None:
        return [Block(sentences=["There are no counts yet."])]
    so_far = state.network.drop_nulls("observed")
    title = f"{state.day}" if state.live else f"{state.day}, the newest day with counts"
    riders = f"{so_far['observed'].sum():,.0f} riders{' so far' * state.live}"
    if state.learning:
        return [Block(title, [f"{riders}.", state.learning])]
    span = "over the day" if state.window_minutes == DAY_MINUTES else "in the last hour"
    furthest = state.stops.drop_nulls("score").top_k(_STOPS_SHOWN, by=pl.col("score").abs())
    furthest = furthest.sort(pl.col("score").abs(), descending=True)
    return [
        Block(title, [f"{riders}, against {so_far['expected'].sum():,.0f} expected."]),
        Block(f"Modes, {span}", table=_readable(state.modes)),
        Block(f"Stops furthest from normal, {span}", table=_readable(furthest.drop("lat", "lon"))),
    ]


def _readable(places: pl.DataFrame) -> pl.DataFrame:
    percent = (pl.col("deviation") * 100).round().cast(pl.Int64)
    return places.with_columns(
        pl.col("observed", "expected").round().cast(pl.Int64), deviation=pl.format("{}%", percent)
    )
