import bz2
import gzip
import json
from collections import Counter
from datetime import date, datetime, time

import polars as pl
import pytest

from tapshift.errors import InputError, LimitError
from tapshift.stream.files import text
from tests.support.files import parquet, workbook, zipped
from tests.support.taps import stored, total

CLEAN = "time,stop,count\n2019-10-24 10:00:00,Sé,1328\n2019-10-24 11:00:00,0067,7\n"
EXPECTED = {("2019-10-24T10:00+01:00", "Sé"): 1328, ("2019-10-24T11:00+01:00", "0067"): 7}
ROWS = [(datetime(2019, 10, 24, 10), "Sé", 1328), (datetime(2019, 10, 24, 11), "0067", 7)]
FRAME = pl.DataFrame(ROWS, schema=["time", "stop", "count"], orient="row")
RECORDS = [{"time": str(start), "stop": stop, "count": count} for start, stop, count in ROWS]


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "titles": 'Validations, by stop, October\n"Printed today\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "padded capitals": CLEAN.replace("time,stop,count", " TIME , Stop ,COUNT"),
    "padded quoted cells": CLEAN.replace(",Sé", ', "Sé"').replace(",7", ", 7 "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1328", '"1,328"'),
    "decimal comma": CLEAN.replace(",", ";").replace("1328", "1.328,00"),
    "day first": CLEAN.replace("2019-10-24", "24/10/2019"),
    "epoch": "time,stop,count\n1571907600,Sé,1328\n1571911200000,0067,7\n",
    "two columns": CLEAN.replace("time", "date,time").replace(" ", ","),
    "date and hour": "Date;Hour;Stop;Count\n24.10.2019;10;Sé;1328\n24.10.2019;11;0067;7",
    "date and its hour": "date,hour,stop,count\n"
    "24/10/19 10:00,10,Sé,1328\n24/10/19 11:00,11,0067,7",
    "stray quote": CLEAN.replace("count", "count,note").replace("1328", '1328,5" screen'),
    "note on two lines": CLEAN.replace("count", "count,note").replace("1328", '1328,"a\nb,c"'),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "zip": zipped(counts=CLEAN),
    "NDJSON": "\n".join(map(json.dumps, RECORDS)),
    "JSON array": json.dumps(RECORDS, indent=2),
    "Parquet": parquet(FRAME),
    "Parquet, zoned": parquet(FRAME.with_columns(pl.col("time").dt.replace_time_zone("Etc/GMT-1"))),
    "Parquet, gzip": gzip.compress(parquet(FRAME.cast({"stop": pl.Categorical}))),
    "xlsx": workbook([["About"]], [["October"], [], FRAME.columns, *ROWS]),
    "xlsx, two sheets": workbook([FRAME.columns, ROWS[0]], [FRAME.columns, ROWS[1]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_counts_of_the_clean_file(workspace, load, form):
    sums = load(FORMS[form]).document
    assert (sums["received"], sums["counted"]) == (2, 2)
    assert stored(workspace) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_records_and_characters_survive_the_edges_of_blocks(workspace, load, monkeypatch, encoding):
    monkeypatch.setattr(text, "_FIRST_BLOCK_BYTES", 100)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 211)
    rows = [
        f'2019-10-24 10:00:{n:02},{"Sé" if n > 20 else "A"},"x\n""y"",\nz"\r\n' for n in range(60)
    ]
    assert load(("time,stop,note\r\n" + "".join(rows)).encode(encoding)).document["received"] == 60
    assert sorted((stop, n) for (_, stop), n in stored(workspace).items()) == [
        ("A", 21),
        ("Sé", 39),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_the_first_accent_may_be_far_into_the_file(workspace, load, encoding):
    rows = "2019-10-24 10:00:00,A\n" * 20_000
    load(f"time,stop\n{rows}2019-10-24 10:00:00,Peñalolén\n{rows}".encode(encoding))
    assert {stop for _, stop in stored(workspace)} == {"A", "Peñalolén"}


@pytest.mark.parametrize(
    ("column", "stop", "route"),
    [((), None, "27"), (("stop=",), None, "27"), (("stop=route",), "27", None)],
)
def test_counts_by_route_need_no_stop(workspace, load, column, stop, route):
    load("time,route,count\n2019-10-24 10:00,27,5\n", column=column)
    assert stored(workspace) == {("2019-10-24T10:00+01:00", stop): 5}
    assert stored(workspace, by="route") == {("2019-10-24T10:00+01:00", route): 5}


def test_a_workbooks_times_of_day_and_numeric_stops_come_out_exact(workspace, load):
    clocks = [time(hour, minute) for hour in range(24) for minute in range(0, 60, 5)]
    days = [date(2019, 10, 24), datetime(2019, 10, 25)]
    load(workbook([["date", "time", "stop", "count"], *([days[0], at, 5003, 1] for at in clocks)]))
    load(workbook([FRAME.columns, *([datetime.combine(days[1], at), 5003, 1] for at in clocks)]))
    assert Counter((stop, n) for (_, stop), n in stored(workspace, 5).items()) == {("5003", 1): 576}


def test_a_damaged_byte_costs_only_its_row(workspace, load):
    sums = load(CLEAN.encode() + b"2019-10-24 13:00:00,\xe9,5\n", encoding="utf-8")
    assert (stored(workspace), sums.document["reasons"]) == (EXPECTED, {"garbled stop": 1})


def test_another_encoding_must_be_named(workspace, load):
    chinese = CLEAN.replace("Sé", "坂田").replace("0067", "深圳北站").encode("gb18030")
    with pytest.raises(InputError, match="--encoding"):
        load(chinese)
    load(chinese, encoding="gb18030")
    assert ("2019-10-24T10:00+01:00", "坂田") in stored(workspace)


@pytest.mark.parametrize("form", ["json", "parquet"])
def test_nested_fields_are_mapped_by_path(workspace, load, form):
    records = [{"tap": {"at": "2019-10-24 10:05", "gate": {"stop": 67}}}]
    file = json.dumps(records[0]) if form == "json" else parquet(pl.DataFrame(records))
    load(file, column=("time=tap.at", "stop=tap.gate.stop"))
    assert stored(workspace) == {("2019-10-24T10:00+01:00", "67"): 1}


def test_a_field_that_first_appears_late_in_json_is_read(workspace, load):
    tap = {"time": "2019-10-24 10:05", "stop": "A"}
    load("\n".join(map(json.dumps, [tap] * 20_000 + [tap | {"action": "exit"}])))
    assert (total(workspace), total(workspace, "exits")) == (20_000, 1)


def test_the_lisbon_papers_layout(workspace, load):
    header = "Date\tRoute Number\tStop Number\tCard ID (Anonymized)\tStop Identifier\tStop Name\n"
    rows = (
        "24/10/2019 10:03:50\t76B\t7\t321\t100318\tA, B\n03/10/2019 12:52:06\t734\t17\t7\t816\tC\n"
    )
    load(header + rows, column=("time=Date", "stop=Stop Identifier", "route=Route Number"))
    assert set(stored(workspace)) == {
        ("2019-10-24T10:00+01:00", "100318"),
        ("2019-10-03T12:00+01:00", "816"),
    }
    assert {route for _, route in stored(workspace, by="route")} == {"76B", "734"}


def test_tides_fare_transactions_pay_no_heed_to_other_columns(workspace, load):
    sums = load(
        "id,count,transaction_id,service_date,event_timestamp,fare_action,stop_id,num_riders\n"
        "1,9,a,2019-10-23,2019-10-24T09:10:00Z,Enter,A,2\n"
        "1,9,b,2019-10-23,2019-10-24T09:20:00Z,Transfer entrance,A,\n"
        "1,9,c,2019-10-23,2019-10-24T09:30:00Z,Purchase,A,1\n"
        "1,9,a,2019-10-23,2019-10-24T09:10:00Z,Enter,A,2\n"
    ).document
    assert (sums["counted"], sums["ignored"], sums["repeated"]) == (2, 1, 1)
    assert stored(workspace) == {("2019-10-24T10:00+01:00", "A"): 3}


def test_a_row_with_shifted_cells_is_rejected_with_its_line(load):
    report = load("Title\n\n" + CLEAN + "\n2019-10-24 12:00:00,12,5,3\n")
    assert [(row["reason"], row["first_row"]) for row in report.document["rejects"]] == [
        ("more fields than the header", 7)
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("when,stop\n1,2\n", r"columns found: when, stop.*--column time=NAME"),
        ("time,station\n1,2\n", r"columns found: time, station.*--column stop=NAME"),
        (CLEAN.replace("2019-10-24", "03/04/2025"), "reads both ways.*--date-order"),
        (CLEAN.replace("1328", "-5"), "row 2 has a negative count"),
        (CLEAN.replace("Sé", '"Sé'), "quote opened on line 2"),
        (CLEAN.replace("2019-", "x"), "2 of 2 rows were rejected.*unreadable time"),
        ("time,stop,action\n2019-10-24 10:00,A,IN\n", r"--entry.*actions found: IN"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot read"),
        (parquet(FRAME)[:-20], "not a sound Parquet file"),
        (workbook([FRAME.columns])[:-40], "cannot read"),
        (zipped(a=CLEAN, b=CLEAN), "holds 2 files"),
        (json.dumps(RECORDS)[:-9], "not valid JSON"),
        (bytes(range(256)) * 9, "no column|not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_is_refused_by_name_and_nothing_is_written(
    workspace, load, write, content, cause
):
    with pytest.raises(InputError, match=cause) as refusal:
        load("time,stop\n2019-10-01 10:00,A\n", write(content, "bad.csv"))
    assert "bad.csv" in str(refusal.value)
    assert workspace.history.days().frame.is_empty()


def test_a_file_without_a_header_does_not_leak_its_first_card(load):
    with pytest.raises(InputError) as refusal:
        load("4929123456781234,2019-10-24 10:00,A\n")
    assert "4929" not in str(refusal.value)


def test_an_endless_line_is_refused(load, monkeypatch):
    monkeypatch.setattr(text, "_MAX_LINE_BYTES", 2**20)
    with pytest.raises(LimitError, match="a line is over 1 MiB"):
        load(gzip.compress(b"a" * 2**22))


def test_a_file_with_dates_in_doubt_follows_the_others(workspace, load):
    load("time,stop\n03/04/2025 10:00,A\n", "time,stop\n13/04/2025 10:00,A\n")
    assert ("2025-04-03T10:00+01:00", "A") in stored(workspace)


@pytest.mark.parametrize(("at", "value"), [(8, 1), (10, 9)], ids=["a password", "deflate64"])
def test_a_zip_that_cannot_be_unpacked_is_refused(load, at, value):
    archive = bytearray(zipped(a=CLEAN))
    archive[archive.index(b"PK\x01\x02") + at] = value  # In the member's directory entry.
    with pytest.raises(InputError, match="a password or an unusual compression"):
        load(bytes(archive))


def test_an_encoding_that_does_not_fit_is_refused(load):
    with pytest.raises(InputError, match="`--encoding` does not fit"):
        load(CLEAN.encode("utf-16-le"), encoding="utf-16")


def test_bzip2_is_read_at_any_level(workspace, load):
    load(bz2.compress(CLEAN.encode(), 1))
    assert stored(workspace) == EXPECTED
