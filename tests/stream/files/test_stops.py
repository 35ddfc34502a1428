import zipfile

import pytest

from tapshift.errors import InputError
from tapshift.stream.files.stops import read_stops_file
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


def described(path, *columns):
    return {row[0]: row[1:] for row in read_stops_file(path).frame.select("stop", *columns).rows()}


def test_a_feed_gives_stations_their_platforms_lines_zone_and_mode(feed):
    stops = described(feed, "lines", "zone", "mode", "station")
    assert stops["S"] == (["Green", "Red"], "L", "metro", None)
    assert stops["007"] == (["28E"], "L", "tram", None)
    assert stops["B"][-1] == stops["P2"][-1] == "S"


def test_stops_given_later_roll_up_stored_counts_and_revise_their_days(workspace, load, feed):
    load("time,stop\n2025-11-04 08:10,P1\n2025-11-04 08:20,P2\n")
    revisions = [workspace.history.days()["revision"][0]]
    for _ in range(2):
        load(stops=feed)
        revisions.append(workspace.history.days()["revision"][0])
    assert stored(workspace) == {("2025-11-04T08:00+00:00", "S"): 2}
    assert revisions[0] < revisions[1] == revisions[2]


def test_a_spreadsheets_csv_with_a_row_for_each_line(write):
    text = (
        "Stops\nSTOP_ID;Stop Name;stop_lat;stop_lon;line\n"
        "1;Sé;38,7;-9,1;A | B\n1;Sé;38,7;-9,1;C\n2;;0;0;\n"
    )
    stops = described(write(text.encode("cp1252")), "name", "lat", "lines")
    assert stops == {"1": ("Sé", 38.7, ["A", "B", "C"]), "2": (None, None, None)}


def test_a_station_that_is_only_named_takes_a_platforms_name(write):
    stops = described(write("stop_id,stop_name,parent_station\nP,Alameda,S\n"), "name", "station")
    assert stops == {"P": ("Alameda", "S"), "S": ("Alameda", None)}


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
        read_stops_file(write(text))
