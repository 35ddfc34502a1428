"""The incidents that past days would have raised."""

from dataclasses import replace
from datetime import date, datetime

from pydantic import Field

from tapshift.batch.baseline.expected import DAYS_TO_LEARN
from tapshift.errors import NotEnoughDataError
from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.incidents.rehearsal import rehearse
from tapshift.service.operations.alerts import report_incidents
from tapshift.service.report import Report
from tapshift.service.workspace import Workspace
from tapshift.settings.detection import DetectionSettings
from tapshift.store.incidents import read_incidents
from tapshift.store.opening import open_database
from tapshift.stream.detection.baselines import days_to_learn_from
from tapshift.stream.detection.graces import LEAST_GRACE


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
    if not days.frame["entries"].sum():
        raise NotEnoughDataError(
            "the database has only exits, which are judged beside entries: load those too"
        )
    period = Period(max(asked.first, days.first), min(asked.last, days.last))
    end = days.end
    chosen = options.model_dump(include=set(DetectionSettings.model_fields))
    tuned = replace(workspace, settings=workspace.settings.model_copy(update=chosen))
    with open_database(None) as scratch:
        total = len(period.days())
        for done, _ in enumerate(rehearse(tuned, scratch, period), 1):
            workspace.progress("Replaying", done, total)
        with scratch.read() as reader:
            incidents = read_incidents(reader)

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


def _last_detection(incident: Incident) -> datetime:
    """The end of the last interval that opened the incident or added a stop to it."""
    opened = incident.opened_at - LEAST_GRACE
    return max((stop.detected_at for stop in incident.stops), default=opened)
