"""Sets of days as bits, many at a time.

An array of day sets has one column for each set and one row for each word of 32 days.

>>> sets = pack(np.array([[True, True, False], [False, True, False]]))
>>> size(sets), as_integers(sets)
(array([2, 1], dtype=int16), [3, 2])
"""

import numpy as np
from numpy.typing import NDArray

from tapshift.arrays import Mask

DaySets = NDArray[np.uint32]
Sizes = NDArray[np.int16]
WORD_DAYS = 32


def padded(days: int) -> int:
    return -(-days // WORD_DAYS) * WORD_DAYS


def pack(member: Mask) -> DaySets:
    """From a row of flags for each set."""
    sets, days = member.shape
    if days != padded(days):
        member = np.pad(member, ((0, 0), (0, padded(days) - days)))
    words = np.packbits(member.ravel(), bitorder="little").view("<u4")
    return words.reshape(sets, padded(days) // WORD_DAYS).T


def size(sets: DaySets) -> Sizes:
    return np.asarray(np.bitwise_count(sets).sum(axis=0, dtype=np.int16))


def as_integers(sets: DaySets) -> list[int]:
    """Each set as one integer, whose bit `d` is day `d`."""
    if len(sets) == 1:
        return list(sets[0].tolist())
    packed, step = sets.T.tobytes(), sets.itemsize * len(sets)
    return [int.from_bytes(packed[at : at + step], "little") for at in range(0, len(packed), step)]
