"""The array types that the forecasting modules pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]  # Anything with an axis of stops, which may be large.
Reals = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Days = NDArray[np.int64]  # As `date.toordinal` gives them.

TINY = 1e-9  # Keeps nothing over nothing at zero.
