"""Access tokens for SASL OAUTHBEARER, by OAuth 2's client credentials grant (RFC 6749, 4.4)."""

import threading
import time
from dataclasses import dataclass, field
from urllib.parse import quote_plus

import httpx
import msgspec

from tapshift.settings.kafka import KafkaSettings
from tapshift.stream.kafka.consumer import BrokerError
from tapshift.stream.outside import cause_of, http_client

_ASSUMED_SECONDS = 300  # For an endpoint that does not say how long its tokens last.
# Before either client asks again, which they do from 80% on, and late enough to share one token.
_RENEW_AFTER = 0.5


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = _ASSUMED_SECONDS


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    issued_at: float
    expires_at: float

    @property
    def is_fresh(self) -> bool:
        return time.time() - self.issued_at < _RENEW_AFTER * (self.expires_at - self.issued_at)


class Tokens:
    """Gets the first at once, so that wrong credentials are named and not met as a timeout."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.extensions = dict(each.split("=", 1) for each in settings.kafka_oauth_extensions)
        self._settings = settings
        self._http = http_client(settings)
        self._lock = threading.Lock()
        self._token = self._fetch()

    def current(self) -> Token:
        with self._lock:
            if not self._token.is_fresh:
                self._token = self._fetch()
            return self._token

    def _fetch(self) -> Token:
        settings, now = self._settings, time.time()
        url, secret = settings.kafka_oauth_url, settings.kafka_password
        assert url and secret and settings.kafka_username
        scope = {"scope": settings.kafka_oauth_scope} if settings.kafka_oauth_scope else {}
        try:
            reply = self._http.post(
                url.get_secret_value(),
                data={"grant_type": "client_credentials", **scope},
                auth=(quote_plus(settings.kafka_username), quote_plus(secret.get_secret_value())),
            )
            content = reply.raise_for_status().content
            grant = msgspec.json.decode(content, type=_Grant, strict=False)
        except httpx.HTTPError as error:
            raise BrokerError(f"cannot get an OAuth token: {cause_of(error)}") from None
        except msgspec.DecodeError:
            raise BrokerError("cannot get an OAuth token: the answer holds none") from None
        return Token(grant.access_token, now, now + grant.expires_in)
