from dataclasses import replace
from datetime import timedelta

import pytest

from tapshift.errors import StoreError
from tapshift.service.jobs import backups
from tapshift.service.jobs.backups import BackupJob
from tapshift.service.metrics import Metrics
from tapshift.store.shelf import shelved


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "backups"


@pytest.fixture
def run_after(workspace, folder):
    """Runs the job of a service that has just started."""
    settings = workspace.settings.model_copy(update={"backup_dir": folder, "backup_keep": 2})

    def run(hours):
        workspace.clock.time += timedelta(hours=hours)
        return BackupJob(replace(workspace, settings=settings), folder).run()

    return run


def days_kept(folder):
    return [each.taken_at.day for each in shelved(folder)]


def test_one_is_taken_a_day_and_the_newest_are_kept(workspace, run_after, folder):
    assert [run_after(hours) for hours in (0, 23, 1, 24)] == [True, False, True, True]
    assert days_kept(folder) == [13, 14]
    metric = "\ntapshift_backup_last_success_timestamp_seconds "
    value = Metrics(workspace, {}).exposition().decode().partition(metric)[2].split()[0]
    assert float(value) == workspace.clock.now().timestamp()


def test_a_failure_costs_no_older_backup(run_after, folder, monkeypatch):
    run_after(0), run_after(24)

    def fail(*_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(backups, "write_backup", fail)
    with pytest.raises(StoreError, match="Input/output error"):
        run_after(24)
    assert days_kept(folder) == [12, 13]


def test_other_databases_backups_and_other_files_are_left_alone(run_after, folder):
    folder.mkdir()
    others = [folder / "tapshift-0000aaaa-20200101T000000Z.duckdb", folder / "monday.duckdb"]
    for file in others:
        file.touch()
    for _ in range(3):
        run_after(24)
    assert all(file.exists() for file in others)


def test_a_clock_that_was_ahead_puts_no_backup_off(run_after, folder):
    assert [run_after(hours) for hours in (240, -240, 24)] == [True] * 3
    assert days_kept(folder) == [12, 13, 22]
