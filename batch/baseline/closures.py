"""How much of each place a planned closure leaves open."""

from collections.abc import Iterable

import numpy as np

from tapshift.arrays import Singles
from tapshift.batch.baseline.hierarchy import Hierarchy
from tapshift.grid import Grid
from tapshift.places import Place
from tapshift.plans import Plan


def open_shares(like: Grid, plans: Iterable[Plan], hierarchy: Hierarchy) -> Singles:
    """By interval and part, as `like` has them: the share of the riders who can still come."""
    shares, edges = np.ones(like.values.shape, np.float32), like.edges()
    for plan in plans:
        overlap = np.diff(edges.clip(plan.start.timestamp(), plan.end.timestamp())) / np.diff(edges)
        if plan.kind == "closure" and overlap.any():
            closed = _closed_shares(plan, hierarchy)
            of_place = [closed.get(one, 0) if plan.places else 1 for one in like.stops]
            shares -= np.outer(overlap, of_place).astype(np.float32)
    return shares.clip(0)


def _closed_shares(plan: Plan, hierarchy: Hierarchy) -> dict[str, float]:
    """A stop of a closed line keeps the riders of its other routes, or else of its other lines."""
    closed: dict[str, float] = {}
    for line in plan.lines:
        own = hierarchy.shares_in(str(Place("route", line))) or {
            part: 1 / sum(one.startswith("line:") for one in hierarchy.containing([part]))
            for part in hierarchy.shares_in(str(Place("line", line)))
        }
        closed |= {part: closed.get(part, 0) + share for part, share in own.items()}
    return dict.fromkeys(plan.places, 1.0) | closed
