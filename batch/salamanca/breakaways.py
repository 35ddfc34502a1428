"""Stops that have lately stopped moving with their representative."""

from datetime import date

import numpy as np

from tapshift.arrays import Singles
from tapshift.batch.salamanca.clustering import Clustering
from tapshift.batch.salamanca.panel import Panel

RECENT_DAYS = 3
_FACTOR = 1.5
_DEVIATIONS = 4  # Of Poisson noise.
_FEWEST_TO_OUTVOTE = 3
_MOST_EARLIER_WEEKS = 4


def breakaways(window: Panel, clustering: Clustering) -> dict[str, float]:
    """Stops far to one side of what was due on each recent day, with riders as a share of it.

    What is due is a stop's usual riders on that weekday, scaled as its representative's were. If
    the representative itself left the rest of its cluster, it alone is reported.
    """
    ordinary = [day for day in window.days if not window.calendar.holiday(day)]
    recent, earlier = ordinary[-RECENT_DAYS:], ordinary[:-RECENT_DAYS]
    alike = [[past for past in earlier if past.weekday() == day.weekday()] for day in recent]
    if not recent or not all(alike):
        return {}
    totals: dict[date, Singles] = dict(zip(window.days, window.values.sum(axis=1), strict=True))
    riders = np.array([totals[day] for day in recent])
    usual = np.array(
        [np.median([totals[day] for day in days[-_MOST_EARLIER_WEEKS:]], axis=0) for days in alike]
    )
    found: dict[str, float] = {}
    for cluster in clustering.clusters:
        stops = [stop for stop in cluster.members if stop in window.columns]
        columns = [window.columns[stop] for stop in stops]
        shares = _shares(riders[:, columns], usual[:, columns], stops.index(cluster.representative))
        found |= {stops[member]: share for member, share in shares.items()}
    return found


def _shares(riders: Singles, usual: Singles, representative: int) -> dict[int, float]:
    growth = (riders + 1) / (usual + 1)
    scale, typical = growth[:, [representative]], np.median(growth, axis=1, keepdims=True)
    if riders.shape[1] >= _FEWEST_TO_OUTVOTE:
        scale = np.where(np.abs(np.log(scale / typical)) > np.log(_FACTOR) / 2, typical, scale)
    due = usual * scale
    noise = _DEVIATIONS * np.sqrt(due + 1)
    above = (riders > np.maximum(due * _FACTOR, due + noise)).all(axis=0)
    below = (riders < np.minimum(due / _FACTOR, due - noise)).all(axis=0)
    shares = riders.sum(axis=0) / np.maximum(due.sum(axis=0), 1)
    return {int(member): float(shares[member]) for member in np.flatnonzero(above | below)}
