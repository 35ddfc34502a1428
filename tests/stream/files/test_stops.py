import zipfile
from datetime import date, timedelta

import pytest

from tapshift.errors import InputError
from tapshift.service.operations import stops as operations
from tapshift.service.operations.counts import CountsOptions, counts
from tapshift.service.selection import Demand
from tapshift.settings.reading import ReadingSettings
from tapshift.settings.watches import Selection
from tapshift.stream.files.stops import read_stops_files
from tests.support.files import zipped
from tests.support.taps import stored

FEED = {
    "stops.txt": "stop_id,stop_name,stop_lat,stop_lon,zone_id,location_type,parent_station\n"
    "S,Alameda,38.73,-9.13,,1,\nP1,Alameda 1,38.73,-9.13,L,0,S\nP2,Alameda 2,38.73,-9.13,L,0,S\n"
    "B,Front,,,,4,P1\n007,Sé,38.71,-9.14,L,,\n",
    "routes.txt": "route_id,route_short_name,route_long_name,route_type\n"
    "r1,,Red,1\nr2,Green,,401\nr3,28E,Graça,0\n",
    "trips.txt": "route_id,trip_id\nr1,t1\nr2,t2\nr3,t3\n",
    "stop_times.txt": "trip_id,stop_id,stop_sequence\nt1,P1,1\nt2,P2,1\nt3,007,1\n",
}


@pytest.fixture
def feed(tmp_path):
    with zipfile.ZipFile(tmp_path / "gtfs.zip", "w") as archive:
        for name, content in FEED.items():
            archive.writestr(f"lisbon/{name}", content)
    return tmp_path / "gtfs.zip"


def described(path, *columns, **options):
    stops = read_stops_files([path], ReadingSettings(**options)).frame
    return {row[0]: row[1:] for row in stops.select("stop", *columns).rows()}


def by_place(workspace, by="stop"):
    return {place: riders for (_, place), riders in stored(workspace, 1440, by).items()}


def taps(*stops):
    return "time,stop\n" + "".join(
        f"2025-11-04 08:10:{at:02},{one}\n" for at, one in enumerate(stops)
    )


def test_a_feed_gives_stations_their_platforms_lines_zone_and_mode(feed):
    stops = described(feed, "lines", "zone", "mode", "station")
    assert stops["S"] == (["Green", "Red"], "L", "metro", None)
    assert stops["007"] == (["28E"], "L", "tram", None)
    assert stops["B"][-1] == stops["P2"][-1] == "S"


def test_stops_given_later_roll_up_stored_counts_and_revise_their_days(workspace, load, feed):
    load("time,stop\n2025-11-04 08:10,P1\n2025-11-04 08:20,P2\n")
    revisions = [workspace.history.days().frame["revision"][0]]
    for _ in range(2):
        load(stops=feed)
        revisions.append(workspace.history.days().frame["revision"][0])
    assert stored(workspace) == {("2025-11-04T08:00+00:00", "S"): 2}
    assert revisions[0] < revisions[1] == revisions[2]


def test_a_spreadsheets_csv_with_a_row_for_each_line(write):
    text = (
        "Stops\nSTOP_ID;Stop Name;stop_lat;stop_lon;line\n"
        "1;Sé;38,7;-9,1;A | B\n1;Sé;38,7;-9,1;C\n2;;0;0;\n"
    )
    stops = described(write(text.encode("cp1252")), "name", "lat", "lines")
    assert stops == {"1": ("Sé", 38.7, ["A", "B", "C"]), "2": (None, None, None)}


def test_a_parent_that_is_not_in_the_file_is_no_parent(workspace, load, write):
    report = load(taps("A", "B"), stops=write("stop_id,parent_station\nA,0\nB,0\n"))
    assert by_place(workspace) == {"A": 1, "B": 1}
    assert "the parent station of 2 stops is not in the file" in report.notes[0]


@pytest.mark.parametrize("together", [True, False])
def test_several_feeds_are_all_kept(workspace, load, write, together):
    feeds = {
        "bus/stops.txt": "stop_id,line\nB,28\nX,28\n",
        "rail/stops.txt": "stop_id,line\nR,S1\nX,S1\n",
    }
    zips = [zipped(**feeds)] if together else [zipped(**{name: feeds[name]}) for name in feeds]
    load(taps("B", "R", "X"), stops=[write(one) for one in zips])
    assert by_place(workspace, "line") == {"28": 2, "S1": 2}


