from dataclasses import replace
from datetime import date, timedelta
from itertools import count

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.cities import CHICAGO
from tapshift.errors import NotFoundError
from tapshift.incidents import AffectedStop, Incident
from tapshift.periods import Period
from tapshift.plans import Plan
from tapshift.service.incidents.lifecycle import accept, record
from tapshift.service.jobs.watches import WatchJob
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.patterns import PatternsOptions, patterns
from tapshift.service.operations.watches import WatchesOptions, watches
from tapshift.service.selection import Demand
from tapshift.settings import read_settings
from tapshift.settings.watches import Watch
from tapshift.store.incidents import read_incidents
from tapshift.store.opening import open_database
from tapshift.store.plans import write_plan
from tests.support.needs import eventually, real_data

FIRST = date(2025, 1, 6)  # A Monday, and weeks before the next holiday.
USUAL = {stop: 200 * 1.4**rank for rank, stop in enumerate("ABCDEFGHIJ")}
SHORT = Watch(day_type="all", window=4, baseline=8)
FIXED = Watch(day_type="all", window=4, baseline="2025-01-06..2025-01-13")
FOR_GOOD = 10_000


def day(number):
    return FIRST + timedelta(number)


class Town:
    """Daily counts at ten stops. A change is (stops, factor, first day, day after the last)."""

    def __init__(self, workspace, folder):
        self.workspace, self.calendar = workspace, workspace.history.calendar()
        self._files = (folder / f"{number}.csv" for number in count())
        self.watch(default=SHORT)

    def watch(self, accept_after_days=28, **named):
        update = {"watches": named, "accept_after_days": accept_after_days}
        settings = self.workspace.settings.model_copy(update=update)
        self.workspace = replace(self.workspace, settings=settings)

    def load(self, days, *changes):
        def riders(stop, number):
            factors = [
                f for stops, f, start, end in changes if stop in stops and start <= number < end
            ]
            return round(USUAL[stop] * np.prod(factors) * (1 + (number * ord(stop)) % 7 / 200))

        rows = [(day(number), stop, riders(stop, number)) for number in days for stop in USUAL]
        pl.DataFrame(rows, ["time", "stop", "count"], orient="row").write_csv(
            file := next(self._files)
        )
        load(self.workspace, LoadOptions(files=(file,), interval=1440))

    def run(self, *days):
        """Each run is a new job, as after a restart."""
        for number in days:
            self.workspace.clock.time = self.calendar.end_of(day(number)) + timedelta(minutes=5)
            WatchJob(self.workspace).run()
        return self.shifts()

    def shifts(self):
        with self.workspace.database.read() as reader:
            return [incident for incident in read_incidents(reader) if incident.kind == "shift"]

    def tell(self, kind, stops, start, end=None, accepted=False):
        since = self.calendar.start_of(day(start))
        figures = {"observed": 0, "expected": 100}
        affected = [
            AffectedStop(stop=stop, name=stop, direction="down", detected_at=since, **figures)
            for stop in stops
        ]
        incident = Incident(
            id=f"{kind}-{start}",
            kind=kind,
            severity="major",
            since=since,
            opened_at=since,
            updated_at=since,
            resolved_at=end and self.calendar.start_of(day(end)),
            accepted=accepted,
            summary="",
            riders_affected=100,
            stops=affected,
            **figures,
        )
        with self.workspace.database.write() as transaction:
            record(self.workspace, transaction, incident)

    def results(self, **options):
        return watches(self.workspace, WatchesOptions(**options)).document


@pytest.fixture
def town(workspace, tmp_path):
    return Town(workspace, tmp_path)


def moves(incident):
    return {(stop.stop, stop.direction) for stop in incident.stops}


