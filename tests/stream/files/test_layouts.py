"""Layouts that agencies publish: each is read right, or refused with the command that reads it."""

import io
from datetime import date, datetime, time

import polars as pl
import pyarrow.parquet
import pytest

from tapshift.errors import InputError
from tests.support.files import parquet, workbook
from tests.support.needs import real_data
from tests.support.taps import stored, take, total


def table(text):
    return text.replace(" / ", "\n") + "\n"


def hours(workspace, minutes=60, **more):
    return {f"{at[8:16]} {stop}": n for (at, stop), n in stored(workspace, minutes, **more).items()}


def days(workspace):
    rows = workspace.history.counts("network", 1440).select("day", "entries")
    return {day.day: riders for day, riders in rows.rows()}


@pytest.mark.parametrize(
    "headings",
    ["7:00,8:00", "H07,H08", "07-08,08-09", "7 AM,8 AM", "07:00 - 07:59,08:00 - 08:59", "7h,8h"],
)
def test_hours_as_columns_need_no_option(workspace, load, headings):
    load(table(f"date,stop,{headings},TOTAL / 2025-03-14,A,10,20,30"))
    assert hours(workspace) == {"14T07:00 A": 10, "14T08:00 A": 20}


def test_hours_may_head_a_sheet_as_times_of_day(workspace, load):
    load(workbook([["time", "stop", time(7), time(8)], [date(2025, 3, 14), "A", 10, 20]]))
    assert hours(workspace) == {"14T07:00 A": 10, "14T08:00 A": 20}


def test_a_heading_that_is_nearly_an_hour_loses_no_riders(load):
    with pytest.raises(InputError, match="'9 and later' is no time"):
        load(table("date,stop,7:00,8:00,9 and later / 2025-03-14,A,10,20,30"))


@pytest.mark.parametrize(
    ("text", "across"),
    [
        ("date,A,B,Total / 2025-03-14,1,2,3 / 2025-03-15,30,40,70", "stop"),
        ("stop,2025-03-14,2025-03-15,Total / A,1,30,31 / B,2,40,42", "time"),
        ("Riders / Station,14/03/2025,15/03/2025 / A,1,30 / B,2,40", "time"),
        (
            "date,Line,stop,Total,Card,QR / 2025-03-14,1,A,1,1,0 / 2025-03-14,1,B,2,1,1 / "
            "2025-03-15,1,A,30,20,10 / 2025-03-15,1,B,40,1,39",
            "category",
        ),
    ],
)
def test_stops_dates_and_fares_as_columns(workspace, advised, text, across):
    advised(table(text), f"columns found: .*--wide {across}")
    assert hours(workspace, 1440) == {
        "14T03:00 A": 1,
        "14T03:00 B": 2,
        "15T03:00 A": 30,
        "15T03:00 B": 40,
    }


def test_bengalurus_workbook(workspace, load, advised):
    book = real_data("exports/bengaluru.xlsx")
    advised(book, "'Sep-2025 Entry' and 'Sep-2025 Exit' cover the same", timezone="Asia/Kolkata")
    load(book, column=("date=BUSINESS DATE", "stop=STATION"), sheet=["Sep-2025 Exit"])
    assert (total(workspace), total(workspace, "exits")) == (21_721_271, 21_667_826)
    assert len(days(workspace)) == 30


def test_chennais_fare_types(workspace, advised):
    workspace.clock.time = workspace.clock.time.replace(year=2026)
    report = advised(real_data("exports/chennai.csv"), "--wide category")
    assert total(workspace) == 61_146_657
    assert "not from Line and Total" in report.notes[0]


def test_sheets_of_taps_are_not_mixed_if_their_names_tell_entries_from_exits(workspace, load):
    entries, exits = ([["time", "stop"], [f"2025-03-14 08:0{n}:07", "A"]] for n in (1, 2))
    book = workbook(Entries=entries, Exits=exits)
    with pytest.raises(InputError, match="entries and exits apart"):
        load(book)
    load(book, sheet=["entries"])
    load(book, sheet=["Exits"])
    assert (total(workspace), total(workspace, "exits")) == (1, 1)


def test_a_sheet_with_other_columns_is_not_passed_over(load):
    march, april = ([["stop", f"2025-0{month}-14"], ["A", 5]] for month in (3, 4))
    with pytest.raises(InputError, match="'March' and 'April' have different columns"):
        load(workbook(March=march, April=april), wide="time")


