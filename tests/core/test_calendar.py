from datetime import UTC, date, datetime, timedelta
from importlib.resources import files
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tapshift import zones
from tapshift.calendar import Calendar
from tapshift.daytypes import DayType
from tapshift.errors import InputError
from tapshift.periods import HourBand, Period

LISBON = Calendar("Europe/Lisbon", "PT")
AWKWARD_ZONES = ["Europe/Lisbon", "Europe/Athens", "Asia/Kathmandu", "America/Santiago"]


def utc(*fields):
    return datetime(*fields, tzinfo=UTC)


def evaluate(expression, instant):
    return pl.DataFrame({"time": [instant]}).select(expression(pl.col("time"))).item()


@pytest.mark.parametrize(("day", "hours"), [(date(2025, 3, 29), 23), (date(2025, 10, 25), 25)])
def test_a_service_day_with_a_clock_change_has_its_real_hours(day, hours):
    intervals = LISBON.intervals(LISBON.start_of(day), LISBON.end_of(day), 60)
    assert intervals["day"].to_list() == [day] * hours


def test_hours_are_cut_on_the_local_clock():
    kolkata = Calendar("Asia/Kolkata")
    start = evaluate(lambda time: kolkata.floor(time, 60), utc(2025, 1, 1, 3, 20))
    assert start.astimezone(kolkata.zone).isoformat() == "2025-01-01T08:00:00+05:30"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(AWKWARD_ZONES),
    st.sampled_from([utc(2025, 3, 29), utc(2025, 10, 25), utc(2025, 4, 5), utc(2025, 9, 6)]),
    st.integers(0, 48 * 60),
    st.sampled_from([5, 15, 60]),
)
def test_an_instant_lies_in_its_own_day_and_interval(zone, near_change, offset, minutes):
    calendar, instant = Calendar(zone), near_change + timedelta(minutes=offset)
    day = calendar.day_of(instant)
    start = evaluate(lambda time: calendar.floor(time, minutes), instant)

    assert evaluate(calendar.service_days, instant) == day
    assert calendar.start_of(day) <= start <= instant < calendar.end_of(day)
    assert instant - start < timedelta(minutes=minutes)
    assert (
        start in calendar.intervals(calendar.start_of(day), calendar.end_of(day), minutes)["time"]
    )


def test_a_holiday_is_not_its_weekday():
    portugal_day = date(2025, 6, 10)  # A Tuesday.
    assert not DayType().includes(portugal_day, LISBON)
    assert DayType().includes(portugal_day, Calendar("Europe/Lisbon"))
    assert DayType.parse("holidays").includes(portugal_day, LISBON)


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (Calendar, "Mars/Olympus", "unknown time zone"),
        (Calendar, "Europe", "unknown time zone"),
        (Period.parse, "2025-02-30..2025-03-01", "not a period"),
        (Period.parse, "2025-03-02..2025-03-01", "ends before it starts"),
        (HourBand.parse, "7:30-9", "whole hours"),
        (HourBand.parse, "7-7", "two different hours"),
        (DayType.parse, "someday", "not a day type"),
    ],
)
def test_a_bad_spelling_is_named(parse, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


@pytest.mark.parametrize("zone", ["America/Winnipeg", "America/Vancouver", "Africa/Casablanca"])
def test_columns_follow_the_newest_tzdata_as_single_times_do(zone):
    with files("tzdata.zoneinfo").joinpath(zone).open("rb") as rules:
        newest = ZoneInfo.from_file(rules)
    instants = [utc(2025, 1, 1) + timedelta(minutes=90 * step) for step in range(24_000)]
    local = [instant.astimezone(newest) for instant in instants]
    walls = [time.replace(tzinfo=None, fold=0) for time in local]
    found = pl.DataFrame({"time": instants, "wall": walls}).select(
        zones.wall_time(pl.col("time"), newest),
        zones.instant(pl.col("wall"), newest),
        text=zones.iso_8601(pl.col("time"), newest),
    )
    assert found["time"].to_list() == walls
    assert found["wall"].to_list() == [
        wall.replace(tzinfo=newest).astimezone(UTC) for wall in walls
    ]
    assert found["text"].to_list() == [time.isoformat() for time in local]


@pytest.mark.parametrize(
    ("country", "day", "off"),
    [
        ("GB", date(2025, 8, 25), True),
        ("GB", date(2025, 4, 21), True),
        ("GB", date(2025, 8, 4), False),
        ("GB-SCT", date(2025, 8, 25), False),
        ("BR", date(2025, 3, 4), True),
        ("BR-SP", date(2025, 3, 3), True),
        ("BR", date(2025, 10, 28), False),
        ("SE", date(2025, 6, 20), True),
        ("SE", date(2025, 6, 15), False),
        ("DE", date(2025, 10, 31), False),
        ("FR-IDF", date(2025, 7, 14), True),
    ],
)
def test_holidays_are_the_days_that_most_take_off(country, day, off):
    assert bool(Calendar("UTC", country).holiday(day)) == off


@pytest.mark.parametrize("country", ["XX", "FR-XYZ"])
def test_an_unknown_country_or_region_is_refused(country):
    with pytest.raises(InputError, match="unknown country"):
        Calendar("UTC", country).holiday(date(2025, 1, 1))
