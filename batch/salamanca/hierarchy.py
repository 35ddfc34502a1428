"""Ward's hierarchical clustering, cut at the elbow of the within-cluster sum of squares."""

from dataclasses import dataclass

import numpy as np

from tapshift.arrays import Floats, Indices

ELBOW_CANDIDATES = 10
# Linkage holds every pairwise distance, so a larger network's tree is grown from a sample.
MOST_LINKED = 3000


@dataclass(frozen=True)
class Hierarchy:
    labels: Indices  # Each point's cluster, from 0.
    sums_of_squares: Floats  # Within clusters, for 1, 2, ... clusters.
    linked: Indices  # The points that the tree was grown from.
    merges: Floats  # SciPy's linkage matrix over those.


def grow(points: Floats, count: int | None = None) -> Hierarchy:
    """Cluster the rows of `points` into `count` groups, or as many as the elbow suggests.

    >>> grow(np.array([[0.0], [0.1], [5.0], [5.1], [0.2]])).labels.tolist()
    [1, 1, 0, 0, 1]
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.cluster.vq import vq

    linked = np.linspace(0, len(points) - 1, min(len(points), MOST_LINKED)).round().astype(np.intp)
    if len(points) == 1:
        return Hierarchy(np.zeros(1, np.intp), np.zeros(1), linked, np.empty((0, 4)))
    merges = linkage(points[linked], "ward")
    # A merge at height h adds h^2 / 2 to the sum of squares.
    sums_of_squares = np.append(0, np.cumsum(merges[:, 2] ** 2 / 2))[::-1]
    count = count or elbow(sums_of_squares[:ELBOW_CANDIDATES])
    cut = fcluster(merges, count, "maxclust") - 1
    centres = np.array([points[linked[cut == label]].mean(axis=0) for label in np.unique(cut)])
    labels = vq(points, centres)[0].astype(np.intp)
    labels[linked] = cut
    return Hierarchy(labels, sums_of_squares[: max(count, ELBOW_CANDIDATES)], linked, merges)


def elbow(sums_of_squares: Floats) -> int:
    """The number of clusters at which the curve lies furthest below its chord.

    >>> elbow(np.array([100.0, 60.0, 12.0, 10.0, 9.0, 8.0]))
    3
    """
    chord = np.linspace(sums_of_squares[0], sums_of_squares[-1], len(sums_of_squares))
    return int(np.argmax(chord - sums_of_squares)) + 1
