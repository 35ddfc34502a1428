"""The incidents that past days would have raised."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from pydantic import Field

from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.clock import ManualClock
from tapshift.errors import NotEnoughDataError
from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.jobs.detection import DetectionJob
from tapshift.service.jobs.roster import incident_jobs
from tapshift.service.operations.alerts import report_incidents
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.detection import DetectionSettings
from tapshift.store.incidents import read_incidents
from tapshift.store.opening import open_database
from tapshift.stream.detection.baselines import days_to_learn_from
from tapshift.stream.detection.graces import LEAST_GRACE

_WARM_UP = timedelta(days=7)


class ReplayOptions(DetectionSettings):
    first: date = Field(alias="from")
    """The first service day."""

    last: date = Field(alias="to")
    """The last service day."""


def replay(workspace: Workspace, options: ReplayOptions) -> Report:
    asked, days = Period(options.first, options.last), workspace.history.days()
    if not days or asked.last < days.first or days.last < asked.first:
        held = "none" if not days else f"{days.first}..{days.last}"
        raise NotEnoughDataError(
            f"there are no counts to replay in {asked}: the database has {held}"
        )
    period = Period(max(asked.first, days.first), min(asked.last, days.last))
    end = days.end
    chosen = options.model_dump(include=set(DetectionSettings.model_fields))
    tuned = replace(workspace, settings=workspace.settings.model_copy(update=chosen))
    incidents = _rehearse(tuned, period, end)

    start = workspace.history.calendar().start_of(period.first)
    shown = [incident for incident in incidents if _last_detection(incident) > start]
    notes = [
        f"Already open on {period.first}: {incident.summary}"
        for incident in incidents
        if _last_detection(incident) <= start < (incident.resolved_at or end)
    ]
    if period != asked:
        notes.append(f"Replayed {period}, since the counts go no further.")
    learning = [day for day in period.days() if len(days_to_learn_from(days, day)) < DAYS_TO_LEARN]
    if learning:
        notes.append(
            f"Still learning on {len(learning)} of the days, up to {learning[-1]}: "
            f"a day is judged once {DAYS_TO_LEARN} days of counts lie before it."
        )
    return replace(report_incidents(shown), notes=notes)


def _rehearse(workspace: Workspace, period: Period, end: datetime) -> list[Incident]:
    """Run the service's own jobs on a scratch database, moving their clock a day at a time."""
    calendar, graces = workspace.history.calendar(), workspace.graces()
    grace = max(LEAST_GRACE, *(graces.of((mode,)) for mode in ["", *graces.by_mode]))
    days = Period(period.first - _WARM_UP, period.last).days()
    clock = ManualClock(calendar.start_of(days[0]))
    with open_database(None) as scratch:
        jobs = incident_jobs(workspace.rehearsal(scratch, clock))
        for done, day in enumerate([days[0] - timedelta(days=1), *days]):
            clock.time = min(calendar.end_of(day), end) + grace
            for job in jobs:
                job.run()
            workspace.progress("Replaying", done, len(days))
        # The counts may stop before their last day does, and the watches judge only whole days.
        clock.time = calendar.end_of(period.last) + grace
        for job in jobs:
            if not isinstance(job, DetectionJob):
                job.run()
        with scratch.read() as reader:
            return read_incidents(reader)


def _last_detection(incident: Incident) -> datetime:
    """The end of the last interval that opened the incident or added a stop to it."""
    opened = incident.opened_at - LEAST_GRACE
    return max((stop.detected_at for stop in incident.stops), default=opened)
