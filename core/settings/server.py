"""How the service listens, and where its heavy work runs."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator
from pydantic_settings import NoDecode

from tapshift.settings.section import CommaList, Section

Role = Literal["full", "read", "ingest"]


def _split_tokens(value: object) -> object:
    """A blank is refused, not dropped: it would leave the service open."""
    items = value if isinstance(value, list | tuple) else [value]
    texts = (
        item.get_secret_value() if isinstance(item, SecretStr) else str(item) for item in items
    )
    return [] if value is None else [part.strip() for text in texts for part in text.split(",")]


def _require_length(token: SecretStr) -> SecretStr:
    if len(token) < 8:
        raise ValueError("a token has at least 8 characters, and a comma separates two tokens")
    return token


Token = Annotated[SecretStr, AfterValidator(_require_length)]
Tokens = Annotated[tuple[Token, ...], NoDecode, BeforeValidator(_split_tokens)]


class ServerSettings(Section):
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token."""

    port: int = Field(8470, ge=0, le=65535)
    """The port to listen on; 0 picks a free one."""

    token: Tokens = ()
    """The bearer token that may do everything. For rotation, give two as OLD,NEW."""

    read_token: Tokens = ()
    """A token that may only read, as for Prometheus or a wall display; or two, as OLD,NEW."""

    ingest_token: Tokens = ()
    """A token that may only post taps, as for validators; or two, as OLD,NEW."""

    host_names: CommaList = ()
    """Names besides localhost that a service without a token answers to, such as a proxy's."""

    @model_validator(mode="after")
    def _require_distinct_tokens(self) -> Self:
        if len({token for token, _ in self.tokens()}) < len(set(self.tokens())):
            raise ValueError("token, read_token and ingest_token must differ from each other")
        return self

    def tokens(self) -> list[tuple[SecretStr, Role]]:
        """With none, whoever can reach the service may do everything."""
        return [
            *((token, "full") for token in self.token),
            *((token, "read") for token in self.read_token),
            *((token, "ingest") for token in self.ingest_token),
        ]


class WorkerSettings(Section):
    workers: int | None = Field(None, ge=1)
    """Processes for analytics: by default one a core (two to four), and a spare in `serve`."""

    dask: str | None = None
    """A Dask scheduler's address; analytics then run on its cluster."""
