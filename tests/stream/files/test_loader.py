import gzip
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import pytest

from tapshift.errors import InputError, LimitError, NotEnoughDataError
from tapshift.service.jobs.upkeep import UpkeepJob
from tapshift.service.operations.load import LoadOptions
from tapshift.service.operations.load import load as load_operation
from tapshift.settings import Settings
from tests.support.taps import stored, take, tallies, total

DAY = "2025-11-04"


def counts(*rows, header="time,stop,count"):
    return "\n".join([header, *(f"{DAY} {row}" for row in rows)]) + "\n"


def taps(*rows, header="time,stop"):
    return counts(*rows, header=header)


def by_clock(workspace, minutes=60, **more):
    return {
        f"{time[11:16]} {stop}": n for (time, stop), n in stored(workspace, minutes, **more).items()
    }


@pytest.mark.parametrize(
    "spelling", ["2020-05-05", "2020-05-05 00:00", "2020-05-05T03:00:00+01:00", "20200505"]
)
def test_a_daily_count_is_for_the_service_day_of_its_date(workspace, load, spelling):
    load(f"time,stop,count\n{spelling},A,40\n")
    assert workspace.history.days().frame.select("day", "minutes").rows() == [
        (date(2020, 5, 5), 1440)
    ]
    with pytest.raises(NotEnoughDataError, match="daily"):
        workspace.history.require_hourly()


@pytest.mark.parametrize("ending", ["", "T00:00:00Z"])
def test_dates_stay_daily_where_clocks_skip_midnight(workspace, load, ending):
    rows = "".join(f"2025-09-0{day}{ending},A,{day}\n" for day in (6, 7, 8))
    load("date,stop,count\n" + rows, timezone="America/Santiago")
    days = workspace.history.days().frame
    assert [(day.day, riders) for day, riders in days["day", "riders"].rows()] == [
        (6, 6),
        (7, 7),
        (8, 8),
    ]
    assert set(days["minutes"]) == {1440}


