"""Stops grouped by rhythm, each group with a representative and a lasting id."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import date

import numpy as np

from tapshift.arrays import Indices
from tapshift.batch.salamanca.hierarchy import grow
from tapshift.batch.salamanca.panel import Panel
from tapshift.batch.salamanca.rhythms import rhythms
from tapshift.batch.salamanca.state import State
from tapshift.batch.salamanca.tree import Node, lay_out
from tapshift.settings.clusters import ClusterSettings

_BUSIEST_SHARE = 0.1
_FEWEST_CANDIDATES = 3


class Cluster(State):
    id: int
    representative: str
    members: tuple[str, ...]  # Busiest first, with the representative among them.


class Clustering(State):
    day: date  # The last day that it was made from.
    hours: tuple[int, ...]
    clusters: tuple[Cluster, ...]
    sums_of_squares: tuple[float, ...]  # The elbow curve, from one cluster up.
    tree: tuple[Node, ...]
    last_id: int  # The id of a cluster that dissolved is never given to another.


def cluster_stops(
    window: Panel, columns: Indices, settings: ClusterSettings, previous: Clustering | None = None
) -> Clustering:
    """Cluster the stops in `columns`, keeping the ids of `previous` where clusters carry on."""
    # In order of demand, so that a large network's sample spans the busy and the quiet.
    columns = columns[np.argsort(-window.steps.sum(axis=0)[columns], kind="stable")]
    stops = [window.stops[column] for column in columns]
    hierarchy = grow(rhythms(window, columns, settings.cluster_distance), settings.cluster_count)
    labels = list(dict.fromkeys(hierarchy.labels.tolist()))
    groups = [columns[hierarchy.labels == label] for label in labels]
    members = [tuple(window.stops[column] for column in group) for group in groups]
    ids = lasting_ids(members, previous)
    clusters = [
        Cluster(id=number, representative=_representative(window, group), members=names)
        for number, group, names in zip(ids, groups, members, strict=True)
    ]
    id_of = dict(zip(labels, ids, strict=True))
    return Clustering(
        day=window.days[-1],
        hours=window.hours,
        clusters=tuple(sorted(clusters, key=lambda cluster: cluster.id)),
        sums_of_squares=tuple(hierarchy.sums_of_squares),
        tree=lay_out(
            hierarchy.merges,
            [stops[point] for point in hierarchy.linked],
            [id_of[label] for label in hierarchy.labels[hierarchy.linked]],
        ),
        last_id=max(*ids, previous.last_id if previous else 0),
    )


def _representative(window: Panel, busiest_first: Indices) -> str:
    """The most variable of a cluster's busiest stops."""
    count = max(_FEWEST_CANDIDATES, math.ceil(_BUSIEST_SHARE * len(busiest_first)))
    candidates = busiest_first[:count]
    return window.stops[int(candidates[window.steps[:, candidates].std(axis=0).argmax()])]


def lasting_ids(groups: Sequence[Sequence[str]], previous: Clustering | None) -> list[int]:
    """Ids that leave as many stops as possible in the cluster they had."""
    if previous is None:
        return list(range(1, len(groups) + 1))
    from scipy.optimize import linear_sum_assignment

    before = {stop: cluster.id for cluster in previous.clusters for stop in cluster.members}
    origins = [Counter(before.get(stop) for stop in group) for group in groups]
    shared = np.array([[origin[old.id] for old in previous.clusters] for origin in origins])
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    kept = {new: previous.clusters[old].id for new, old in pairs if shared[new, old]}
    fresh = iter(range(previous.last_id + 1, previous.last_id + 1 + len(groups)))
    return [kept.get(group) or next(fresh) for group in range(len(groups))]
