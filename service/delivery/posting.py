"""One HTTP POST, whose address stays out of logs and errors."""

import logging
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from http import HTTPStatus
from ssl import SSLContext, SSLError

import httpx
from pydantic import SecretStr

from tapshift.service.delivery.message import TIMEOUT_SECONDS, DeliveryError

_OBJECTIONS = {
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    HTTPStatus.GONE,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
}
_LONGEST_RETRY_AFTER_SECONDS = 3600

# Below this level they log each address, and an address is often the only credential.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


def post_json(url: SecretStr, body: bytes, headers: Mapping[str, str] | None = None) -> None:
    """Any status but 2xx is a failure, and a redirect is not followed."""
    try:
        # Streamed, so that a reply's body, which may be endless, is never read.
        with httpx.stream(
            "POST",
            url.get_secret_value(),
            content=body,
            headers={
                "content-type": "application/json",
                "user-agent": "Tapshift",
                **(headers or {}),
            },
            timeout=TIMEOUT_SECONDS,
            verify=_trusted_certificates(),
        ) as reply:
            if not reply.is_success:
                raise _failure(reply)
    except httpx.TimeoutException:
        raise DeliveryError(f"no answer within {TIMEOUT_SECONDS} seconds") from None
    except httpx.ConnectError as error:
        raise DeliveryError("TLS failed" if _is_tls(error) else "cannot connect") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise DeliveryError(f"the request failed ({type(error).__name__})") from None


@cache
def _trusted_certificates() -> SSLContext:
    return httpx.create_ssl_context()  # Reading them costs far more than a request.


def _is_tls(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, SSLError) or _is_tls(error.__cause__ or error.__context__)
    )


def _failure(reply: httpx.Response) -> DeliveryError:
    asked = reply.headers.get("retry-after", "")
    seconds = min(float(asked), _LONGEST_RETRY_AFTER_SECONDS) if asked.isdecimal() else 0
    return DeliveryError(
        f"HTTP {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".strip(),
        refused=reply.status_code in _OBJECTIONS,
        retry_after=timedelta(seconds=seconds),
    )
