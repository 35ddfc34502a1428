"""The newest demand against what was expected."""

from datetime import timedelta, tzinfo

import polars as pl

from tapshift.calendar import DAY_MINUTES
from tapshift.clock import ManualClock
from tapshift.periods import instant
from tapshift.service.report import Block, Report
from tapshift.service.workspace import Workspace
from tapshift.settings.section import Section
from tapshift.store.detection import read_judged_until
from tapshift.store.history import History
from tapshift.stream.detection.baselines import Baselines
from tapshift.stream.detection.graces import Graces
from tapshift.stream.detection.outages import Outage
from tapshift.stream.detection.snapshot import Snapshot, snapshot
from tapshift.wording import listed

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
    with workspace.database.read() as reader:
        document = vars(state) | {"judged_until": read_judged_until(reader)}
    return Report(state.stops, document, _blocks(state, workspace.history.calendar().zone))


def _blocks(state: Snapshot, zone: tzinfo) -> list[Block]:
    if state.day is None:
        return [Block(sentences=["There are no counts yet."])]
    so_far = state.network.drop_nulls("observed")
    title = f"{state.day}" if state.live else f"{state.day}, the newest day with counts"
    riders = f"{state.riders:,} riders{' so far' * state.live}"
    if state.learning:
        return [Block(title, [f"{riders}.", state.learning])]
    span = "over the day" if state.window_minutes == DAY_MINUTES else "in the last hour"
    observed, expected = so_far["observed"].sum(), (so_far["expected"] - so_far["unheard"]).sum()
    against = f"{riders}, against {expected:,.0f} expected."
    if observed != state.riders or state.outages:
        against = (
            f"{riders}. Of those, {observed:,.0f} can be held against {expected:,.0f} expected."
        )
    blocks = [
        Block(title, [against, *(_outage(outage, zone) for outage in state.outages)]),
        Block(f"Modes, {span}", table=_readable(state.modes)),
    ]
    for kind, places in ("Stops", state.stops.drop("lat", "lon")), ("Routes", state.routes):
        furthest = places.drop_nulls("score").sort(-pl.col("score").abs(), maintain_order=True)
        if furthest.height:
            table = _readable(furthest.head(_PLACES_SHOWN))
            blocks.append(Block(f"{kind} furthest from normal, {span}", table=table))
    return blocks


def _outage(outage: Outage, zone: tzinfo) -> str:
    feed = f"The {listed(outage.modes)} feed" if outage.modes else "The feed"
    since = f"{outage.since.astimezone(zone):%H:%M}"
    if outage.until is None:
        return f"{feed} has been silent since {since}, so its riders are unknown."
    until = f"{outage.until.astimezone(zone):%H:%M}"
    return f"{feed} was silent from {since} to {until}, and that time is left out."


def _readable(places: pl.DataFrame) -> pl.DataFrame:
    places = places if places["state"].count() else places.drop("state")
    percent = (pl.col("deviation") * 100).round().cast(pl.Int64)
    return places.with_columns(
        pl.col("observed", "expected").round().cast(pl.Int64), deviation=pl.format("{}%", percent)
    )
