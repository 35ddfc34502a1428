"""The newest demand against what was expected."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo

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
from tapshift.wording import counted, listed

_PLACES_SHOWN = 10


class NowOptions(Section):
    at: str | None = None
    """A past local time, such as 2025-10-01T08:30, or a service day. By default, the present."""


def now(workspace: Workspace, options: NowOptions) -> Report:
    calendar, present = workspace.history.calendar(), workspace.clock.now()
    moment = instant(options.at, calendar, ends=True) if options.at else present
    if options.at and moment <= present:
        state, blocks = _past(workspace, moment)
    else:
        state = snapshot(workspace.baselines, workspace.graces(), present)
        blocks = _blocks(state, calendar.zone, is_newest=not state.live)
    with workspace.database.read() as reader:
        document = vars(state) | {"judged_until": read_judged_until(reader)}
    return Report(state.stops, document, blocks)


def _past(workspace: Workspace, asked: datetime) -> tuple[Snapshot, list[Block]]:
    """As of the last whole interval, since a later one holds riders who had not yet come."""
    calendar, days = workspace.history.calendar(), workspace.history.days()
    minutes = days.minutes(calendar.day_of(asked))
    moment = calendar.intervals(asked, asked + timedelta(minutes=1), minutes)["time"][0]
    moment = moment.astimezone(UTC)
    day = calendar.day_of(moment - timedelta.resolution)
    baselines = Baselines(
        History(workspace.history.database, ManualClock(moment)), workspace.database
    )
    whole_day = moment == calendar.end_of(day)
    state = snapshot(baselines, Graces(fixed=timedelta()), moment, whole_day=whole_day)
    if state.day is None and days:
        return state, [
            Block(sentences=[f"No counts had ended by then. They begin on {days.first}."])
        ]
    blocks = _blocks(state, calendar.zone, is_newest=not state.live and state.day != day)
    if moment < asked and state.day == day:
        until = moment.astimezone(calendar.zone)
        why = f"Each count is of {minutes} minutes, so these are up to {until:%H:%M}."
        if minutes == DAY_MINUTES:
            why = "The counts are daily, so this is the last day that had ended by then."
        blocks[0] = replace(blocks[0], sentences=[*blocks[0].sentences, why])
    return state, blocks


def _blocks(state: Snapshot, zone: tzinfo, *, is_newest: bool) -> list[Block]:
    if state.day is None:
        return [Block(sentences=["There are no counts yet."])]
    so_far = state.network.drop_nulls("observed")
    title = f"{state.day}, the newest day with counts" if is_newest else f"{state.day}"
    riders = counted(state.riders, "rider") + " so far" * state.live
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
