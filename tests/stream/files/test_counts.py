import random

import polars as pl
import pytest

from tapshift.stream.files import spool, text
from tests.support.taps import stored


@pytest.mark.parametrize("order", ["time", "stop", "shuffled"])
def test_a_long_file_is_stored_a_part_at_a_time(workspace, load, monkeypatch, order):
    monkeypatch.setattr(spool, "ROWS_HELD", 150)
    monkeypatch.setattr(text, "_FIRST_BLOCK_BYTES", 2000)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 2000)
    chance = random.Random(5)
    counts = {
        (f"2025-02-{day:02}T{hour:02}:00+00:00", stop): chance.randrange(1, 99)
        for day in range(1, 9)
        for hour in range(24)
        for stop in "ABC"
    }
    rows = [(*key, riders) for key, riders in counts.items()]
    rows = pl.DataFrame(rows + rows[100:103], ["time", "stop", "count"], orient="row")
    rows = (
        rows.sample(fraction=1, shuffle=True, seed=1) if order == "shuffled" else rows.sort(order)
    )
    load(rows.with_columns(count=7).unique().write_csv())
    assert load(rows.write_csv()).document["repeated"] == 3
    assert stored(workspace) == counts
