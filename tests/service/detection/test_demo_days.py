"""The demo tells the same story whichever day it is started on."""

import pytest

from tapshift.service.demo import simulated_feed
from tapshift.service.jobs.roster import incident_jobs
from tapshift.store.incidents import read_incidents
from tests.support.town import MINUTE, at, listed

CLOSED = {"M1-06": "down", "M1-07": "down", "M1-08": "down"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "day", range(10, 17), ids=["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
)
def test_its_closure_is_an_incident_of_its_own_and_its_shift_is_found(workspace, day):
    workspace.clock.time = at(day, 9, 50)
    with simulated_feed(workspace, workspace.intake):
        pass
    workspace.clock.time += MINUTE
    for job in incident_jobs(workspace):
        job.run()
    with workspace.database.read() as reader:
        incidents = read_incidents(reader, only_open=True)
    (closure,) = [one for one in incidents if CLOSED.items() & listed(one).items()]
    assert (closure.kind, closure.since) == ("drop", at(day, 9, 30))
    assert {stop.stop for stop in closure.moved} == CLOSED.keys()
    assert closure.severity != "minor"
    assert "shift" in {one.kind for one in incidents}
