"""Where the agency tells its riders of disruptions."""

import re

from pydantic import Field, SecretStr, field_validator

from tapshift.settings.delivery import WebAddress
from tapshift.settings.section import Section

_HEADER = re.compile(r"[\w-]+:[ -~]+", re.ASCII)


class CauseSettings(Section):
    service_alerts: WebAddress | None = None
    """The address of the agency's GTFS-Realtime service alerts, to show as incidents' causes."""

    service_alerts_header: SecretStr | None = None
    """A header that the feed asks for, such as `x-api-key: KEY`."""

    service_alerts_seconds: float = Field(30, ge=1, le=300)
    """How often to read that feed."""

    @field_validator("service_alerts_header")
    @classmethod
    def _require_header(cls, header: SecretStr | None) -> SecretStr | None:
        if header and not _HEADER.fullmatch(header.get_secret_value()):
            raise ValueError("give a name, a colon and a value")
        return header
