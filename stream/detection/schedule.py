"""Which of a day's intervals have come due, and in what order they are judged."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress

import numpy as np

from tapshift.arrays import Values
from tapshift.coverage import SILENT_SHARE
from tapshift.grid import Grid
from tapshift.store.history import History
from tapshift.stream.detection.baseline import DayBaseline, ModeGroup
from tapshift.stream.detection.detector import Detector
from tapshift.stream.detection.feed import Feed
from tapshift.stream.detection.readings import Interval


@dataclass(frozen=True)
class Step:
    due: datetime
    interval: Interval
    fed: bool  # Whether counts were owed, so that silence is a fault.


def due_steps(
    history: History, feed: Feed, detector: Detector, baseline: DayBaseline
) -> list[Step]:
    """Group by group. A service that kept up judged them in the order that they came due."""
    rows = [_due_rows(feed, detector, baseline, group) for group in baseline.watched]
    if not any(rows):
        return []
    first, last = min(due.start for due in rows if due), max(due.stop for due in rows if due)
    span = baseline.edges[first], baseline.edges[last]
    grid = history.heard(baseline.kinds, baseline.minutes, *span, baseline.measure)
    steps = []
    for group, due in zip(baseline.watched, rows, strict=True):
        observed = grid.at(group.places).astype(np.float64)
        intervals = [Interval(baseline, group, row, observed[row - first]) for row in due]
        while intervals and feed.awaits(intervals[-1]):
            intervals.pop()
        if group.aspect == "categories":
            intervals = _against_the_stops(intervals, grid, first)
        grace = feed.graces.of(group.modes)
        steps += [Step(one.end + grace, one, feed.owed(one)) for one in intervals]
    return steps


def _against_the_stops(intervals: list[Interval], grid: Grid, first: int) -> list[Interval]:
    """Give each interval of the categories what the stops' counts imply. Taps that name no
    category at all are no fall of them all."""
    if not (intervals and (mix := intervals[0].baseline.mix)):
        return intervals
    groups = intervals[0].baseline.groups
    places = tuple(place for group in groups for place in compress(group.places, group.counted))
    counts, usual = (
        grid.at(places),
        np.hstack([one.each.expected[:, one.counted] for one in groups]),
    )

    def explained(one: Interval) -> Values:
        implied = mix.borne_out(one.row, places, counts[one.row - first], usual[one.row])
        named = one.group.learned
        lost = one.observed[named].sum() <= SILENT_SHARE * (implied * one.expected)[named].sum()
        return implied * (not lost or named.sum() == 1)

    return [replace(one, explained=explained(one)) for one in intervals]


def _due_rows(feed: Feed, detector: Detector, baseline: DayBaseline, group: ModeGroup) -> range:
    after = max(detector.cursor_of(group), feed.earliest(baseline.minutes, group.modes))
    until = feed.watermark - feed.graces.of(group.modes)
    return range(
        max(bisect_right(baseline.edges, after), 1) - 1, bisect_right(baseline.edges, until) - 1
    )