@pytest.mark.parametrize(
    ("spelling", "hour"),
    [
        (",05:00-06:00", "05"),
        (",05:00 - 05:59", "05"),
        (",(08:00:00)", "08"),
        (",H07", "07"),
        (",23:00-00:00", "23"),
        (",00:00:00-05:00", "13"),
        (" 05:00-06:00,", "05"),
    ],
)
def test_a_range_of_hours_is_no_offset(workspace, load, spelling, hour):
    header = "date,time,stop,count" if spelling.startswith(",") else "time,note,stop,count"
    load(table(f"{header} / 2023-03-14{spelling},A,50"), timezone="Asia/Manila")
    assert hours(workspace) == {f"14T{hour}:00 A": 50}


def test_an_offset_is_no_range_of_hours(workspace, load):
    rows = " / ".join(f"2025-01-14,0{hour}:00-06:00,A,{hour}" for hour in (4, 5))
    load(table(f"date,time,stop,count / {rows}"), timezone="America/Chicago")
    assert hours(workspace) == {"14T04:00 A": 4, "14T05:00 A": 5}


@pytest.mark.parametrize("name", ["Ridership", "Utenti"])
def test_a_row_for_each_stop_and_hour_is_no_tap(workspace, advised, name):
    rows = " / ".join(f"2025-03-14;{hour};{stop};50" for hour in (7, 8) for stop in "AB")
    advised(table(f"Date;Hour;stop;{name} / {rows}"), f"--column count={name}")
    assert total(workspace) == 200


def test_taps_with_a_column_of_numbers_are_taps(workspace, load):
    load(table("time,stop,total / 2025-03-14 08:00,A,2 / 2025-03-14 08:01,A,2"))
    load(table("time,stop,total / 2025-03-15 08:00,A,2"), column=["count="])
    assert total(workspace) == 3


def test_a_column_that_tells_exits_is_not_passed_over(workspace, advised):
    text = "time,stop,way,count / 2025-03-14 08:00,A,Entries,5 / 2025-03-14 08:00,A,Exits,3"
    advised(table(text), "way tells entries from exits")
    assert (total(workspace), total(workspace, "exits")) == (5, 3)


def test_a_route_does_not_stand_in_for_a_stop_under_another_name(workspace, advised):
    advised(table("time,route,Estación,count / 2025-03-14 08:00,27,A,5"), "no column for the stop")
    assert hours(workspace) == {"14T08:00 A": 5}


def readings(*values, more=""):
    rows = (f"2025-03-14 {4 * at:02}:00,A,{value}{more}" for at, value in enumerate(values, 1))
    return " / ".join(rows)


def test_a_counters_readings_are_no_riders(workspace, advised):
    advised(table(f"time,stop,entries / {readings(7100000, 7100400, 7100800)}"), "--cumulative")
    assert hours(workspace) == {f"14T{hour:02}:00 A": 100 for hour in range(4, 12)}


@pytest.mark.parametrize(
    ("values", "riders"),
    [
        ((7100000, 7100400, 50, 450), 800),
        ((7100000, 7100400, 900_000_000, 900_000_400), 800),
        ((50_000, 50_400, 0, 51_201), 1201),
        ((50_000, 50_400, "", 51_201), 1201),
        ((50_000,), 0),
    ],
)
def test_a_counters_reset_is_no_spike(workspace, load, values, riders):
    load(table(f"time,stop,entries / {readings(*values)}"), cumulative=True)
    assert total(workspace) == riders


def test_each_counter_at_a_stop_is_read_by_itself(workspace, load):
    rows = [readings(n, n + 400, n + 800, more=f",g{n}") for n in (7100000, 990000)]
    text = table(" / ".join(["time,stop,entries,gate", *rows]))
    with pytest.raises(InputError, match=r"only rise.*--cumulative"):
        load(text)
    with pytest.raises(InputError, match="--column counter="):
        load(text, cumulative=True)
    load(text, cumulative=True, column=["counter=gate"])
    assert total(workspace) == 1600


def test_daily_readings_give_daily_counts(workspace, load):
    rows = " / ".join(f"2025-03-{day},A,{day * day}" for day in (29, 30, 31))
    load(table(f"date,stop,count / {rows}"), cumulative=True)
    assert days(workspace) == {29: 59, 30: 61}