def test_old_history_opens_the_shift_of_its_newest_window_only(town):
    town.load(range(34), ("H", 0.2, 12, 17), ("C", 3, 31, FOR_GOOD))
    job = WatchJob(town.workspace)
    assert job.run()
    assert not job.run()
    (shift,) = town.shifts()
    assert (moves(shift), shift.resolved_at) == ({("C", "up")}, None)
    assert shift.since == town.calendar.start_of(day(31))
    assert shift.stops[0].detected_at == town.calendar.end_of(day(33))
    assert shift.severity == "major"
    assert shift.observed / shift.expected == pytest.approx(3, rel=0.05)


def test_a_day_is_not_judged_while_it_runs(town):
    town.load(range(15), ("H", 0.2, 12, FOR_GOOD))
    town.workspace.clock.time = town.calendar.end_of(day(14)) - timedelta(hours=1)
    WatchJob(town.workspace).run()
    assert town.shifts() == []
    assert len(town.run(14)) == 1


def test_a_shift_closes_after_three_days_back_and_the_way_back_is_no_news(town):
    town.load(range(40), ("H", 0.2, 12, 28))
    (shift,) = town.run(11, 29)
    assert shift.resolved_at is None  # The watch's own baseline has long since rolled over it.
    (shift,) = town.run(39)
    assert (town.calendar.day_of(shift.resolved_at), shift.accepted) == (day(31), False)


def test_a_second_move_after_a_return_is_a_second_incident(town):
    town.load(range(34), ("H", 0.2, 12, 16), ("H", 0.2, 30, FOR_GOOD))
    assert [moves(shift) for shift in town.run(11, 33)] == [{("H", "down")}] * 2


@pytest.mark.parametrize("watch", [SHORT, FIXED])
def test_a_lasting_change_is_one_incident_and_becomes_the_new_normal(town, watch):
    town.watch(accept_after_days=5, default=watch)
    town.load(range(34), ("H", 0.2, 12, FOR_GOOD))
    (shift,) = town.run(11, 33)
    assert shift.accepted
    assert shift.resolved_at - shift.opened_at == timedelta(days=5)


@pytest.mark.parametrize("watch", [SHORT, FIXED])
def test_an_accepted_move_does_not_reopen_but_a_further_one_does(town, watch):
    town.watch(default=watch)
    town.load(range(29), ("H", 0.4, 12, FOR_GOOD), ("H", 0.2, 25, FOR_GOOD))
    accept(town.workspace, town.run(14)[0].id)
    assert len(town.run(24)) == 1
    assert [shift.accepted for shift in town.run(28)] == [True, False]


def test_an_upheaval_gathers_its_movers_and_joins_no_older_shift(town):
    general = "ABCDEFGHIJ", 0.3, 15, FOR_GOOD
    town.load(range(21), ("B", 2, 13, 99), general, ("H", 0.3, 15, 99), ("E", 3, 17, 99))
    local, upheaval = town.run(11, 20)
    assert moves(local) == {("B", "up")}
    assert moves(upheaval) == {("H", "down"), ("E", "up")}
    assert upheaval.stops[1].detected_at - upheaval.stops[0].detected_at == timedelta(days=2)


def test_unrelated_changes_are_separate_incidents(town):
    town.load(range(21), ("H", 0.2, 12, FOR_GOOD), ("B", 2, 17, FOR_GOOD))
    assert [moves(shift) for shift in town.run(11, 20)] == [{("H", "down")}, {("B", "up")}]


def test_days_fed_quickly_and_slowly_give_the_same_incidents(town):
    town.watch(default=SHORT, fixed=FIXED)
    town.load(range(26), ("H", 0.2, 12, 19), ("B", 2, 13, 99), ("E", 3, 20, 99))
    quickly = town.run(11, 25)
    assert len(quickly) == 2  # And the second watch repeats none of them.
    with open_database(None) as scratch:
        town.workspace = replace(town.workspace, database=scratch)
        assert town.run(*range(11, 26)) == quickly
    (both,) = (one for one in quickly if len(one.stops) == 2)
    assert both.summary.startswith("Lasting change at 2 stops: B went from")
    assert both.summary.endswith("Better than typical: B. Back in line with the rest: H.")


