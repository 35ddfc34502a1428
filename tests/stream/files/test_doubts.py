"""Files that would load without an error, and give wrong totals."""

import pytest

from tapshift.errors import InputError
from tests.stream.files.test_layouts import hours, table
from tests.support.taps import total


@pytest.mark.parametrize(
    ("enter", "leave"),
    [("IN", "OUT"), ("Tap On", "Tap Off"), ("CheckIn", "CheckOut"), ("승차", "하차")],
)
def test_exits_under_any_usual_word_are_no_entries(workspace, advised, enter, leave):
    rows = f"2025-03-14,A,{enter},10,20 / 2025-03-14,A,{leave},1,2"
    advised(table(f"date,stop,type,7:00,8:00 / {rows}"), "tells entries from exits")
    assert (total(workspace), total(workspace, "exits")) == (30, 3)


def test_off_peak_is_no_exit(workspace, load):
    load(table("date,stop,band,count / 2025-03-14,A,On peak,10 / 2025-03-14,A,Off peak,5"))
    assert total(workspace) == 15


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("date,Hora,stop,count / 2025-03-14,7,A,10 / 2025-03-14,8,A,20", (10, 20)),
        ("timestamp,slot,stop,count / 2025-03-14,07:00,A,10 / 2025-03-14,08:00,A,20", (10, 20)),
        ("date,tap_time,stop / 2025-03-14,07:01:02,A / 2025-03-14,08:03:04,A", (1, 1)),
    ],
)
def test_hours_under_another_name_are_not_summed_into_days(workspace, advised, text, counts):
    advised(table(text), "seems to hold the time of day")
    assert hours(workspace) == dict(zip(("14T07:00 A", "14T08:00 A"), counts, strict=True))


def test_hours_may_be_summed_into_days_or_only_describe_one(workspace, load):
    load(table("date,Hora,stop,count / 2025-03-14,7,A,1 / 2025-03-14,8,A,2"), column=("time=",))
    load(table("date,opens,stop,count / 2025-03-15,05:00,A,10 / 2025-03-15,06:00,B,20"))
    assert total(workspace) == 33


@pytest.mark.parametrize(
    ("rows", "riders"),
    [
        ("A,10 B,20 Total_all_stations,30", 30),
        ("A,10 B,20 Red_Total,30 C,5 D,6 Blue_Total,11 Grand_Total,41", 41),
        ("A,10 B,20 ,30", 30),
        ("A,10 B,20 ,29", 59),
        ("A,10 B,20 Total_Garage,7 Total,37", 37),
    ],
)
def test_totals_by_any_name_or_none_are_left_out(workspace, load, rows, riders):
    load("date,stop,count\n" + "".join(f"2025-03-14,{row}\n" for row in rows.split()))
    assert total(workspace) == riders


def test_merged_cells_make_no_unlocated_riders(load):
    rows = "A,2025-03-14,10 / ,2025-03-15,20 / B,2025-03-14,11 / ,2025-03-15,21"
    with pytest.raises(InputError, match="merged cells"):
        load(table(f"stop,date,count / {rows}"))


@pytest.mark.parametrize(
    ("heading", "days", "cause"),
    [
        ("date", ["03-03", "03-10", "03-17"], "weekly"),
        ("date", ["01-15", "02-15", "03-15"], "monthly"),
        ("week_ending", ["03-09"], "headed week_ending"),
    ],
)
def test_a_few_weeks_or_months_are_no_days(workspace, advised, heading, days, cause):
    rows = "".join(f"2025-{day},A,10\n" for day in days)
    advised(f"{heading},stop,count\n{rows}", cause, column=(f"date={heading}",))
    assert total(workspace) == 10 * len(days)


def test_averages_shares_and_money_are_no_fare_types(workspace, load):
    text = "date,stop,Adult,Child,% Child,Revenue,Average / 2025-03-14,A,30,10,25,88.5,20"
    load(table(text), wide="category")
    assert total(workspace) == 40


@pytest.mark.parametrize(
    ("text", "across", "cause"),
    [
        ("date,A entries,A exits / 2025-03-14,1,2", "stop", "both exits"),
        ("date,stop,Adult,Exits / 2025-03-14,A,1,2", "category", "both exits"),
        ("date,stop,Before 6,6:00,7:00 / 2025-03-14,A,1,2,3", None, "'Before 6' is no time"),
    ],
)
def test_a_wide_table_neither_gains_nor_loses_riders(load, text, across, cause):
    with pytest.raises(InputError, match=cause):
        load(table(text), wide=across)


def test_journeys_are_advised_to_count_at_their_origin(workspace, advised):
    text = "date,origin,destination,count / 2025-03-14,A,B,10 / 2025-03-14,A,C,20"
    advised(table(text), "no column for the stop")
    assert hours(workspace, 1440) == {"14T03:00 A": 30}


def test_gmt_is_utc(workspace, load):
    load(table("Time (GMT),stop / 2025-07-14 07:10:00,A"), column=("time=Time (GMT)",))
    assert hours(workspace) == {"14T08:00 A": 1}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_load_says_when_it_took_text_for_windows_1252(load, encoding):
    report = load(table("date,stop,count / 2025-03-14,Peñalolén,1").encode(encoding))
    assert any("Windows-1252" in note for note in report.notes) == (encoding == "cp1252")


def test_the_footer_of_a_stops_file_is_no_stop(workspace, load, write):
    load(stops=write(table("stop_id,stop_name,lat / ALL,,50 / TOTAL,Total Garage,50 / Total,,100")))
    assert set(workspace.history.stops().frame["stop"]) == {"ALL", "TOTAL"}


def test_a_column_of_exits_is_not_dropped_in_silence(load):
    [note] = load(table("date,stop,entries,alightings / 2025-03-14,A,10,4")).notes
    assert "--column exits=alightings" in note
