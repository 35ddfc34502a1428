"""How an hour's riders are usually spread over its intervals.

A place's share of interval `i` is `(x_i + m p_i) / (x + m)`: its own riders on days of the same
kind, with `m` imaginary riders spread as `p`, the whole mode's shape. A quiet stop thus follows
its mode, and a stop beside a school keeps its own bell times.
"""

from tapshift.arrays import Values

_PRIOR_RIDERS = 40  # More smooths out chance, and with it a stop's own bell times.


def shares_of_hour(riders: Values) -> Values:
    """Shares that sum to one in each hour, from past riders by [hour, interval, place].

    >>> import numpy as np
    >>> shares_of_hour(np.array([[[2999.0], [999.0]]])).round(2).ravel().tolist()
    [0.75, 0.25]
    """
    pooled = riders.sum(axis=-1, keepdims=True) + 1
    blended = riders + _PRIOR_RIDERS * pooled / pooled.sum(axis=-2, keepdims=True)
    shares: Values = blended / blended.sum(axis=-2, keepdims=True)
    return shares
