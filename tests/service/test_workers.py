import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import pytest
from distributed import LocalCluster

from tapshift.errors import InputError
from tapshift.service import workers as module
from tapshift.service.workers import LocalWorkers, workers
from tapshift.settings.server import WorkerSettings
from tests.support.needs import eventually, free_port

pytestmark = pytest.mark.xdist_group("dask")


def test_local_workers_start_again_after_one_is_killed():
    with LocalWorkers(2) as pool:
        worker = pool.submit(os.getpid).result()
        assert isinstance(pool.submit(os.kill, worker, signal.SIGKILL).exception(), BrokenExecutor)
        assert pool.submit(pow, 2, 5).result() == 32


def test_calls_that_come_one_at_a_time_share_one_worker():
    with LocalWorkers(3) as pool:
        assert len({pool.submit(os.getpid).result() for _ in range(6)}) == 1


def test_stopping_does_not_wait_for_a_long_fit():
    with LocalWorkers(2) as pool:
        with ThreadPoolExecutor() as job:
            long_fit = job.submit(pool.submit, time.sleep, 600).result()
        pool.submit(os.getpid).result()
    assert long_fit.exception()


def test_workers_stop_on_a_machine_without_pgrep():
    script = (
        "from tapshift.service.workers import LocalWorkers\n"
        "with LocalWorkers(1) as pool: pool.submit(int).result()"
    )
    subprocess.run([sys.executable, "-c", script], env={"PATH": ""}, check=True, timeout=60)


@pytest.fixture(scope="module")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as running:
        yield running


@pytest.fixture
def days(tapshift, tmp_path):
    """An archive of a small town, a file a week."""
    for number, last in enumerate(("2025-05-11", "2025-05-18")):
        town = ["--stops", 13, "--riders", 30_000, "--grouped"]
        tapshift("simulate", "--out", tmp_path / f"week-{number}.csv", "--to", last, *town)
    return [tmp_path / "week-*.csv", "--timezone", "Europe/Lisbon"]


@pytest.mark.slow
def test_files_parsed_on_dask_give_the_same_counts(tapshift, cluster, days, tmp_path):
    tapshift("load", *days, "--db", tmp_path / "here")
    tapshift("load", *days, "--db", tmp_path / "there", "--dask", cluster.scheduler_address)
    here, there = (
        tapshift("counts", "--db", tmp_path / name, "--format", "csv") for name in ("here", "there")
    )
    assert here.csv().height > 1000
    assert here == there


@pytest.mark.slow
def test_fits_on_dask_equal_local_ones_although_a_worker_is_killed(tapshift, cluster, days, db):
    tapshift("load", *days, "--db", db)
    forecast = [
        "forecast",
        "--db",
        db,
        "--method",
        "paper",
        "--cluster-count",
        2,
        "--format",
        "csv",
    ]

    def kill_a_busy_worker():
        states = cluster.scheduler.workers
        busy = eventually(
            lambda: next((state for state in list(states.values()) if state.processing), None)
        )
        os.kill(busy.pid, signal.SIGKILL)

    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_a_busy_worker)
        there = tapshift(*forecast, "--dask", cluster.scheduler_address)
        killing.result()
    assert there.csv().equals(tapshift(*forecast).csv())


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(module, "_DASK_SECONDS", 1)


def test_fits_resume_after_the_scheduler_has_been_away(impatient):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"

    def start():
        where = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": port}
        return LocalCluster(n_workers=1, processes=False, dashboard_address="127.0.0.1:0", **where)

    with start():
        pool = workers(WorkerSettings(dask=address))
        assert pool.submit(pow, 2, 3).result() == 8
    with pool:
        eventually(lambda: pool._client.status == "closed")
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            pool.submit(pow, 2, 4)
        with start():
            assert pool.submit(pow, 2, 5).result() == 32
            long_fit = pool.submit(time.sleep, 1)
            pool.shutdown()
            eventually(long_fit.done)


def test_a_scheduler_that_is_not_there_is_named(impatient):
    address = f"tcp://127.0.0.1:{free_port()}"
    with (
        pytest.raises(InputError, match="no Dask scheduler answers"),
        workers(WorkerSettings(dask=address)),
    ):
        pass
