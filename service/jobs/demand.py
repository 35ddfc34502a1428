"""Keeps observed and expected demand ready, so that a scrape has nothing to work out."""

from collections.abc import Hashable

import polars as pl

from tapshift.service.metrics.demand import Demand, Place, read_demand, write_demand
from tapshift.service.workspace import Workspace
from tapshift.stream.detection.snapshot import Snapshot, snapshot

# Modes and lines are named by the data, so a wrong mapping could make thousands.
MOST_MODES = 20
MOST_LINES = 200


class DemandJob:
    name = "demand"
    every_seconds = 5.0

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._seen: Hashable = None

    def run(self) -> bool:
        workspace = self._workspace
        # Live counts change all the time, but intervals come due only by the minute.
        seen = workspace.clock.now().timestamp() // 60, len(workspace.history.days())
        if seen == self._seen:
            return False
        demand = _summary(
            snapshot(workspace.baselines, workspace.graces(), workspace.clock.now()),
            workspace.settings.metrics_stops,
        )
        with workspace.database.read() as reader:
            changed = demand != read_demand(reader)
        if changed:
            with workspace.database.write() as transaction:
                write_demand(transaction, demand)
        self._seen = seen
        return True


def _summary(state: Snapshot, most_stops: int) -> Demand:
    modes = _busiest(state.modes, "mode", MOST_MODES)
    graces = sorted(state.grace_seconds.items(), key=lambda grace: grace[0] not in modes)
    return Demand(
        learning=state.learning is not None,
        judged_until=state.as_of,
        window_seconds=state.window_minutes * 60,
        grace_seconds=dict(graces[:MOST_MODES]),
        network=Place(
            observed=state.modes["observed"].sum(),
            expected=None if state.learning else state.modes["expected"].sum(),
        ),
        modes=modes,
        lines=_busiest(state.lines, "line", MOST_LINES),
        stops=_busiest(state.stops, "stop", most_stops),
    )


def _busiest(places: pl.DataFrame, kind: str, most: int) -> dict[str, Place]:
    """Ranked by what is expected, so that a place keeps its series while it is closed."""
    ranked = places.sort("expected", "observed", kind, descending=True, nulls_last=True)
    return {row[kind]: Place(**row) for row in ranked.head(most).iter_rows(named=True)}
