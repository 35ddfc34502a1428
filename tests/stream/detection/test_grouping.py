from datetime import UTC, datetime, timedelta

from tapshift.stream.detection.episodes import Flag
from tapshift.stream.detection.geography import Geography
from tapshift.stream.detection.grouping import Grouping

NOON, INTERVAL = datetime(2025, 11, 12, 12, tzinfo=UTC), timedelta(minutes=5)
# Two rows of stops 500 m apart, 20 km from each other.
POSITIONS = {
    f"{row}{number}": (38.7 + 0.0045 * number, east)
    for row, east in [("a", -9.1), ("b", -9.33)]
    for number in range(10)
}


def flag(place, direction="down", minutes=0):
    since = NOON + timedelta(minutes=minutes)
    return Flag(
        "place", "metro", place, direction, since, since + INTERVAL, since + INTERVAL, 0, 99
    )


def groups(geography, *steps):
    episodes = []
    for flags in steps:
        Grouping(geography, INTERVAL).add(flags, episodes, NOON)
    return sorted(sorted(one.place for one in episode.flags) for episode in episodes)


def test_far_places_stay_apart_and_near_ones_join_by_way_of_each_other():
    flags = [flag(place) for place in ("a1", "a5", "a3", "b1")]
    assert groups(Geography(POSITIONS), flags) == [["a1", "a3", "a5"], ["b1"]]


def test_a_shared_line_joins_only_what_breaks_at_about_the_same_time():
    line = Geography(POSITIONS, dict.fromkeys(POSITIONS, frozenset({"line:Blue"})))
    steps = [flag("a1")], [flag("b1", minutes=15)], [flag("b9", minutes=120)]
    assert groups(line, *steps) == [["a1", "b1"], ["b9"]]


def test_without_places_or_lines_time_and_direction_decide():
    steps = [flag("x"), flag("y"), flag("z", "up")], [flag("later", minutes=120)]
    assert groups(Geography(), *steps) == [["later"], ["x", "y"], ["z"]]


def test_only_a_rise_near_a_drop_is_taken_for_its_riders():
    steps = [flag("a1")], [flag("a2", "up", 20), flag("a9", "up", 20)]
    assert groups(Geography(POSITIONS), *steps) == [["a1", "a2"], ["a9"]]


def test_thousands_of_places_that_break_at_once_are_one_episode():
    scattered = {str(number): (number / 100, 0.0) for number in range(3000)}
    assert len(groups(Geography(scattered), [flag(place) for place in scattered])) == 1
