"""Every setting. Flags win over `TAPSHIFT_*` variables, which win over the TOML file."""

import tomllib
from pathlib import Path
from typing import Any, cast

from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from tapshift.errors import InputError
from tapshift.settings.backups import BackupSettings
from tapshift.settings.causes import CauseSettings
from tapshift.settings.delivery import DeliverySettings
from tapshift.settings.detection import DetectionSettings
from tapshift.settings.forecasts import ForecastSettings
from tapshift.settings.intake import IntakeSettings
from tapshift.settings.kafka import KafkaSettings
from tapshift.settings.mapping import MappingSettings
from tapshift.settings.metrics import MetricSettings
from tapshift.settings.network import NetworkSettings
from tapshift.settings.publishing import PublishingSettings
from tapshift.settings.section import validated
from tapshift.settings.server import ServerSettings, WorkerSettings
from tapshift.settings.watches import WatchSettings


class Settings(
    MetricSettings,
    PublishingSettings,
    BackupSettings,
    DeliverySettings,
    DetectionSettings,
    CauseSettings,
    ForecastSettings,
    WatchSettings,
    KafkaSettings,
    IntakeSettings,
    MappingSettings,
    WorkerSettings,
    ServerSettings,
    NetworkSettings,
):
    db: Path | None = None
    """The database file."""


def given_settings(file: Path | None = None) -> dict[str, Any]:
    """What the file and the environment say, as they say it."""
    fields = cast(type[BaseSettings], Settings)  # The source needs only the fields.
    variables = EnvSettingsSource(fields, env_prefix="TAPSHIFT_", env_ignore_empty=True)
    try:
        in_file = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
        return in_file | _without_service_link(variables())
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"cannot read the settings in {file}: {error}") from None
    except SettingsError as error:
        raise InputError(f"a TAPSHIFT_ variable is not valid JSON: {error}") from None


def _without_service_link(variables: dict[str, Any]) -> dict[str, Any]:
    """Beside a service called tapshift, Kubernetes and Docker set TAPSHIFT_PORT to its address."""
    if variables.get("port", "").startswith("tcp://"):
        del variables["port"]
    return variables


def read_settings(file: Path | None = None, /, **flags: Any) -> Settings:
    return validated(Settings, given_settings(file) | flags)