@pytest.mark.parametrize("minutes", [1, 5, 15, 30, 60])
def test_the_interval_is_read_from_the_times(workspace, load, minutes):
    load(counts(*(f"{8 + start // 60}:{start % 60:02},A,1" for start in range(0, 120, minutes))))
    assert workspace.history.days().frame["minutes"].to_list() == [max(minutes, 5)]
    assert by_clock(workspace) == {"08:00 A": 60 // minutes, "09:00 A": 60 // minutes}


def test_intervals_that_are_not_supported_are_refused(load):
    with pytest.raises(InputError, match="4 hours or more apart"):
        load(counts(*(f"{hour}:00,A,9" for hour in range(0, 24, 4))))
    with pytest.raises(InputError, match="--column riders"):
        load(counts("08:01:17,A,2"))


def test_a_later_count_replaces_the_earlier_for_its_stop_and_interval(workspace, load):
    first = counts("08:00,A,10", "08:15,A,20", "08:00,B,5")
    load(first)
    load(counts("08:00,A,0", "08:45,A,3"))
    assert by_clock(workspace, 15) == {"08:15 A": 20, "08:45 A": 3, "08:00 B": 5}
    load(first)
    assert by_clock(workspace) == {"08:00 A": 33, "08:00 B": 5}
    assert workspace.history.days().frame["riders"].to_list() == [38]


def test_one_row_amends_a_quarter_hour_and_not_its_whole_hour(workspace, load):
    load(counts("08:00,A,10", "08:15,A,20"))
    load(counts("08:00,A,11"))
    assert by_clock(workspace) == {"08:00 A": 31}


def test_a_longer_interval_replaces_shorter_ones_but_not_the_other_way(workspace, load):
    quarters = counts("08:00,A,10", "08:15,A,20")
    load(quarters)
    load(counts("08:00,A,50", "09:00,A,1"))
    assert (by_clock(workspace), by_clock(workspace, 15)) == ({"08:00 A": 50, "09:00 A": 1}, {})
    with pytest.raises(InputError, match=r"longer intervals.*--replace"):
        load(quarters)
    load(quarters, replace=True)
    assert by_clock(workspace) == {"08:00 A": 30, "09:00 A": 1}


def test_exits_and_other_routes_leave_stored_counts_alone(workspace, load):
    load(counts("08:00,A,10,28", header="time,stop,count,route"))
    load(counts("08:00,A,5,15", header="time,stop,count,route"))
    load(counts("08:00,A,7"), column=("exits=count",))
    assert (total(workspace), total(workspace, "exits")) == (15, 7)


def test_counts_by_action_and_fare_add_up_within_a_file(workspace, load):
    load(
        counts(
            "08:00,A,10,entry", "08:00,A,2,entry", "08:00,A,7,exit", header="time,stop,count,action"
        )
    )
    assert (total(workspace), total(workspace, "exits")) == (12, 7)


def test_overlapping_files_agree_with_a_dictionary(workspace, load):
    chance, latest = random.Random(3), {}
    slots = [
        f"{hour:02}:{minute:02} {stop}"
        for hour in (2, 3)
        for minute in (0, 15, 30, 45)
        for stop in "AB"
    ]
    for _ in range(8):
        given = {slot: chance.randrange(4) for slot in chance.sample(slots, 6)}
        load(counts(*(f"{slot.replace(' ', ',')},{n}" for slot, n in given.items())), interval=15)
        latest |= given
        assert by_clock(workspace, 15) == {slot: n for slot, n in latest.items() if n}
        assert total(workspace) == sum(latest.values())


def test_counts_over_taps_are_refused_until_replacing_is_asked_for(workspace, load):
    load(taps("08:10,A", "08:20,B"))
    with pytest.raises(InputError, match=r"overlap stored taps.*08:10.*'A'.*--replace"):
        load(counts("08:00,A,40"))
    assert total(workspace) == 2
    load(counts("08:00,A,40"), replace=True)
    assert by_clock(workspace) == {"08:00 A": 40, "08:00 B": 1}


def test_taps_over_counts_are_refused_in_a_file_and_rejected_live(workspace, load):
    load(counts("08:00,A,40"))
    with pytest.raises(InputError, match=r"overlaps loaded counts.*--replace"):
        load(taps("08:10,A"))
    live = [{"time": f"{DAY} {clock}", "stop": "A"} for clock in ("08:59", "09:00")]
    assert take(workspace, live).reasons == {"overlaps loaded counts": 1}
    load(taps("08:10,A"), taps("08:50,A"), replace=True)
    assert by_clock(workspace) == {"08:00 A": 2, "09:00 A": 1}


def test_a_stations_count_overlaps_its_platforms_taps(load, write):
    load(taps("08:10,P1"), stops=write("stop_id,parent_station\nS,\nP1,S\nP2,S\n"))
    load(counts("08:00,P2,9"))
    with pytest.raises(InputError, match="overlap stored taps"):
        load(counts("08:00,S,40"))


def test_a_repeat_older_than_the_ids_is_never_counted_twice(workspace, load):
    old = taps("08:10,A,t1", header="time,stop,id")
    load(old)
    workspace.clock.time += timedelta(days=37)
    take(workspace, [{"time": workspace.clock.time.isoformat(), "stop": "B"}])
    UpkeepJob(workspace).run()
    assert load(old).document["repeated"] == 1
    with pytest.raises(InputError, match=r"ids are forgotten.*--replace"):
        load(old + f"{DAY} 08:11,A,t2\n")
    assert take(workspace, [{"id": "t1", "time": f"{DAY} 08:10", "stop": "A"}]).rejected == 1
    load(old + f"{DAY} 08:11,A,t2\n", replace=True)
    assert total(workspace) == 3


@pytest.mark.parametrize(
    "file", [taps("08:10,A", "08:10,A"), taps("08:10,A,1", "08:10,A,2", header="time,stop,id")]
)
def test_the_same_file_counts_once_under_any_name(workspace, load, file):
    load(file, file)
    load(gzip.compress(file.encode()))
    load(file, file, replace=True)
    assert total(workspace) == 2
    assert tallies(workspace)["file"].repeated == 6


def test_the_same_file_read_another_way_is_refused(load):
    file = taps("08:10,A,Alameda", header="time,stop,name")
    load(file)
    with pytest.raises(InputError, match="loaded before"):
        load(file, column=("stop=name",))


def test_another_file_without_ids_adds_to_the_same_times(workspace, load):
    load(taps("08:10,A"))
    load(taps("08:10,B", "08:11,A"))
    assert total(workspace) == 3


def test_a_file_without_ids_that_has_grown_adds_only_its_new_rows(workspace, load):
    rows = [f"08:10,S{number}" for number in range(30)]
    load(taps(*rows))
    load(taps(*rows, "09:00,A"))
    assert total(workspace) == 31
    load(taps(*rows, "09:00,B"), add=True)
    assert total(workspace) == 62


@pytest.mark.parametrize("day", ["2025-03-30", "2025-10-26"])
def test_tides_intervals_in_local_time_survive_a_change_of_clocks(workspace, load, day):
    rows = "".join(f"A,{day} 0{hour}:00,{day} 0{hour + 1}:00,5,2\n" for hour in range(5))
    load("stop_id,time_period_start,time_period_end,total_entries,total_exits\n" + rows)
    assert (total(workspace), total(workspace, "exits")) == (25, 10)


def test_a_failed_load_pins_no_zone_and_keeps_no_ids(workspace, load):
    good = taps("08:10,A,1", header="time,stop,id")
    with pytest.raises(InputError, match="negative"):
        load(good, counts("09:00,B,-1"), timezone="Asia/Tokyo")
    assert workspace.history.calendar().timezone == "Europe/Lisbon"
    assert load(good).document["counted"] == 1


def test_a_file_with_too_many_stops_is_refused(load):
    with pytest.raises(LimitError, match="--max-stops"):
        load(taps("08:10,A", "08:10,B", "08:10,C"), max_stops=2)


def test_a_pattern_loads_its_files_alike_on_a_cluster(workspace, write, tmp_path):
    for number in range(12):
        write(taps(f"08:10,A,{number}", "08:10,A,shared", header="time,stop,id"), f"{number}.csv")
    with ThreadPoolExecutor(2) as cluster:
        spread = replace(workspace, settings=Settings(dask="scheduler"), executor=cluster)
        sums = load_operation(spread, LoadOptions(files=[tmp_path / "*.csv"])).document
    assert (sums["counted"], sums["repeated"], total(workspace)) == (13, 11, 13)
