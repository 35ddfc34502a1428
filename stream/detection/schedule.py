"""Which of a day's intervals have come due, and in what order they are judged."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime

import numpy as np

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
    """In the order that they came due, which is how a service that kept up judged them."""
    rows = [_due_rows(feed, detector, baseline, group) for group in baseline.groups]
    if not any(rows):
        return []
    first, last = min(due.start for due in rows if due), max(due.stop for due in rows if due)
    span = baseline.edges[first], baseline.edges[last]
    grid = history.heard(baseline.kinds, baseline.minutes, *span)
    steps = []
    for group, due in zip(baseline.groups, rows, strict=True):
        observed = grid.at(group.places).astype(np.float64)
        intervals = [Interval(baseline, group, row, observed[row - first]) for row in due]
        while intervals and feed.awaits(intervals[-1]):
            intervals.pop()
        grace = feed.graces.of(group.modes)
        steps += [Step(one.end + grace, one, feed.owed(one)) for one in intervals]
    return sorted(steps, key=lambda step: step.due)


def _due_rows(feed: Feed, detector: Detector, baseline: DayBaseline, group: ModeGroup) -> range:
    after = max(detector.cursor_of(group), feed.earliest(baseline.minutes, group.modes))
    until = feed.watermark - feed.graces.of(group.modes)
    return range(
        max(bisect_right(baseline.edges, after), 1) - 1, bisect_right(baseline.edges, until) - 1
    )
