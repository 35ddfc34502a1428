import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tapshift.calendar import Calendar
from tapshift.errors import InputError
from tapshift.stream.ingest.times import AMBIGUOUS, infer_date_order, join_date_and_time, read_times

LISBON = Calendar("Europe/Lisbon")
MOMENT = datetime(2019, 10, 24, 14, 3, tzinfo=UTC)


def minute_of(*values, order=None):
    return read_times(pl.Series(values), LISBON, order)["time"].dt.truncate("1m").to_list()


@pytest.mark.parametrize(
    "spelling",
    [
        *("2019-10-24 15:03:50", "2019-10-24T15:03", " 2019-10-24  15:03:50.123456789 "),
        *("2019-10-24T14:03:50Z", "2019-10-24T14:03:50.5z", "2019-10-24 14:03:50 UTC"),
        *("2019-10-24T19:33:50+05:30", "2019-10-24T09:03:50-0500", "2019-10-24 15:03:50+01"),
        *("2019-10-24T15:03:50+01:00[Europe/Lisbon]", "Thu, 24 Oct 2019 14:03:50 GMT"),
        *("24/10/2019 15:03:50", "24.10.2019 15.03", "24-10-19 15h03", "10/24/2019 3:03:50 PM"),
        *("2019/10/24 15:03", "24-OCT-19 03.03.50.000 PM", "October 24, 2019 3:03 p.m."),
        *("20191024T150350", "20191024150350", "201910241503", "2019年10月24日 15:03"),
        *("1571925830", "1571925830123", "1571925830.5", "1571925830123456789", "43762.62766"),
        *(1571925830, 1571925830123, 1571925830.25, 20191024150350),
    ],
)
def test_every_spelling_is_the_same_moment(spelling):
    assert minute_of(spelling) == [MOMENT]


@pytest.mark.parametrize("usual", ["2019-10-24 15:03:50", "2019-10-24T14:03:50Z", "1571925830"])
def test_an_odd_spelling_among_usual_ones_is_read_too(usual):
    odd = ["2019-10-24T15:03:50+01:00", "24/10/2019 15:03", "20191024150350", "2019-10-24 15:03:50"]
    assert minute_of(*odd, *[usual] * 20) == [MOMENT] * 24


@pytest.mark.parametrize(
    "nonsense",
    [
        "soon",
        "2019-13-01 10:00",
        "2019-10-24 31:00",
        "2019-10-24 10:61",
        "12",
        "1e400",
        "nan",
        "{}",
    ],
)
def test_nonsense_gives_no_time(nonsense):
    times = read_times(pl.Series([nonsense]), LISBON, None)
    assert times.select("time", "fault").row(0) == (None, "unreadable time")


def test_a_date_that_reads_both_ways_needs_an_order():
    assert read_times(pl.Series(["03/04/2025 10:00"]), LISBON, None)["fault"][0] == AMBIGUOUS
    assert minute_of("03/04/2025 10:00", order="dmy")[0].month == 4
    assert minute_of("03/04/25 10:00", order="mdy")[0].date().isoformat() == "2025-03-04"


def test_one_late_date_settles_the_order_of_all():
    early = pl.Series(["03/04/2025 10:00"] * 5)
    assert infer_date_order([early, pl.Series(["03/14/2025 10:00"])]) == "mdy"
    assert infer_date_order([early, pl.Series(["13/04/2025 10:00"])]) == "dmy"
    assert infer_date_order([pl.Series(["04/04/2025"])]) is None
    with pytest.raises(InputError, match="--date-order"):
        infer_date_order([early, early])


@pytest.mark.parametrize("clock", ["15:03", "3:03 PM", "150350", "1503", "1899-12-31 15:03:50"])
@pytest.mark.parametrize(
    "day", ["2019-10-24", "24/10/2019", "20191024", "43762", "2019-10-24 00:00:00"]
)
def test_date_and_time_join(day, clock):
    assert minute_of(*join_date_and_time(pl.Series([day]), pl.Series([clock]))) == [MOMENT]


def test_a_timetable_hour_runs_into_the_next_date():
    assert minute_of("2019-11-24 25:10") == [datetime(2019, 11, 25, 1, 10, tzinfo=UTC)]


@pytest.mark.parametrize("zone", ["Europe/Lisbon", "America/Santiago", "Australia/Lord_Howe"])
def test_local_times_agree_with_zoneinfo(zone):
    calendar, chance = Calendar(zone), random.Random(1)
    start = datetime(2025, 1, 1)
    walls = [
        start + timedelta(minutes=17 * step, seconds=chance.randrange(60)) for step in range(31_000)
    ]
    read = read_times(pl.Series([str(wall) for wall in walls]), calendar, None)["time"]
    assert read.to_list() == [wall.replace(tzinfo=calendar.zone).astimezone(UTC) for wall in walls]


def test_times_that_come_in_runs_are_read_as_each_is_alone():
    few = pl.Series(["2025-06-02 08:15:00", None, "nonsense", "2025-06-02", "2025-06-02T07:00:00Z"])
    rows = pl.int_range(20_000, eager=True) // 10 % len(few)
    assert read_times(few[rows], Calendar(), None).equals(read_times(few, Calendar(), None)[rows])
