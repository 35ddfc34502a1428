"""How the service listens, and where its heavy work runs."""

from pydantic import Field, SecretStr

from tapshift.settings.section import CommaList, Section


class ServerSettings(Section):
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token."""

    port: int = Field(8470, ge=0, le=65535)
    """The port to listen on; 0 picks a free one."""

    token: SecretStr | None = Field(None, min_length=8)
    """The bearer token that requests must carry."""

    host_names: CommaList = ()
    """Names besides localhost that a service without a token answers to, such as a proxy's."""


class WorkerSettings(Section):
    workers: int | None = Field(None, ge=1)
    """Processes for analytics: by default one a core (two to four), and a spare in `serve`."""

    dask: str | None = None
    """A Dask scheduler's address; analytics then run on its cluster."""
