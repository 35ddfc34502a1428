"""Telling new ids from those already counted."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapshift.store.taps import SECOND, Hashes

_WORD = 8
_LOW_BYTES = np.array([2 ** (8 * size) - 1 for size in range(_WORD + 1)], np.uint64)
_RUN_GROWTH = 4
_FAR_APART = 200
_GUESSES = 4
_NEAR = 4


def hash_ids(ids: pl.Series) -> pl.Series:
    """64 bits for each id: its length and its words, stirred in by SplitMix64's finaliser
    (Steele, Lea and Flood, 2014). Hashes are stored, and those of polars and DuckDB may change
    between releases. Among 60 million ids, the odds that any two collide are 1 in 10,000.

    >>> hash_ids(pl.Series(["tap-1", None])).to_list()
    [2055677137499903122, None]
    """
    array = ids.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, content = array.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * _WORD)
    padded = np.concatenate([np.frombuffer(content or b"", np.uint8), np.zeros(_WORD, np.uint8)])
    word_at = np.ndarray((len(padded) - _WORD + 1,), "<u8", padded, strides=(1,))
    starts, lengths = bounds[:-1], np.diff(bounds)
    hashes = _stir(lengths.astype(np.uint64))
    longest = lengths.max(initial=0)
    shortest = lengths.min(initial=longest)
    alike = shortest == longest and bounds[0] == 0  # Then a stride does for a lookup.
    for done in range(0, longest, _WORD):
        rows = slice(None) if done < shortest else np.flatnonzero(lengths > done)
        words = word_at[done::longest][: len(ids)].copy() if alike else word_at[starts[rows] + done]
        if done + _WORD > shortest:
            words &= _LOW_BYTES[np.minimum((longest if alike else lengths[rows]) - done, _WORD)]
        hashes[rows] = _stir(hashes[rows] ^ words)
    result = pl.Series(hashes)
    return result.set(ids.is_null(), None) if ids.has_nulls() else result


def identified(taps: pl.DataFrame) -> pl.DataFrame:
    """Normalised taps with their identities as `id`, and the hash of the id alone as `own_id`."""
    if "anonymous" not in taps:
        taps = taps.with_columns(anonymous=pl.col("id").is_null())
    return taps.with_columns(own_id="id", id=identities(taps)) if taps["id"].count() else taps


def identities(taps: pl.DataFrame) -> pl.Series:
    """A hash of each tap's `id`, its second and its action, which together make it one tap.

    Ids may restart each day or count up in each device. A card's number that is used as one
    gives another hash for each tap, so the hashes do not link a rider's journeys.
    """
    ids = taps["id"]
    moments = taps.select((SECOND * 2 + (pl.col("exits") > 0)).fill_null(0)).to_series()
    result = pl.Series(identities_of(ids.fill_null(0).to_numpy(), moments.to_numpy()))
    return result.set(ids.is_null(), None) if ids.has_nulls() else result


def identities_of(bare: Hashes, moments: NDArray[np.int64]) -> Hashes:
    """A moment is twice the second, plus one for an exit."""
    # Adding the id again keeps the stirring from being run backwards.
    return _stir(_stir(moments.astype(np.uint64)) ^ bare) + bare


def _stir(bits: Hashes) -> Hashes:
    bits += np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


@dataclass
class HashSet:
    """Eight bytes a member, in a few sorted runs, each several times as long as the next.

    >>> seen = HashSet()
    >>> seen.add(np.array([3, 5], np.uint64))
    >>> seen.holds(np.array([4, 5], np.uint64)).tolist()
    [False, True]
    """

    runs: list[Hashes] = field(default_factory=list)

    def holds(self, hashes: Hashes) -> NDArray[np.bool_]:
        """Fastest when `hashes` are sorted, as the search then stays in the processor's cache."""
        found = np.zeros(len(hashes), np.bool_)
        for run in self.runs:
            far_apart = len(run) > len(hashes) * _FAR_APART
            found |= (_interpolate if far_apart else _bisect)(run, hashes)
        return found

    def add(self, run: Hashes) -> None:
        """Take over a sorted array, which must own its memory and have no views."""
        while self.runs and len(self.runs[-1]) <= len(run) * _RUN_GROWTH:
            shorter, run = sorted((self.runs.pop(), run), key=len)
            length = len(run)
            run.resize(length + len(shorter), refcheck=False)  # In place, where it can be.
            run[length:] = shorter
            del shorter
            run.sort(kind="stable")  # Of two sorted halves, this is one linear merge.
        if len(run):
            self.runs.append(run)

    def absorb(self, other: "HashSet") -> None:
        while other.runs:
            self.add(other.runs.pop(0))


def _bisect(run: Hashes, hashes: Hashes) -> NDArray[np.bool_]:
    return np.asarray(run.take(run.searchsorted(hashes), mode="clip") == hashes)


def _interpolate(run: Hashes, hashes: Hashes) -> NDArray[np.bool_]:
    """Hashes are spread evenly, so a few guesses land beside each one's place. In a long run
    that reads a quarter of the memory that bisection does."""
    density = len(run) / 2**64
    places = (hashes * density).astype(np.intp)
    for _ in range(_GUESSES):
        places += ((hashes - run.take(places, mode="clip")).view(np.int64) * density).astype(
            np.intp
        )
    nearby = run.take(places + np.arange(-_NEAR, _NEAR + 1)[:, None], mode="clip")
    found = np.asarray((nearby == hashes).any(axis=0))
    missed = (hashes < nearby[0]) | (hashes > nearby[-1])
    found[missed] = _bisect(run, hashes[missed])
    return found