@pytest.mark.parametrize(("own", "riders"), [(30, 30), (4, 34)])
def test_a_stop_called_total_is_left_out_if_it_is_the_sum(workspace, load, own, riders):
    rows = " / ".join(f"2025-03-14,{row}" for row in ("A,10", "B,20", f"Total,{own}"))
    report = load(table(f"date,stop,count / {rows} / Grand total,,64"))
    assert (total(workspace), report.document["rejected"]) == (riders, 0)
    assert any("'Total' was left out" in note for note in report.notes) == (own == 30)


@pytest.mark.parametrize("between", [0, 20_000])
def test_dates_that_prove_both_orders_are_refused(load, between):
    dates = ["29/12/2024", "30/12/2024", *["1/1/2025"] * between, "1/2/2025", "1/13/2025"]
    with pytest.raises(InputError, match="some dates have the day first and some the month"):
        load("time,stop\n" + "".join(f"{day} 08:01,A\n" for day in dates))


@pytest.mark.parametrize("dates", [("01-01", "02-01", "03-01"), ("01-31", "02-28")])
def test_monthly_counts_are_not_stored_as_days(load, dates):
    with pytest.raises(InputError, match="monthly counts"):
        load("date,stop,count\n" + "".join(f"2025-{day},A,9000\n" for day in dates))


def test_fractions_round_and_a_marker_is_no_count(workspace, advised):
    rows = " / ".join(f"2025-03-1{day},A,{n}" for day, n in enumerate(["5028.4", "7.6", "-1"]))
    advised(table(f"date,stop,count / {rows}"), "negative count.*--missing -1")
    assert days(workspace) == {10: 5028, 11: 8}


def int96(frame):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(frame.to_arrow(), buffer, use_deprecated_int96_timestamps=True)
    return buffer.getvalue()


TAP = pl.DataFrame({"time": [datetime(2025, 7, 1, 8, 10)], "stop": ["A"]})


@pytest.mark.parametrize(
    ("file", "options", "hour"),
    [
        (TAP.rename({"time": "time_utc"}).write_csv(), {}, "09"),
        (TAP.rename({"time": "tapUTC"}).write_csv(), {"column": ["time=tapUTC"]}, "09"),
        (TAP.rename({"time": "at (UTC+1)"}).write_csv(), {"column": ["time=at (UTC+1)"]}, "08"),
        (TAP.write_csv(), {"source_timezone": "Europe/Madrid"}, "07"),
        (int96(TAP), {}, "09"),
        (int96(TAP), {"source_timezone": "Europe/Lisbon"}, "08"),
        (parquet(TAP), {}, "08"),
    ],
    ids=range(7),
)
def test_times_in_another_zone(workspace, load, file, options, hour):
    load(file, **options)
    assert hours(workspace) == {f"01T{hour}:00 A": 1}


def test_a_bare_date_is_in_no_other_zone(workspace, load):
    load(table("date,stop,count / 2025-07-01,A,5"), source_timezone="Asia/Tokyo")
    assert days(workspace) == {1: 5}


@pytest.mark.parametrize("column", [(), ("date=service_date",)])
def test_the_small_hours_of_a_service_date_end_it(workspace, load, column):
    rows = " / ".join(f"2025-03-14,{clock},A,1" for clock in ("00:00", "01:00", "23:00", "26:00"))
    load(table(f"service_date,time,stop,count / {rows}"), column=column)
    assert set(hours(workspace)) == {"14T23:00 A", "15T00:00 A", "15T01:00 A", "15T02:00 A"}
    assert days(workspace) == {14: 4}


@pytest.mark.parametrize(
    "text",
    [
        "service_date,stop_id,time_period_start,time_period_end,total_entries / "
        "2025-03-14,A,2025-03-14T02:00:00Z,2025-03-15T02:00:00Z,5",
        "service_date,stop_id,time_period_start,time_period_end,total_entries / "
        "2025-03-14,A,2025-03-13T23:00:00Z,2025-03-14T23:00:00Z,5",
        "service_date,time,stop,count / 2025-03-14,00:00,A,5",
        "service_date,stop,count / 2025-03-14,A,5",
    ],
)
def test_a_service_date_decides_the_day_of_a_daily_count(workspace, load, text):
    load(table(text))
    assert days(workspace) == {14: 5}


def test_a_blank_action_may_be_an_entry(workspace, load):
    rows = " / ".join(f"2025-03-14 08:01,A,{action}" for action in ("IN", "", "", "SALE"))
    load(table(f"time,stop,action / {rows}"), entry=["IN", ""])
    assert total(workspace) == 3