def test_taps_may_go_by_stop_code(workspace, load, write):
    report = load(
        taps("101", "102", "b"), stops=write("stop_id,stop_code,line\na,101,L\nb,102,M\n")
    )
    assert (by_place(workspace, "line"), report.notes) == ({"L": 1, "M": 2}, [])


@pytest.mark.parametrize("sent", ["23", "12"])
def test_a_code_that_is_another_stops_id_goes_with_the_rest(workspace, load, write, sent):
    load(stops=write("stop_id,stop_code,line\n1,2,L\n2,3,M\n"))
    load(taps(*sent))
    assert by_place(workspace, "line") == {"L": 1, "M": 1}


def test_columns_of_stops_are_found_or_mapped(write):
    file = write("id,fermata,descrizione,targa\n9,5003,Lido,L\n")
    assert described(file, "name", column=["stop=fermata"]) == {"5003": ("Lido",)}
    assert described(file, "name", stop_column=["stop=fermata", "name=targa"]) == {"5003": ("L",)}


def test_taps_given_as_stops_leave_no_cards_behind(write):
    [attributes] = described(write("stop,card,area\nA,4929,N\nA,4930,N\n"), "attributes")["A"]
    assert attributes == [{"attribute": "area", "value": "N"}]


def test_a_load_says_what_share_of_riders_found_no_stop(load, write):
    [note] = load(taps("A", "A", "A", "Z"), stops=write("stop_id\nA\n")).notes
    assert note.startswith("25.0% of riders found no listed stop")


def test_a_further_table_adds_to_what_is_known(workspace, load, write, feed):
    load(stops=feed)
    load(stops=write("stop_id,Income Band,district\nP1,low,N\n007,high,S\n"))
    load(stops=write("stop_id,district\n007,\n"))
    rows = operations.stops(workspace, operations.StopsOptions()).rows
    assert rows.select("stop", "name", "income_band", "district").rows() == [
        ("007", "Sé", "high", None),
        ("S", "Alameda", "low", "N"),
    ]


def merge(workspace, old, new):
    operations.merge(workspace, operations.MergeOptions(old=old, new=new))


def test_a_respelt_stop_is_remarked_on_until_it_is_merged(workspace, load):
    load(taps("Línea A"))
    [note] = load(taps("LÍNEA A", "linea A").replace("11-04", "11-05")).notes
    assert "tapshift stops merge 'Línea A' 'linea A'" in note
    assert len(by_place(workspace)) == 3
    merge(workspace, "Línea A", "LÍNEA A")
    merge(workspace, "LÍNEA A", "linea A")
    assert not load(taps("Línea A").replace("11-04", "11-06")).notes
    assert {stop for _, stop in stored(workspace)} == {"linea A"}


def test_a_filter_on_a_merged_id_or_a_platform_finds_its_riders(workspace, load, feed):
    load(taps("P1", "007", "new"), stops=feed)
    merge(workspace, "007", "new")
    only, day = ("007", "P1"), date(2025, 11, 4)
    rows = counts(workspace, CountsOptions(only=only)).rows
    assert dict(rows.select("stop", "entries").rows()) == {"new": 2, "S": 1}
    table = Demand(workspace, Selection(only=only)).table([day], [day + timedelta(days=1)])
    assert dict(zip(table.places, table.values[0], strict=True)) == {"new": 2, "S": 1}


def test_a_merge_outlasts_new_descriptions_and_can_be_undone(workspace, load, feed):
    load(taps("P1", "S", '"new, S"', "007"), stops=feed)
    before = by_place(workspace), by_place(workspace, "line")
    merge(workspace, "S", "new, S")
    load(stops=feed)
    assert by_place(workspace) == {"new, S": 3, "007": 1}
    assert by_place(workspace, "line") == {"Green": 3, "Red": 3, "28E": 1}
    operations.unmerge(workspace, operations.UnmergeOptions(old="S"))
    assert (by_place(workspace), by_place(workspace, "line")) == before


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("B", "A", "already count as one"), ("A", "C", "unmerge A"), ("C", "Z", "no stop 'Z'")],
)
def test_a_merge_that_makes_no_sense_is_refused(workspace, load, old, new, cause):
    load(taps(*"ABC"))
    merge(workspace, "A", "B")
    with pytest.raises(InputError, match=cause):
        merge(workspace, old, new)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("code,name\n1,A\n", "no column stop_id .*code, name"),
        ("stop_id,stop_lat\n1,38\n2,387000\n", "row 3: stop_lat"),
        ("stop_id,stop_name\n1,A,B\n", "row 2: more fields"),
        ("stop_id\n", "no stops"),
    ],
)
def test_a_bad_stops_file_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        described(write(text))
