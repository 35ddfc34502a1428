"""A replay reads ahead and keeps what it has read, and must still see what the live reader does."""

from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tapshift.clock import ManualClock
from tapshift.periods import Period
from tapshift.service.operations.load import LoadOptions, load
from tapshift.store.frozen import FrozenHistory
from tapshift.store.history import History
from tests.support.town import DAY, HOUR, Town, at


@pytest.fixture
def readers(workspace, tmp_path):
    """Of two weeks in which a stop opens, with one wild count on the 12th."""
    town = Town(workspace, tmp_path)
    town.change(["M04"], 0, at(1, 3), at(9, 12))
    town.load(at(1, 3), at(15, 3), 60)
    wild = {"time": [at(12, 4)], "stop": ["B03"], "count": [5_000_000]}
    pl.DataFrame(wild).write_parquet(file := tmp_path / "wild.parquet")
    load(workspace, LoadOptions(files=(file,)))
    clock = ManualClock(at(1, 3))
    return clock, History(workspace.database, clock), FrozenHistory(workspace.database, clock)


def test_each_day_gets_the_live_readers_answers(readers):
    clock, live, frozen = readers
    for number in range(4, 16):
        end = at(number, 3)
        clock.time, start = end + timedelta(minutes=1), end - 3 * DAY
        assert_frame_equal(frozen.service(start, end), live.service(start, end))
        assert_frame_equal(frozen.days().frame, live.days().frame)
        for last in (end - DAY).date(), end.date():
            ours, theirs = (
                one.counts("stop", 1440, Period(start.date(), last), masked=True)
                for one in (frozen, live)
            )
            assert_frame_equal(ours, theirs, check_row_order=False)
        for until in end, end + HOUR:
            ours, theirs = (one.heard(["stop", "mode"], 60, start, until) for one in (frozen, live))
            assert (ours.stops, ours.values.tolist()) == (theirs.stops, theirs.values.tolist())
    assert (
        live.service()["entries"].max() < 1_000_000 < live.counts("network", 1440)["entries"].max()
    )
