"""The array types and the few array helpers that all the analytics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]  # Half the memory, for anything with a value an hour at every stop.
Values = NDArray[np.floating]  # Either of those.
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Ordinals = NDArray[np.int64]  # As `date.toordinal` gives them.

TINY = 1e-9  # Keeps nothing over nothing at zero.
CACHED_CELLS = 1 << 17  # Values worked on at once: few enough to stay in the processor's cache.


def column_medians(values: Floats) -> Floats:
    """Of each column's known values. Much quicker than `np.nanmedian`, and it never warns.

    >>> column_medians(np.array([[1, 4, np.nan], [2, np.nan, np.nan], [9, 6, np.nan]]))
    array([ 2.,  5., nan])
    """
    if not len(values):
        return np.full(values.shape[1], np.nan)
    ordered, known = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    middle = np.take_along_axis(ordered, np.array([(known - 1) // 2, known // 2]), axis=0)
    return np.asarray(middle.mean(axis=0))
