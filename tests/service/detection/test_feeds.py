from dataclasses import replace

import polars as pl
import pytest

from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.replay import ReplayOptions, replay
from tapshift.service.workspace import Workspace
from tapshift.store.history import History
from tapshift.store.network import remember_network
from tapshift.store.opening import open_database
from tapshift.stream.detection import feed as feeds
from tests.support.town import BUSES, DAY, HOUR, METRO, MINUTE, Town, at, listed


@pytest.mark.parametrize(
    ("stops", "modes"), [(METRO + BUSES, ("bus", "metro")), (BUSES, ("bus",)), (METRO, ("metro",))]
)
def test_three_silent_hours_are_one_feed_incident_and_none_at_stops(town, stops, modes):
    town.change(stops, 0, at(12, 10), at(12, 13))
    town.live(at(12, 9, 30))
    (incident,) = town.live(at(12, 14), 2 * HOUR)
    assert (incident.kind, incident.stops, incident.modes) == ("feed", (), modes)
    assert incident.since == at(12, 10)
    assert incident.resolved_at == at(12, 13, 6)


def test_silence_at_night_is_nothing(town):
    assert town.live(at(13, 9), 8 * HOUR) == []


def test_an_interval_closes_after_the_grace_though_no_later_tap_comes(town):
    town.change(["M12"], 0, at(12, 10))
    town.live(at(12, 10))
    town.workspace.clock.time = at(12, 10, 5)
    town.send(town.taps(at(12, 10), at(12, 10, 5)))
    assert town.run(at(12, 10, 6) - MINUTE / 60) == []
    assert [listed(one) for one in town.run(at(12, 10, 6))] == [{"M12": "down"}]


def test_nothing_is_judged_until_the_consumer_has_caught_up(town, monkeypatch):
    town.change(["M12"], 0, at(12, 10))
    town.restart(topic=("taps",))
    monkeypatch.setattr(feeds, "caught_up_at", lambda *_: at(12, 10, 5))
    assert town.live(at(12, 10, 10), 2 * HOUR) == []
    monkeypatch.setattr(feeds, "caught_up_at", lambda *_: at(12, 10, 11))
    assert [one.opened_at for one in town.run(at(12, 10, 11))] == [at(12, 10, 6)]


def test_a_broker_that_stays_down_is_a_silent_feed(town, monkeypatch):
    town.live(at(12, 10))
    town.restart(topic=("taps",))
    monkeypatch.setattr(feeds, "caught_up_at", lambda *_: at(12, 10))
    for minute in range(5, 30, 5):
        town.run(at(12, 10, minute))
    assert [one.kind for one in town.run(at(12, 10, 30))] == ["feed"]


def test_after_a_break_of_our_own_the_backlog_is_waited_for(town, monkeypatch):
    town.change(["M12"], 0, at(12, 10, 30), at(12, 11))
    town.live(at(12, 10))
    town.restart(topic=("taps",))
    monkeypatch.setattr(feeds, "caught_up_at", lambda *_: at(12, 10))
    assert town.run(at(12, 12)) == []
    monkeypatch.setattr(feeds, "caught_up_at", lambda *_: at(12, 12))
    town.send(town.taps(at(12, 10), at(12, 12)))
    assert [listed(one) for one in town.run(at(12, 12))] == [{"M12": "down"}]


def test_taps_fed_slowly_quickly_or_replayed_give_the_same_incidents(town, tmp_path):
    town.change(METRO[:2], 0, at(12, 10), at(12, 11))
    town.change(["M09"], 2, at(12, 10, 30), at(12, 12))
    slowly = town.live(at(12, 13), 20 * MINUTE)
    assert [one.kind for one in slowly] == ["drop", "surge"]

    with open_database(None) as other:
        with other.write() as transaction:
            remember_network(transaction, town.workspace.settings)
        workspace = Workspace(other, History(other), town.workspace.settings, town.workspace.clock)
        twin = Town(workspace, tmp_path, town.changes)
        twin.load(at(3, 3), at(12, 9))
        twin.run(at(12, 9))
        assert twin.live(at(12, 13), 4 * HOUR) == slowly

    day = at(12, 0).date()
    assert replay(town.workspace, ReplayOptions(first=day, last=day)).document == slowly
    assert town.incidents() == slowly


def test_buses_that_always_upload_late_raise_nothing_and_delay_no_gate(new_town):
    new_town.change(["M06"], 0, at(12, 7))
    new_town.load(at(3, 3), at(12, 3))
    new_town.live(at(12, 6), 3 * HOUR)
    (incident,) = new_town.live(at(12, 7, 30), 5 * MINUTE, bus_delay=20 * MINUTE)
    assert (listed(incident), incident.opened_at) == ({"M06": "down"}, at(12, 7, 6))
    assert new_town.snapshot().grace_seconds == {"bus": 1200, "metro": 60}


