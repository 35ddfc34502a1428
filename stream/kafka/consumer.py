"""The little that Tapshift asks of a Kafka client.

Partitions are assigned by hand, and no consumer group is ever joined. A database needs every
partition, so a group could only take some away, to another service's database or to nowhere.
"""

import re
import ssl
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

import polars as pl

from tapshift.errors import InputError, TapshiftError
from tapshift.settings.kafka import KafkaSettings

CLIENT_ID = "tapshift"
TIMEOUT_SECONDS = 10
FETCH_WAIT_MILLISECONDS = 250
MESSAGE_COLUMNS = pl.Schema(
    {
        "topic": pl.String(),
        "partition": pl.Int32(),
        "offset": pl.Int64(),
        "epoch": pl.Int32(),  # Of the leader that wrote it. Null or negative if unknown.
        "timestamp": pl.Int64(),  # Milliseconds since 1970, or negative if there is none.
        "payload": pl.Binary(),
    }
)
_ADDRESS = re.compile(r"([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?")
_TOPIC_NAME = re.compile(r"[\w.-]{1,249}", re.ASCII)
_BATCH_MESSAGES, _BATCH_BYTES = 100_000, 64 * 2**20
_POLL_SECONDS, _BATCH_SECONDS, _BACKLOG_SECONDS = 0.25, 0.5, 4


class BrokerError(TapshiftError):
    """Kafka cannot be reached, or refuses a request."""


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"


@dataclass(frozen=True)
class Extent:
    """A partition's log holds the offsets [first, end), those of open transactions too."""

    topic_id: str | None
    first: int
    end: int

    @classmethod
    def of(cls, partition: Partition, topic_id: str | None, first: int, end: int) -> "Extent":
        """Refuse what a client reports in place of offsets that it could not get."""
        if not 0 <= first <= end:
            raise BrokerError(f"{partition} has no leader")
        return cls(topic_id, first, end)


class Consumer(Protocol):
    """Reads committed messages only. Every method but `close` may raise `BrokerError`."""

    def survey(self, topics: Sequence[str]) -> dict[Partition, Extent]:
        """Ask the brokers about every partition of those topics that exist."""

    def offsets_at(self, timestamps: Mapping[Partition, int]) -> dict[Partition, int]:
        """The first offset with that timestamp or a later one, where there is any."""

    def is_compacted(self, topic: str) -> bool:
        """False also if the account may not ask."""

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        """Read just these partitions, from these offsets."""

    def poll(self, seconds: float) -> pl.DataFrame:
        """Some messages, with `MESSAGE_COLUMNS`. An offset outside the log is an error."""

    def positions(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The offsets to read next, past any transaction markers. Unknown ones are left out."""

    def publish(self, offsets: Mapping[Partition, int]) -> None:
        """Commit offsets to the broker, without waiting or minding whether it takes them."""

    def close(self) -> None: ...


def with_schema_id(
    payload: bytes | None, headers: Iterable[tuple[str, Any]] | None
) -> bytes | None:
    """Confluent's serializers may put what names the schema in a header, not before the value."""
    for name, value in headers or ():
        if name == "__value_schema_id" and value and payload is not None:
            return bytes(value) + payload
    return payload


def source_name(topic: str) -> str:
    """What the topic is called in sums and rejects."""
    return f"kafka:{topic}"


def gather(consumer: Consumer, backlog: int = 0) -> pl.DataFrame:
    """A batch: prompt when traffic is light, and large, which is cheapest, in a known backlog."""
    started = time.monotonic()
    chunks, count, size = [], 0, 0.0
    while count < _BATCH_MESSAGES and size < _BATCH_BYTES:
        chunks.append(chunk := consumer.poll(_POLL_SECONDS))
        count += chunk.height
        size += chunk.estimated_size()
        more_waiting = chunk.height and count < backlog
        if time.monotonic() - started >= (_BACKLOG_SECONDS if more_waiting else _BATCH_SECONDS):
            break
    return pl.concat(chunks, rechunk=True)


def connect(settings: KafkaSettings) -> Consumer:
    if client_name(settings) == "confluent-kafka":
        from tapshift.stream.kafka.confluent_client import ConfluentConsumer

        return ConfluentConsumer(settings)
    from tapshift.stream.kafka.python_client import PythonConsumer

    return PythonConsumer(settings)


def client_name(settings: KafkaSettings) -> str:
    has_confluent = find_spec("confluent_kafka") is not None
    if settings.kafka_client == "confluent-kafka" and not has_confluent:
        raise InputError("confluent-kafka is not installed: install `tapshift[fast]`")
    if settings.kafka_client == "auto":
        return "confluent-kafka" if has_confluent else "kafka-python"
    return settings.kafka_client


def check_settings(settings: KafkaSettings) -> None:
    """Refuse at once what no number of retries would mend."""
    if not (settings.kafka and settings.topic):
        raise InputError("reading Kafka needs both `--kafka HOST:PORT` and `--topic NAME`")
    if not all(_ADDRESS.fullmatch(address) for address in settings.kafka):
        raise InputError("write each broker of `--kafka` as HOST:PORT")
    if not all(_TOPIC_NAME.fullmatch(topic) for topic in settings.topic):
        raise InputError("a topic's name has only letters, digits, `.`, `_` and `-`")
    has_login = settings.kafka_username and settings.kafka_password
    if settings.kafka_protocol.startswith("SASL") and not has_login:
        raise InputError("SASL needs both `kafka_username` and `kafka_password`")
    client_name(settings)
    tls_context(settings)


def tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    if not settings.kafka_protocol.endswith("SSL"):
        return None
    password = settings.kafka_key_password.get_secret_value() if settings.kafka_key_password else ""
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password)
    except OSError as error:
        raise InputError(
            f"cannot use `kafka_ca_file`, `kafka_cert_file` or `kafka_key_file`: {error}"
        ) from None
    return context
