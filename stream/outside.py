"""HTTP to outside services: a broker's schema registry and token endpoint, and service alerts."""

import logging

import httpx

from tapshift.errors import InputError
from tapshift.settings.kafka import KafkaSettings

TIMEOUT_SECONDS = 10

for _name in ("httpx", "httpcore"):  # They log addresses, which may hold a password.
    logging.getLogger(_name).setLevel(logging.WARNING)


def http_client(settings: KafkaSettings) -> httpx.Client:
    """Trusts Kafka's authority besides the usual ones, and shows Kafka's certificate if asked."""
    context = httpx.create_ssl_context()
    password = settings.kafka_key_password.get_secret_value() if settings.kafka_key_password else ""
    try:
        if settings.kafka_ca_file:
            context.load_verify_locations(settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password)
    except OSError as error:
        raise InputError(f"cannot use Kafka's certificate files: {error}") from None
    # Requests are hours apart, so no connection is kept and there is nothing to close.
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(verify=context, timeout=TIMEOUT_SECONDS, limits=limits)


def cause_of(error: httpx.HTTPError) -> str:
    """In words that quote neither the address nor the reply."""
    if isinstance(error, httpx.HTTPStatusError):
        status = error.response.status_code
        return f"it answered {status} {httpx.codes.get_reason_phrase(status)}"
    if isinstance(error, httpx.TimeoutException):
        return f"no answer within {TIMEOUT_SECONDS} seconds"
    return str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
