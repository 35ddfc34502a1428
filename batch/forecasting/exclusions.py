"""Which past counts must not teach a forecast what is normal."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from tapshift.batch.arrays import Mask
from tapshift.grid import Grid
from tapshift.incidents import Incident

# A start, an end unless it goes on, and the stops, or none for all of them.
Span = tuple[datetime, datetime | None, Sequence[str]]


def incident_mask(history: Grid, incidents: Iterable[Incident]) -> Mask:
    """Mark, in an array like `history.values`, every interval that an incident touched.

    A `network` or `feed` incident marks all stops. One that was accepted as the new normal marks
    nothing, and nor does a `shift`, which is a change in what is normal.
    """
    spans: list[Span] = []
    for incident in incidents:
        everywhere = incident.kind in ("network", "feed")
        stops = [] if everywhere else [one.stop for one in incident.stops]
        if (everywhere or stops) and not incident.accepted and incident.kind != "shift":
            spans.append((incident.since, incident.resolved_at, stops))
    return span_mask(history, spans)


def span_mask(history: Grid, spans: Iterable[Span]) -> Mask:
    """Mark, in an array like `history.values`, every interval that overlaps a span."""
    mask = np.zeros(history.values.shape, np.bool_)
    starts = history.intervals["time"].dt.epoch("s").to_numpy()
    column_of = {stop: column for column, stop in enumerate(history.stops)}
    for start, end, stops in spans:
        rows = starts + history.minutes * 60 > start.timestamp()
        rows &= starts < (end.timestamp() if end else np.inf)
        columns = np.array([column_of[stop] for stop in stops if stop in column_of], np.intp)
        mask[np.ix_(rows, columns) if stops else rows] = True
    return mask
