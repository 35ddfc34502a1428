"""The newest demand against what was expected."""

from datetime import timedelta

import polars as pl

from tapshift.calendar import DAY_MINUTES
from tapshift.clock import ManualClock
from tapshift.periods import instant
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.history import History
from tapshift.stream.detection.baselines import Baselines
from tapshift.stream.detection.graces import Graces
from tapshift.stream.detection.snapshot import Snapshot, snapshot

_PLACES_SHOWN = 10


class NowOptions(Section):
    at: str | None = None
    """A past local time, such as 2025-10-01T08:30, or a service day. By default, the present."""


def now(workspace: Workspace, options: NowOptions) -> Report:
    baselines, graces, moment = workspace.baselines, workspace.graces(), workspace.clock.now()
    if options.at:
        moment = min(instant(options.at, workspace.history.calendar(), ends=True), moment)
        past = History(workspace.history.database, ManualClock(moment))
        baselines, graces = Baselines(past, workspace.database), Graces(fixed=timedelta())
    state = snapshot(baselines, graces, moment)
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
    blocks = [
        Block(title, [f"{riders}, against {so_far['expected'].sum():,.0f} expected."]),
        Block(f"Modes, {span}", table=_readable(state.modes)),
    ]
    for kind, places in ("Stops", state.stops.drop("lat", "lon")), ("Routes", state.routes):
        furthest = places.drop_nulls("score").sort(-pl.col("score").abs(), maintain_order=True)
        if furthest.height:
            table = _readable(furthest.head(_PLACES_SHOWN))
            blocks.append(Block(f"{kind} furthest from normal, {span}", table=table))
    return blocks


def _readable(places: pl.DataFrame) -> pl.DataFrame:
    percent = (pl.col("deviation") * 100).round().cast(pl.Int64)
    return places.with_columns(
        pl.col("observed", "expected").round().cast(pl.Int64), deviation=pl.format("{}%", percent)
    )
