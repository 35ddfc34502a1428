"""Each stop's equation on its representative, with the tests of whether it holds."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Mask
from tapshift.batch.salamanca.clustering import Clustering
from tapshift.batch.salamanca.engle_granger import regress, residual_test
from tapshift.batch.salamanca.johansen import trace_test
from tapshift.batch.salamanca.panel import Panel
from tapshift.batch.salamanca.sums import DEPTH, TERMS, Moments, slide, sums_of

STATISTICS = pl.Schema(
    {
        "intercept": pl.Float64(),
        "slope": pl.Float64(),
        "r2": pl.Float64(),
        "lags": pl.Int64(),
        "rank": pl.Int64(),
        "trace_0": pl.Float64(),
        "trace_1": pl.Float64(),
        "residual_lags": pl.Int64(),
        "residual_statistic": pl.Float64(),
        "residual_critical": pl.Float64(),
        "residuals_stationary": pl.Boolean(),
    }
)
FEWEST_STEPS = DEPTH + 2 * TERMS
_BLOCK_STOPS = 1000
_SMALLEST_EIGENVALUE = 1e-10


def memberships(clustering: Clustering) -> pl.DataFrame:
    """A row for each clustered stop, in the order of the rows of running sums."""
    rows = [
        (stop, cluster.id, cluster.representative)
        for cluster in clustering.clusters
        for stop in cluster.members
    ]
    return pl.DataFrame(rows, ["stop", "cluster", "representative"], orient="row")


def window_sums(window: Panel, members: pl.DataFrame) -> Floats:
    return np.concatenate([sums_of(pairs) for _, pairs in _blocks(window, members)])


def slid_sums(sums: Floats, span: Panel, members: pl.DataFrame, dropped: int, added: int) -> Floats:
    """The sums after `dropped` days leave the start of `span` and `added` days join its end."""
    width = len(span.hours)
    return np.concatenate(
        [
            slide(sums[rows], pairs, dropped * width, added * width)
            for rows, pairs in _blocks(span, members)
        ]
    )


def statistics(sums: Floats, window: Panel, members: pl.DataFrame) -> pl.DataFrame:
    """`stop` and the columns of `STATISTICS`, for the members that can be tested."""
    frames = [pl.DataFrame(schema={"stop": pl.String(), **STATISTICS})]
    if len(window.steps) < FEWEST_STEPS:
        return frames[0]
    for rows, pairs in _blocks(window, members):
        moments = Moments.of(sums[rows], pairs)
        if (testable := _has_noise(moments)).any():
            stops = members["stop"][rows].filter(testable)
            frames.append(_tested(moments.select(testable)).insert_column(0, stops))
    return pl.concat(frames)


def _blocks(panel: Panel, members: pl.DataFrame) -> Iterator[tuple[slice, Floats]]:
    """Stops beside their representatives, a few at a time to bound memory."""
    names = members.select("stop", "representative").iter_rows()
    columns = np.array([[panel.columns.get(stop, -1) for stop in pair] for pair in names])
    for first in range(0, len(columns), _BLOCK_STOPS):
        rows = slice(first, first + _BLOCK_STOPS)
        pairs = panel.steps[:, columns[rows]] * (columns[rows] >= 0)  # A stop with no rows is zero.
        yield rows, np.ascontiguousarray(pairs.transpose(1, 0, 2), dtype=np.float64)


def _has_noise(moments: Moments) -> Mask:
    """Whether no term follows exactly from the others, which would leave nothing to test."""
    products = moments.products(np.eye(TERMS), DEPTH)
    scale = np.sqrt(np.maximum(np.diagonal(products, axis1=1, axis2=2), 1))
    scaled = products / scale[:, :, None] / scale[:, None, :]
    return np.asarray(np.linalg.eigvalsh(scaled)[:, 0] > _SMALLEST_EIGENVALUE)


def _tested(moments: Moments) -> pl.DataFrame:
    line, johansen = regress(moments), trace_test(moments)
    residuals = residual_test(moments, line)
    columns = {
        **vars(line),
        "lags": johansen.lags,
        "rank": johansen.rank,
        "trace_0": johansen.traces[:, 0],
        "trace_1": johansen.traces[:, 1],
        "residual_lags": residuals.lags,
        "residual_statistic": residuals.statistic,
        "residual_critical": np.full(len(line.slope), residuals.critical),
        "residuals_stationary": residuals.statistic < residuals.critical,
    }
    return pl.DataFrame(columns, STATISTICS)
