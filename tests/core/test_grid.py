from datetime import date, datetime

import numpy as np
import polars as pl

from tapshift.calendar import DAY_MINUTES, Calendar
from tapshift.grid import Grid

LISBON = Calendar("Europe/Lisbon")


def grid_of(rows, minutes=60):
    frame = pl.DataFrame(rows, schema=["time", "stop", "count"], orient="row")
    return Grid.from_frame(frame, LISBON, minutes)


def test_a_silent_stop_is_zero_and_a_silent_day_is_missing():
    grid = grid_of([(date(2025, 5, 5), "a", 7), (date(2025, 5, 7), "b", 9)], DAY_MINUTES)
    assert grid.intervals["day"].to_list() == [date(2025, 5, day) for day in (5, 6, 7)]
    np.testing.assert_array_equal(grid.values, [[7, 0], [np.nan, np.nan], [0, 9]])


def test_a_stray_tap_does_not_make_a_day_of_zeros():
    grid = grid_of([(date(2025, 5, 5), "a", 1), (date(2025, 5, 6), "b", 9000)], DAY_MINUTES)
    assert np.isnan(grid.values[0]).all()


def test_shorter_intervals_add_up_and_unlocated_taps_stay_out():
    times = [datetime(2025, 5, 5, 8, minute) for minute in (0, 15, 45)]
    grid = grid_of([(times[0], "a", 1), (times[1], "a", 2), (times[2], None, 4)])
    assert (grid.stops, grid.values.tolist()) == (("a",), [[3]])