@pytest.mark.parametrize(("end", "accepted"), [(None, False), (13, True), (15, False)])
def test_a_change_that_a_drop_has_told_of_opens_no_shift(town, end, accepted):
    town.load(range(18), ("H", 0.2, 12, end if end and not accepted else FOR_GOOD))
    town.tell("drop", "H", 12, end, accepted)
    assert town.run(11, 17) == []


def test_a_shift_opens_if_any_of_its_movers_is_news(town):
    town.load(range(16), ("HE", 0.2, 12, FOR_GOOD))
    town.tell("drop", "H", 12)
    assert [moves(shift) for shift in town.run(11, 15)] == [{("H", "down"), ("E", "down")}]


def test_days_inside_a_feed_incident_are_no_evidence(town):
    town.load(range(19), ("FGH", 0, 12, 16))
    town.tell("feed", "", 12, 16)
    assert town.run(11, 18) == []
    assert town.results()[0]["current_days"] == [day(11), day(16), day(17), day(18)]


def test_a_planned_closure_raises_nothing_and_hides_nothing_else(town):
    town.load(range(17), ("H", 0, 12, FOR_GOOD), ("B", 2, 12, FOR_GOOD))
    start, end = (town.calendar.start_of(day(number)) for number in (12, 20))
    with town.workspace.database.write() as transaction:
        write_plan(transaction, Plan(id="works", kind="closure", start=start, end=end, stops=["H"]))
    assert [moves(shift) for shift in town.run(11, 16)] == [{("B", "up")}]


def test_corrected_counts_resolve_a_shift_and_say_why(town):
    town.load(range(15), ("H", 0, 12, FOR_GOOD))
    assert town.run(14)[0].resolved_at is None
    town.load(range(12, 15))
    assert town.run(14)[0].resolution == "Corrected counts show no change."
    town.load(range(12, 15), ("H", 0, 12, FOR_GOOD))
    assert sorted(shift.resolved_at is None for shift in town.run(14)) == [False, True]


def test_removing_a_watch_ends_its_shifts(town):
    town.load(range(15), ("H", 0, 12, FOR_GOOD))
    town.run(14)
    town.watch()
    assert "removed" in town.run(14)[0].resolution
    assert town.results() == []


def test_a_watch_that_cannot_be_answered_says_why_and_stops_no_other(town):
    town.watch(a=SHORT.model_copy(update={"only": ("Z",)}), b=Watch(hours="07-10"), c=SHORT)
    town.load(range(15), ("H", 0, 12, FOR_GOOD))
    assert [shift.watch for shift in town.run(14)] == ["c"]
    assert "there is no stop 'Z'" in town.results(name="a")[0]["summary"]
    assert "hourly counts" in town.results(name="b")[0]["summary"]
    with pytest.raises(NotFoundError, match="a, b and c"):
        town.results(name="d")


def test_the_history_shows_when_a_pattern_appeared_and_faded(town):
    town.watch(default=FIXED)
    town.load(range(28), ("H", 0.6, 12, 17), ("H", 0.6, 24, FOR_GOOD))
    town.run(11, 27)
    (result,) = town.results()
    spells = [(day(26), None, 2), (day(14), day(18), 4)]
    assert result["mover_history"].select("appeared", "faded", "windows").rows() == spells
    new_order = result["pattern_history"].filter(period="current")
    assert new_order.select("appeared", "faded", "windows").rows() == spells
    assert town.results(to=day(20))[0]["movers"].is_empty()


def test_a_day_updates_only_the_windows_that_it_touches(town, monkeypatch):
    town.watch(midweek=Watch(), weekend=Watch(day_type="weekend", window=3, baseline=8))
    town.load(range(49))
    town.run(48)
    searched, search = [], Demand.search
    monkeypatch.setattr(
        Demand, "search", lambda *call: searched.append(str(call[2].day_type)) or search(*call)
    )
    for amended, expected in [(40, ["weekend"]), (43, ["midweek"]), (42, []), (1, [])]:
        searched.clear()
        town.load([amended], ("H", 0.5, 0, FOR_GOOD))
        town.run(48)
        assert searched == expected


