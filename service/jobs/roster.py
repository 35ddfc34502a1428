"""Which jobs run where."""

from tapshift.service.jobs import Job
from tapshift.service.jobs.detection import DetectionJob
from tapshift.service.jobs.watches import WatchJob
from tapshift.service.workspace import Workspace


def incident_jobs(workspace: Workspace) -> list[Job]:
    """The jobs that incidents depend on, in the order that a replay runs them."""
    return [DetectionJob(workspace), WatchJob(workspace)]


def service_jobs(workspace: Workspace) -> list[Job]:
    # A replay imports this module too, and should not wait for these.
    from tapshift.service.jobs.backups import BackupJob
    from tapshift.service.jobs.clusters import ClusterJob
    from tapshift.service.jobs.delivery import DeliveryJob
    from tapshift.service.jobs.demand import DemandJob
    from tapshift.service.jobs.forecasts import ForecastJob
    from tapshift.service.jobs.hindsight import HindsightJob
    from tapshift.service.jobs.parquet import ParquetJob
    from tapshift.service.jobs.recovery import RecoveryJob
    from tapshift.service.jobs.reports import ReportJob
    from tapshift.service.jobs.upkeep import UpkeepJob

    others = (DeliveryJob, DemandJob, ClusterJob, ForecastJob, UpkeepJob, RecoveryJob, HindsightJob)
    jobs = [*incident_jobs(workspace), *(job(workspace) for job in others)]
    if address := workspace.settings.service_alerts:
        from tapshift.service.jobs.causes import CausesJob

        jobs.append(CausesJob(workspace, address.get_secret_value()))
    if folder := workspace.settings.backup_dir:
        jobs.append(BackupJob(workspace, folder))
    if folder := workspace.settings.parquet_dir:
        jobs.append(ParquetJob(workspace, folder))
    if workspace.settings.report_every:
        jobs.append(ReportJob(workspace))
    return jobs
