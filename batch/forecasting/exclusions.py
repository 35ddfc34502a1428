"""Which past counts must not teach a forecast what is normal."""

from collections.abc import Iterable
from datetime import timedelta

import numpy as np

from tapshift.batch.forecasting.arrays import Mask
from tapshift.grid import Grid
from tapshift.incidents import Incident


def incident_mask(history: Grid, incidents: Iterable[Incident]) -> Mask:
    """Mark, in an array like `history.values`, every interval that an incident touched.

    A `network` or `feed` incident marks all stops. One that was accepted as the new normal marks
    nothing, and nor does a `shift`, which is a change in what is normal.
    """
    mask = np.zeros(history.values.shape, np.bool_)
    starts = history.intervals["time"].dt.epoch("s").to_numpy()
    length = timedelta(minutes=history.minutes)
    column_of = {stop: column for column, stop in enumerate(history.stops)}
    for incident in incidents:
        if incident.accepted or incident.kind == "shift":
            continue
        end = incident.resolved_at.timestamp() if incident.resolved_at else np.inf
        rows = (starts > (incident.since - length).timestamp()) & (starts < end)
        if incident.kind in ("network", "feed"):
            mask[rows] = True
        else:
            columns = [column_of[one.stop] for one in incident.stops if one.stop in column_of]
            mask[np.ix_(rows, np.array(columns, np.intp))] = True
    return mask
