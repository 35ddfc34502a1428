from datetime import UTC, datetime

import polars as pl
import pytest

from tapshift.errors import InputError
from tapshift.service.operations.plans import PlansOptions, plans
from tapshift.service.operations.plans_import import ImportOptions, import_plans
from tests.support.town import Town, at

HEADER = "start,end,stops,type,name"
DERBY = "2025-03-14 19:00,2025-03-14 21:00,M01|M02,football,Derby"
GALA = "2025-03-20 20:00,2025-03-20 23:00,M03,concert,Gala"
WORKS = "2025-04-05,2025-04-06,M04,Station closure,Works"


@pytest.fixture
def take(workspace, tmp_path):
    """Imports some lines, and gives the tally and all stored plans."""
    Town(workspace, tmp_path).load(at(12, 8), at(12, 9))

    def run(*lines, name="events.csv", encoding="utf-8", **options):
        (tmp_path / name).write_text("\r\n".join(lines), encoding=encoding)
        tally = import_plans(workspace, ImportOptions(file=tmp_path / name, **options)).document
        return tally, plans(workspace, PlansOptions()).document

    return run


def facts(stored):
    return [(one.kind, one.start, one.end, one.stops, one.note) for one in stored]


def test_rows_become_events_closures_and_holidays(take, workspace):
    _, stored = take(HEADER, DERBY, WORKS, "2025-06-13,,,holiday,Santo António")
    assert facts(stored)[:2] == [
        ("event", at(14, 19, month=3), at(14, 21, month=3), ("M01", "M02"), "Derby"),
        ("closure", at(5, 2, month=4), at(7, 2, month=4), ("M04",), "Works"),
    ]
    assert workspace.history.calendar().holiday(at(13, 12, month=6).date())


def test_a_file_as_a_spreadsheet_saves_it_changes_nothing(take):
    _, clean = take(HEADER, DERBY)
    rows = "Jogos", "", "Name;Start;End;Stops;Type", "Derby;14/03/2025 19:00;14/03/2025 21:00;"
    tally, stored = take(*rows[:3], rows[3] + "station m01 | M02;football", "", encoding="utf-16")
    assert (tally["unchanged"], stored) == (1, clean)


@pytest.mark.parametrize("name", ["events.csv", "events (2).csv"])
def test_importing_again_moves_and_removes(take, name):
    more = [f"2025-05-0{day} 19:00,2025-05-0{day} 21:00,M01,football,Cup" for day in range(1, 5)]
    take(HEADER, DERBY, GALA, WORKS, *more)
    tally, stored = take(HEADER, GALA.replace("-20", "-21"), WORKS + "!", *more, name=name)
    assert tally == {"added": 1, "changed": 1, "removed": 2, "unchanged": 4}
    assert [one.note for one in stored][:3] == ["Gala", "Works!", "Cup"]


def test_another_season_or_venue_under_the_same_name_removes_nothing(take):
    take(HEADER, DERBY, WORKS)
    take(HEADER, DERBY.replace("2025", "2026"))
    assert len(take(HEADER, GALA)[1]) == 4


def test_a_feed_that_drops_what_is_over_leaves_it_to_learn_from(take):
    soon = [f"2025-11-{day} 19:00,2025-11-{day} 21:00,M01,football,Cup" for day in (15, 22, 29)]
    take(HEADER, DERBY, *soon)
    assert [one.start.day for one in take(HEADER, *soon[1:])[1]] == [14, 22, 29]


def test_icalendar_with_zones_rules_and_cancellations(take):
    def event(uid, *lines):
        return "BEGIN:VEVENT", f"UID:{uid}", f"SUMMARY:{uid}", *lines, "END:VEVENT"

    _, stored = take(
        "BEGIN:VCALENDAR",
        "VERSION:2.0",
        *event(
            "Market",
            *("DTSTART;TZID=Europe/Madrid:20250322T100000", "DURATION:PT2H", "LOCATION:M01"),
            *("RRULE:FREQ=WEEKLY;COUNT=3", "EXDATE;TZID=Europe/Madrid:20250329T100000"),
        ),
        *event("Off", "DTSTART:20250323T100000Z", "DURATION:PT1H", "STATUS:CANCELLED"),
        *event(
            "Works", "DTSTART;VALUE=DATE:20250601", "LOCATION:Station M02", "CATEGORIES:CLOSURE"
        ),
        "END:VCALENDAR",
        name="venue.ics",
    )
    assert facts(stored) == [
        ("event", at(22, 9, month=3), at(22, 11, month=3), ("M01",), "Market"),
        ("event", at(5, 8, month=4), at(5, 10, month=4), ("M01",), "Market"),
        ("closure", at(1, 2, month=6), datetime(2025, 6, 2, 2, tzinfo=UTC), ("M02",), "Works"),
    ]


