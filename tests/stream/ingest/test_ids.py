import random

import numpy as np
import polars as pl
import pytest

from tapshift.stream.ingest.ids import HashSet, hash_ids


def plain_hash(text):
    def stir(bits):
        bits = (bits + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    data = text.encode()
    state = stir(len(data))
    for start in range(0, len(data), 8):
        state = stir(state ^ int.from_bytes(data[start : start + 8], "little"))
    return state


def test_a_hash_depends_on_its_id_alone():
    chance = random.Random(1)
    ids = ["".join(chance.choices("ab\0é地", k=chance.randrange(40))) for _ in range(500)]
    assert plain_hash("") == 0xE220A8397B1DCDAF  # SplitMix64's first output from the seed 0.
    assert hash_ids(pl.Series(ids)).to_list() == [plain_hash(text) for text in ids]
    for length in (3, 8, 36):
        alike = [f"{number:0{length}}" for number in range(50)]
        assert hash_ids(pl.Series(alike)).to_list() == [plain_hash(text) for text in alike]
    assert hash_ids(pl.Series(ids)[7:9]).to_list() == [plain_hash(text) for text in ids[7:9]]


def test_serial_ids_collide_no_more_than_chance_allows():
    ids = pl.select(
        pl.format("gate-{}-{}", pl.int_range(10**6) % 1000, pl.int_range(10**6) // 1000)
    )
    hashes = hash_ids(ids.to_series())
    assert hashes.n_unique() == 10**6
    for half in (hashes % 2**32, hashes // 2**32):
        assert 70 < 10**6 - half.n_unique() < 170  # 116 are expected in 32 bits.


def test_the_set_agrees_with_pythons_and_keeps_few_runs():
    chance, ours, theirs = np.random.default_rng(1), HashSet(), set()
    for _ in range(300):
        hashes = np.unique(chance.integers(0, 10**5, chance.integers(0, 500), np.uint64))
        held = ours.holds(hashes)
        assert held.tolist() == [value in theirs for value in hashes.tolist()]
        ours.add(hashes[~held])
        theirs.update(hashes.tolist())
    assert sum(map(len, ours.runs)) == len(theirs)
    assert len(ours.runs) <= 7


@pytest.mark.parametrize("highest", [2**64 - 1, 2**40])
def test_a_long_run_is_searched_exactly_however_its_members_are_spread(highest):
    random = np.random.default_rng(1)
    run = np.sort(random.integers(0, highest, 500_000, np.uint64))
    others = random.integers(0, 2**64 - 1, 1000, np.uint64)
    edges = np.array([0, 2**64 - 1], np.uint64)
    asked = np.concatenate([random.choice(run, 1000), run[[0, -1]], others, edges])
    assert HashSet([run]).holds(asked).tolist() == np.isin(asked, run).tolist()
