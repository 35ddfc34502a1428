from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from tapshift.service import scheduler as scheduling
from tapshift.service.http.app import create_app
from tapshift.service.scheduler import Scheduler


class Panic(BaseException):
    pass


class Failing:
    every_seconds = 1

    def __init__(self, name, error):
        self.name, self.error = name, error

    def run(self):
        if self.error:
            raise self.error
        return False


def watch(workspace, job):
    scheduler = Scheduler([job], workspace.clock)
    app = create_app(workspace, workspace.intake, scheduler.records, lambda: None, "key")
    client = TestClient(app, "http://localhost")

    def after_runs(runs, path="/readyz"):
        for _ in range(runs):
            scheduler.run(job)
        return client.get(path)

    return after_runs


@pytest.mark.parametrize("error", [ValueError("a private detail"), Panic("a private detail")])
def test_detection_that_always_fails_is_said_until_it_works(workspace, error):
    after_runs = watch(workspace, job := Failing("detection", error))
    assert after_runs(1).status_code == 200
    failing = after_runs(2)
    assert failing.status_code == 503
    assert failing.json()["error"].startswith("detection has stopped")
    assert "private" not in failing.text
    assert "detection has stopped" in after_runs(0, "/").text
    job.error = None
    assert after_runs(1).json() == {"status": "ok"}


def test_a_lesser_job_that_always_fails_is_said_but_turns_no_taps_away(workspace):
    answer = watch(workspace, Failing("forecasts", ValueError()))(3)
    assert answer.status_code == 200
    assert "the forecasts job has stopped" in answer.json()["warning"]


def test_detection_that_hangs_is_said_until_it_returns(workspace, monkeypatch):
    clock = SimpleNamespace(perf_counter=lambda: 0)
    monkeypatch.setattr(scheduling, "time", clock)
    after_runs, answers = watch(workspace, job := Failing("detection", None)), []

    def hang():
        for minutes in (9, 11):
            clock.perf_counter = lambda minutes=minutes: minutes * 60
            answers.append(after_runs(0))

    job.run = hang
    assert after_runs(1).status_code == 200
    assert [answer.status_code for answer in answers] == [200, 503]
    assert "detection has stopped, since one run has taken 11 minutes" in answers[1].text