@pytest.mark.parametrize("title", ["", "Taps of the day\n"])
def test_a_file_without_a_header_is_read_by_position(workspace, load, advised, title):
    text = title + table("QXZV,2025-03-14 08:01,Alameda / QXZV,2025-03-14 08:02,Baixa")
    with pytest.raises(InputError) as refusal:
        load(text)
    assert not any(cell in str(refusal.value) for cell in ("QXZV", "Alameda", "Baixa"))
    advised(text, "no header.*--column time=2 --column stop=3")
    assert hours(workspace) == {"14T08:00 Alameda": 1, "14T08:00 Baixa": 1}


def test_a_refusal_quotes_the_real_header_under_a_title(workspace, advised):
    rows = [[n, date(2025, 3, 14), f"Stop {n}", "open", 50] for n in range(3)]
    book = workbook([["Ridership", "March"], [], [None, "Fecha", "Parada", None, "Viajes"], *rows])
    advised(book, r"columns found: column 1, Fecha, Parada, column 4, Viajes\)")
    assert total(workspace) == 150


def test_nothing_is_stored_from_a_row_wider_than_its_header(workspace, load):
    rows = ["2025-03-14 08:01,A"] * 2 + ["2025-03-14 08:02,4929123456781234,A"]
    assert "4929" not in str(load(table(" / ".join(["time,stop", *rows]))))
    assert hours(workspace) == {"14T08:00 A": 2}


def test_na_is_no_stop_in_tides_only(workspace, load):
    load(table("event_timestamp,stop_id / 2025-03-14 08:01,NA"))
    take(workspace, [{"event_timestamp": "2025-03-14 09:01", "stop_id": "NA"}])
    load(table("time,stop / 2025-03-14 10:01,NA"))
    assert set(hours(workspace)) == {"14T08:00 None", "14T09:00 None", "14T10:00 NA"}


def test_a_file_and_a_stream_read_the_same_names(workspace, load):
    actions = ["Enter", "Enter", "Exit", "Purchase"]
    taps = pl.DataFrame({"transaction_id": [1, 1, 2, 3], "fare_action": actions, "stop": "A"})
    load(taps.with_columns(time=pl.lit("2025-03-14 08:01")).write_csv())
    take(
        workspace,
        taps.with_columns(
            time=pl.lit("2025-03-15 08:01"), transaction_id=pl.col("transaction_id") + 5
        ).to_dicts(),
    )
    load(
        taps.with_columns(
            event_timestamp=pl.lit("2025-03-16 08:01"), transaction_id=pl.col("transaction_id") + 9
        ).write_csv()
    )
    assert hours(workspace) == {f"{day}T08:00 A": 1 for day in (14, 15, 16)}


@pytest.mark.parametrize(
    "column", [["id=gate,seq"], ["id=gate+seq"], ["id=gate", "id=seq"], {"id": ["gate", "seq"]}]
)
def test_several_columns_may_make_an_id(load, column):
    rows = " / ".join(f"2025-03-14 08:01,A,{key}" for key in ("1,11", "11,1", "1,11", "1,", "1,"))
    sums = load(table(f"time,stop,gate,seq / {rows}"), column=column).document
    assert (sums["counted"], sums["repeated"]) == (4, 1)


def test_a_file_named_for_exits_does_not_replace_the_entries(workspace, load, advised, write):
    load(table("date,stop,count / 2025-03-14,A,5"))
    advised(write(table("date,stop,count / 2025-03-14,A,3"), "exits.csv"), "its name says exits")
    assert (total(workspace), total(workspace, "exits")) == (5, 3)


def test_the_command_advised_for_shenzhen_gives_its_totals(workspace, advised):
    advised(real_data("exports/shenzhen.csv"), "no column for the time")
    assert (total(workspace), total(workspace, "exits")) == (27_739, 9_261)


def test_a_total_among_fares_is_not_added_to_them(workspace, advised):
    rows = " / ".join(f"2025-03-14,A,{row}" for row in ("Card,5", "Cash,2", "Total,7"))
    advised(table(f"date,stop,fare,count / {rows}"), "marks some rows as totals")
    assert total(workspace) == 7


def test_a_fare_paid_is_no_count_however_round_the_times(workspace, load):
    load("time,stop,fare\n" + "".join(f"2025-03-14 0{hour}:00,A,150\n" for hour in range(5, 9)))
    assert total(workspace) == 4
