"""The service's own jobs, run over past days on a scratch database."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from tapshift.clock import ManualClock
from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.jobs.detection import DetectionJob
from tapshift.service.jobs.roster import incident_jobs
from tapshift.service.workspace import Workspace
from tapshift.store.database import Database
from tapshift.store.incidents import write_incidents
from tapshift.stream.detection.graces import LEAST_GRACE

WARM_UP = timedelta(days=7)


def rehearse(
    workspace: Workspace, scratch: Database, period: Period, known: Sequence[Incident] = ()
) -> Iterator[date]:
    """Move the jobs' clock a day at a time, and yield each day once `scratch` has its incidents.
    The baseline heeds those of the `known` incidents that came before the first day."""
    calendar, graces, end = (
        workspace.history.calendar(),
        workspace.graces(),
        workspace.history.days().end,
    )
    grace = max(LEAST_GRACE, *(graces.of((mode,)) for mode in ["", *graces.by_mode]))
    first = period.first - WARM_UP
    clock = ManualClock(calendar.start_of(first))
    scratch.use_one_thread()
    with scratch.write() as transaction:
        earlier = (one for one in known if one.opened_at < clock.time)
        as_if_live = [one.model_copy(update={"found_afterwards": False}) for one in earlier]
        write_incidents(transaction, as_if_live)
    jobs = incident_jobs(workspace.rehearsal(scratch, clock))
    for day in Period(first - timedelta(days=1), period.last).days():
        clock.time = min(calendar.end_of(day), end) + grace
        for job in jobs:
            job.run()
        if day == period.last:
            # The counts may stop before their last day does, and the watches judge only whole days.
            clock.time = calendar.end_of(day) + grace
            for job in jobs:
                if not isinstance(job, DetectionJob):
                    job.run()
        if day >= period.first:
            yield day
