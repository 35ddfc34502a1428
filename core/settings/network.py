"""Where the network is. The database remembers these."""

from pydantic import Field

from tapshift.settings.section import Section


class NetworkSettings(Section):
    timezone: str | None = None
    """The network's IANA time zone, such as Europe/Lisbon."""

    country: str | None = None
    """The ISO code whose public holidays apply, such as PT, or ES-CL with a region."""

    day_starts_at: int | None = Field(None, ge=0, le=12)
    """The local hour at which a service day begins: 3 in a new database."""
