"""Which jobs run where."""

import pkgutil

from tapshift.service.jobs import Job
from tapshift.service.workspace import Workspace


def _make(workspace: Workspace, *names: str) -> list[Job]:
    jobs = []
    for name in names:
        try:
            jobs.append(pkgutil.resolve_name(f"tapshift.service.jobs.{name}")(workspace))
        except ModuleNotFoundError:
            continue
    return jobs


def incident_jobs(workspace: Workspace) -> list[Job]:
    """The jobs that incidents depend on, in the order that a replay runs them."""
    return _make(workspace, "detection:DetectionJob", "watches:WatchJob")


def service_jobs(workspace: Workspace) -> list[Job]:
    others = "delivery:DeliveryJob", "clusters:ClusterJob", "forecasts:ForecastJob"
    return incident_jobs(workspace) + _make(workspace, *others, "upkeep:UpkeepJob")
