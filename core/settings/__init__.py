"""Every setting. Flags win over `TAPSHIFT_*` variables, which win over the TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from tapshift.errors import InputError
from tapshift.settings.delivery import DeliverySettings
from tapshift.settings.detection import DetectionSettings
from tapshift.settings.forecasts import ForecastSettings
from tapshift.settings.intake import IntakeSettings
from tapshift.settings.kafka import KafkaSettings
from tapshift.settings.mapping import MappingSettings
from tapshift.settings.metrics import MetricSettings
from tapshift.settings.network import NetworkSettings
from tapshift.settings.section import explain
from tapshift.settings.server import ServerSettings, WorkerSettings
from tapshift.settings.watches import WatchSettings


class Settings(
    MetricSettings,
    DeliverySettings,
    DetectionSettings,
    ForecastSettings,
    WatchSettings,
    KafkaSettings,
    IntakeSettings,
    MappingSettings,
    WorkerSettings,
    ServerSettings,
    NetworkSettings,
    BaseSettings,
):
    model_config = SettingsConfigDict(env_prefix="TAPSHIFT_", env_ignore_empty=True)

    db: Path | None = None
    """The database file."""


def read_settings(file: Path | None = None, /, **flags: Any) -> Settings:
    try:
        from_file = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
        return Settings(**{**from_file, **EnvSettingsSource(Settings)(), **flags})
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"cannot read the settings in {file}: {error}") from None
    except SettingsError as error:
        raise InputError(f"a TAPSHIFT_ variable is not valid JSON: {error}") from None
    except ValidationError as error:
        raise explain(error) from None