@pytest.mark.parametrize("seed", range(2))
def test_results_equal_a_run_from_scratch_however_days_arrive(town, seed):
    random = np.random.default_rng(seed)
    town.watch(rolling=SHORT, fixed=FIXED)
    WatchJob(town.workspace).run()
    batches = [*np.array_split(random.permutation(17), 3), random.choice(17, 4, replace=False)]
    for batch in batches:
        town.load(batch.tolist(), ("H", 0.2, 12, 99), (random.choice(list(USUAL)), 3, 10, 99))
        town.run(17)
    for number in range(11, 17):
        for result in town.results(to=day(number)):
            first = 0 if result["name"] == "fixed" else number - 11
            options = PatternsOptions(
                baseline=Period(day(first), day(first + 7)),
                current=Period(day(number - 3), day(number)),
                day_type="all",
            )
            scratch = patterns(town.workspace, options).document
            assert result["baseline_days"] == scratch["baseline_days"]
            assert_frame_equal(result["movers"], scratch["movers"])
            assert_frame_equal(result["patterns"], scratch["patterns"])
    assert not result["mover_history"].is_empty()


def test_watches_are_named_in_the_settings_file(tmp_path):
    (file := tmp_path / "tapshift.toml").write_text(
        """
        [watches.all-day]
        [watches.peak]
        by = "line"
        hours = "07-10"
        baseline = "2025-10-01..2025-10-31"
        """
    )
    named = read_settings(file).watches
    assert (named["all-day"].baseline, len(named["peak"].baseline)) == (15, 31)
    assert Watch.model_validate_json(named["peak"].model_dump_json()) == named["peak"]


def test_the_service_shows_a_shift_in_loaded_history(tapshift, serve, db, tmp_path):
    rows = [
        (day(number), stop, 20 if (stop, number >= 42) == ("H", True) else round(riders))
        for number in range(46)
        for stop, riders in USUAL.items()
    ]
    pl.DataFrame(rows, ["time", "stop", "count"], orient="row").write_csv(tmp_path / "days.csv")
    tapshift("load", tmp_path / "days.csv", "--db", db, "--timezone", "Europe/Lisbon")
    service = serve()
    (result,) = eventually(lambda: [each for each in service.get("/v1/watches") if each["movers"]])
    assert (result["day"], result["movers"][0]["stop"]) == ("2025-02-20", "H")
    alerts = eventually(lambda: service.get("/v1/alerts", kind="shift"))
    assert [stop["stop"] for alert in alerts for stop in alert["stops"]] == ["H"]
    assert "When movers appeared" in tapshift("watches", "--db", db).out


@pytest.mark.slow
def test_chicagos_lockdown_has_its_own_shift_and_no_station_alerts_twice(tapshift, db):
    real_data("chicago")
    tapshift("load", *CHICAGO.load_arguments(), "--db", db)
    span = "--from", "2020-01-01", "--to", "2020-04-30"
    replayed = tapshift("replay", "--db", db, *span, "--format", "json").json()
    shifts = [incident for incident in replayed if incident["kind"] == "shift"]
    (lockdown,) = [shift for shift in shifts if shift["opened_at"] >= "2020-03-14"]
    (mart,) = [stop for stop in lockdown["stops"] if stop["stop"] == "40460"]
    assert mart["direction"] == "down"
    assert max(lockdown["opened_at"], mart["detected_at"]) < "2020-03-21"
    told_until = {}
    for shift in shifts:
        for stop in shift["stops"]:
            assert told_until.get((stop["stop"], stop["direction"]), "") < shift["opened_at"]
            lasting = shift["accepted"] or not shift["resolved_at"]
            told_until[stop["stop"], stop["direction"]] = (
                "9999" if lasting else shift["resolved_at"]
            )
