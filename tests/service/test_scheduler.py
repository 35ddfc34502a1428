from dataclasses import dataclass

from tapshift.service.scheduler import Scheduler


@dataclass
class Scripted:
    outcomes: list
    name = "scripted"
    every_seconds = 1

    def run(self):
        outcome = self.outcomes.pop(0)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def test_a_failure_is_recorded_and_the_job_runs_again(workspace, caplog):
    job = Scripted([ValueError("broken"), True, False])
    scheduler = Scheduler([job], workspace.clock)
    record = scheduler.records["scripted"]

    scheduler.run(job)
    assert (record.runs, record.failures, record.last_success) == (1, 1, None)
    assert "the scripted job failed: broken" in caplog.text
    scheduler.run(job)
    scheduler.run(job)
    assert (record.runs, record.failures, record.last_success) == (2, 1, workspace.clock.now())