def test_one_backlog_does_not_stretch_the_grace(town):
    town.workspace.clock.time = at(12, 12)
    town.send(town.taps(at(12, 9), at(12, 12)))
    assert town.snapshot().grace_seconds["metro"] == 60
    town.live(at(12, 12, 30), 10 * MINUTE)
    assert town.snapshot().grace_seconds["metro"] == 60


def test_a_backlog_still_on_its_way_is_no_silence(town):
    town.live(at(12, 10))
    town.workspace.clock.time = at(12, 14)
    town.send(town.taps(at(12, 10), at(12, 11)))
    assert town.run(at(12, 14, 1)) == []


def load_slowly(town, until):
    """Load an old day. No live tap gets in before `until`."""

    def take_long(*_):
        town.workspace.clock.time = until

    file = town.folder / "old.parquet"
    town.taps(at(2, 3), at(3, 3)).write_parquet(file)
    load(replace(town.workspace, progress=take_long), LoadOptions(files=(file,)))


def test_taps_kept_waiting_by_a_long_load_are_no_silence_and_hide_no_closure(town):
    town.change(["M06"], 0, at(12, 10, 10))
    town.live(at(12, 10))
    load_slowly(town, at(12, 10, 30))
    assert town.run(at(12, 10, 31)) == []
    town.send(town.taps(at(12, 10), at(12, 10, 30)))
    assert [listed(one) for one in town.run(at(12, 10, 32))] == [{"M06": "down"}]


def test_a_feed_that_died_during_a_long_load_is_noticed_soon_after(town):
    town.live(at(12, 10))
    load_slowly(town, at(12, 10, 30))
    assert [one.kind for one in town.run(at(12, 10, 32))] == ["feed"]


@pytest.mark.parametrize("stops", [["M06"], METRO + BUSES], ids=["a station", "the feed"])
def test_late_taps_that_fill_a_hole_resolve_its_incident(town, stops):
    held = pl.col("stop").is_in(stops)
    town.live(at(12, 10))
    (incident,) = town.live(at(12, 11), edit=lambda taps: taps.filter(~held))
    assert incident.resolved_at is None
    town.send(town.taps(at(12, 10), at(12, 11)).filter(held))
    (incident,) = town.run(at(12, 11, 2))
    assert incident.resolution.startswith("Late taps arrived")


def test_yesterdays_taps_arriving_today_are_no_surge(town):
    town.live(at(12, 10))
    town.send(town.taps(at(11, 8), at(11, 9)))
    assert town.live(at(12, 12)) == []


def test_a_renamed_field_is_a_feed_incident_that_names_the_reason(town):
    def renamed(taps):
        return taps.with_columns(time=pl.when(pl.col("stop") == "M00").then("time"))

    town.live(at(12, 10))
    (incident,) = town.live(at(12, 10, 30), 5 * MINUTE, edit=renamed)
    assert (incident.kind, incident.stops) == ("feed", ())
    assert "rejected" in incident.summary
    assert "time" in incident.summary
    (incident,) = town.live(at(12, 11), 10 * MINUTE)
    assert incident.resolved_at


def test_a_renamed_stop_field_is_told_from_a_dead_feed(town):
    town.live(at(12, 10))
    (incident,) = town.live(at(12, 11), 30 * MINUTE, edit=lambda taps: taps.rename({"stop": "at"}))
    assert incident.kind == "feed"
    assert incident.summary.endswith("Taps are arriving, but most name no stop.")


def test_junk_beside_sound_taps_hides_no_closure(town):
    def with_junk(taps):
        return pl.concat([taps, *[taps.with_columns(time=None)] * 2], how="vertical_relaxed")

    town.change(["M06"], 0, at(12, 9, 30))
    junk, closure = town.live(at(12, 10), 20 * MINUTE, edit=with_junk)
    assert (junk.kind, listed(closure)) == ("feed", {"M06": "down"})
    assert len(town.live(at(12, 10, 30), edit=with_junk)) == 2


def test_a_database_of_files_alone_has_no_feed_to_lose(town):
    assert town.run(at(12, 15)) == []
    assert town.run(at(12, 15) + 3 * DAY) == []


def test_the_gap_between_a_history_and_the_first_live_taps_is_no_fault(town):
    town.run(at(12, 11))
    assert town.live(at(12, 11, 30), 10 * MINUTE) == []


def test_a_file_that_lacks_some_stops_is_given_a_minute_for_theirs_to_follow(new_town):
    new_town.load(at(3, 3), at(12, 7), 60)
    new_town.restart()
    new_town.change(METRO[:4], 0, at(12, 7))
    new_town.load(at(12, 7), at(12, 8, 10), 60)
    assert new_town.run(at(12, 8, 10) + MINUTE / 2) == []
    assert len(new_town.run(at(12, 8, 12))) == 1


def test_history_loaded_while_serving_raises_nothing(new_town):
    new_town.change(["M06"], 0, at(11, 10), at(11, 12))
    new_town.run(at(3, 12))
    new_town.load(at(3, 3), at(12, 9))
    assert new_town.run(at(12, 9, 1)) == []
