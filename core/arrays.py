"""The array types and the few array helpers that all the analytics share."""

from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]  # Half the memory, for anything with a value an hour at every stop.
Values = NDArray[np.floating]  # Either of those.
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Ordinals = NDArray[np.int64]  # As `date.toordinal` gives them.

V = TypeVar("V", bound=Values)

TINY = 1e-9  # Keeps nothing over nothing at zero.
CACHED_CELLS = 1 << 17  # Values worked on at once: few enough to stay in the processor's cache.


def blocks_of(values: NDArray[np.generic]) -> list[slice]:
    """Cuts the first axis into parts that stay in the processor's cache while they are worked on.

    >>> blocks_of(np.empty((3, CACHED_CELLS // 2)))
    [slice(0, 2, None), slice(2, 4, None)]
    """
    step = max(CACHED_CELLS * len(values) // max(values.size, 1), 1)
    return [slice(first, first + step) for first in range(0, len(values), step)]


def column_medians(values: Floats) -> Floats:
    """Of each column's known values. Much quicker than `np.nanmedian`, and it never warns.

    >>> column_medians(np.array([[1, 4, np.nan], [2, np.nan, np.nan], [9, 6, np.nan]]))
    array([ 2.,  5., nan])
    """
    return column_quantiles(values, 0.5)


def column_quantiles(values: V, quantile: float) -> V:
    """Along the first axis, of the known values: midway between the two nearest that rank."""
    if not len(values):
        return cast(V, np.full(values.shape[1:], np.nan, values.dtype))
    ordered, rank = np.sort(values, axis=0), (np.isfinite(values).sum(axis=0) - 1) * quantile
    nearest = np.array([np.floor(rank), np.ceil(rank)], np.intp)
    lower, upper = np.take_along_axis(ordered, nearest, axis=0)
    return cast(V, (lower + upper) / 2)