def test_a_faulty_file_is_refused_whole_and_its_row_is_named(take):
    for cause, lines in [
        ("row 3: there is no stop 'M99'", [HEADER, GALA, DERBY.replace("M02", "M99")]),
        ("row 2 has no readable start", [HEADER, DERBY[16:], GALA]),
        ("row 2 has no readable end", [HEADER, "2025-03-14 19:00,,M01,football,Derby"]),
        ("row 2 has no end, or does not end after", [HEADER, DERBY.replace("21:00", "18:00")]),
        ("reads both ways", [HEADER, "3/4/2025 19:00,3/4/2025 21:00,M01,football,Derby"]),
        ("names no stop", ["start,end,name", "2025-03-14 19:00,2025-03-14 21:00,Derby"]),
        ("no column 'start'", ["day,stops", "2025-03-14,M01"]),
        ("not a sound iCalendar", ["BEGIN:VCALENDAR", "BEGIN:VEVENT"]),
    ]:
        with pytest.raises(InputError, match=cause):
            take(*lines)
    assert len(take(HEADER, WORKS)[1]) == 1


def test_types_lines_and_columns_of_times_are_read_as_meant(take):
    kinds = {
        "closing ceremony": "event",
        "closed-door match": "event",
        "station_closure": "closure",
        "Line closed": "closure",
    }
    rows = [f"2025-03-1{n},19:00,2025-03-1{n},22:00,,701,{kind}" for n, kind in enumerate(kinds)]
    _, stored = take("Start Date,Start Time,End Date,End Time,stops,line,type", *rows)
    assert [one.kind for one in stored] == list(kinds.values())
    assert (stored[0].end, stored[0].lines, len(stored[0].stops)) == (
        at(10, 22, month=3),
        ("701",),
        6,
    )


def test_a_corrected_entry_is_replaced_and_next_years_is_not(take):
    recent = "2025-11-01 09:00,2025-11-01 15:00,M01,race,Marathon"
    take(HEADER, recent)
    for mended in (moved := recent.replace("-01 ", "-02 "), moved.replace("M01", "M02")):
        assert len(take(HEADER, mended)[1]) == 1
    assert len(take(HEADER, mended.replace("2025", "2024"))[1]) == 2


def test_a_feed_can_cancel_its_only_entry_but_not_end_one_before_it_starts(take):
    def feed(end, *lines):
        event = "UID:1", "DTSTART:20251201T230000", f"DTEND:{end}", "LOCATION:M01", *lines
        return take("BEGIN:VCALENDAR", "BEGIN:VEVENT", *event, "END:VEVENT", "END:VCALENDAR")[1]

    assert len(feed("20251202T010000")) == 1
    assert feed("20251202T010000", "STATUS:CANCELLED") == []
    with pytest.raises(InputError, match="does not end after"):
        feed("20251201T010000")


def test_a_sheet_that_mixes_dates_and_times_keeps_a_last_day(take, workspace, tmp_path):
    times = {
        "start": [datetime(2025, 3, 14, 19), datetime(2025, 4, 5)],
        "end": [datetime(2025, 3, 14, 21), datetime(2025, 4, 6)],
    }
    pl.DataFrame(times | {"stops": ["M01", "M04"]}).write_excel(tmp_path / "plans.xlsx")
    import_plans(workspace, ImportOptions(file=tmp_path / "plans.xlsx"))
    ends = [one.end for one in plans(workspace, PlansOptions()).document]
    assert ends == [at(14, 21, month=3), at(7, 2, month=4)]
