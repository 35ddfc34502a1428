import logging
from contextlib import contextmanager
from datetime import timedelta

import pytest

from tapshift.batch.salamanca.pipeline import fit
from tapshift.clock import ManualClock
from tapshift.service.clustering import stored_backtest, stored_fit
from tapshift.service.jobs.clusters import ClusterJob
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.opening import open_database
from tests.support.rhythms import (
    LISBON,
    as_table,
    day,
    load,
    on_days,
    scaled,
    town,
    use_quick_models,
)

TOWN = town(days=12, each=3, shapes=["shift"])


@pytest.fixture
def service(db, monkeypatch):
    """Starts the job afresh, at noon on a given day."""
    use_quick_models(monkeypatch)

    @contextmanager
    def start(today):
        clock = ManualClock(LISBON.start_of(day(today)) + timedelta(hours=9))
        with open_database(db) as database:
            workspace = Workspace(database, History(database), Settings(cluster_count=1), clock)
            yield ClusterJob(workspace), workspace

    return start


def test_the_job_waits_for_enough_days(tapshift, db, service):
    load(tapshift, db, as_table(TOWN))
    for today in (0, 3):
        with service(today) as (job, workspace):
            assert [job.run(), job.run(), stored_fit(workspace)] == [False, False, None]


def test_a_new_day_is_refitted_once_it_is_over_even_after_a_restart(tapshift, db, service):
    load(tapshift, db, as_table(TOWN))
    with service(10) as (job, workspace):
        assert [job.run(), job.run(), job.run()] == [True, True, False]
        assert stored_fit(workspace).last_day == day(9)
    with service(10) as (job, workspace):
        assert [job.run(), job.run()] == [False, False]
        workspace.clock.time += timedelta(days=1)
        assert [job.run(), job.run()] == [True, False]
        state = stored_fit(workspace)
        assert (state.searched_on, state.last_day) == (day(9), day(10))
        assert stored_backtest(workspace).network.days == [day(n) for n in range(4, 10)]


def test_an_amended_day_is_refitted_and_a_breakaway_is_logged(tapshift, db, service, caplog):
    load(tapshift, db, as_table(TOWN))
    with service(12) as (job, _):
        job.run()
    amended = scaled(TOWN, 0.3, on_days(TOWN, 9, 11), ["shift0"])
    load(tapshift, db, as_table(amended))
    with service(12) as (job, workspace), caplog.at_level(logging.INFO, "tapshift"):
        assert job.run()
        state = stored_fit(workspace)
    scratch = fit(amended, state.settings)
    assert state.model_dump(exclude={"searched_because"}) == scratch.model_dump(
        exclude={"searched_because"}
    )
    assert "'shift0' has broken away" in caplog.text


def test_stored_answers_are_those_worked_out_from_the_counts(tapshift, db, service):
    def ask(command, *flags):
        return tapshift(
            command, "--db", db, "--format", "json", "--cluster-count", 1, *flags
        ).json()

    load(tapshift, db, as_table(town(days=6, each=3, shapes=["shift"])))
    with service(12) as (job, _):
        job.run()
    assert ask("clusters", "--stored") == ask("clusters")
    assert ask("cointegration", "--stored") == ask("cointegration")
    assert ask("backtest", "--stored")["network"] == []
    with service(12) as (job, _):
        assert [job.run(), job.run()] == [False, True]
    stored = ask("backtest", "--stored")
    assert [row["method"] for row in stored["network"]] == ["paper", "auto", "seasonal naive"]
    assert len(stored["clusters"][0]["scores"]) == 6
