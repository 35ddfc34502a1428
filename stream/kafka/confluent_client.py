"""The consumer, on confluent-kafka (the `fast` extra)."""

import logging
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter
from typing import Any

import polars as pl
from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec  # type: ignore[attr-defined]

from tapshift.settings.kafka import KafkaSettings
from tapshift.stream.kafka.consumer import (
    CLIENT_ID,
    FETCH_WAIT_MILLISECONDS,
    MESSAGE_COLUMNS,
    TIMEOUT_SECONDS,
    BrokerError,
    Extent,
    Partition,
    with_schema_id,
)
from tapshift.stream.kafka.oauth import Tokens

_RECORDS_A_POLL = 5000


class ConfluentConsumer:
    def __init__(self, settings: KafkaSettings) -> None:
        self._cause: str | None = None
        self._reads_headers = settings.schema_registry is not None
        shared = _connection_options(settings)
        watched: dict[str, Any] = {"error_cb": self._note_cause}
        with self._broker_errors():
            self._admin = AdminClient(shared | watched)
            self._consumer = Consumer(
                shared
                | {
                    "group.id": settings.kafka_group,
                    "enable.auto.commit": False,
                    "enable.auto.offset.store": False,
                    "auto.offset.reset": "error",
                    "isolation.level": "read_committed",
                    # How long `close` waits for commits that no broker is there to take.
                    "session.timeout.ms": TIMEOUT_SECONDS * 1000,
                    "check.crcs": True,
                    "fetch.wait.max.ms": FETCH_WAIT_MILLISECONDS,
                    "fetch.queue.backoff.ms": 20,  # The default idles a second in a backlog.
                }
            )

    def survey(self, topics: Sequence[str]) -> dict[Partition, Extent]:
        with self._broker_errors():
            self._admin.poll(0)  # It asks for a new OAuth token only when polled.
            topic_ids = dict(self._topic_ids(topics))
            if not topic_ids:
                return {}
            first = self._edges(topic_ids, OffsetSpec.earliest())  # type: ignore[no-untyped-call]
            end = self._edges(topic_ids, OffsetSpec.latest())  # type: ignore[no-untyped-call]
        return {p: Extent.of(p, topic_id, first[p], end[p]) for p, topic_id in topic_ids.items()}

    def offsets_at(self, timestamps: Mapping[Partition, int]) -> dict[Partition, int]:
        with self._broker_errors():
            found = self._consumer.offsets_for_times(_listed(timestamps), TIMEOUT_SECONDS)
            for error in filter(None, (answer.error for answer in found)):
                raise KafkaException(error)
        return {Partition(p.topic, p.partition): p.offset for p in found if p.offset >= 0}

    def is_compacted(self, topic: str) -> bool:
        resource = ConfigResource(ConfigResource.Type.TOPIC, topic)
        answer = self._admin.describe_configs([resource], request_timeout=TIMEOUT_SECONDS)[resource]
        policy = None if answer.exception() else answer.result().get("cleanup.policy")
        return policy is not None and "compact" in policy.value

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        with self._broker_errors():
            self._consumer.assign(_listed(offsets))

    def poll(self, seconds: float) -> pl.DataFrame:
        with self._broker_errors():
            messages = self._consumer.consume(_RECORDS_A_POLL, seconds)
            for error in filter(None, map(Message.error, messages)):
                raise KafkaException(error)
        payloads = list(map(Message.value, messages))
        if self._reads_headers and any(headers := list(map(Message.headers, messages))):
            payloads = list(map(with_schema_id, payloads, headers))  # type: ignore[arg-type]
        columns = [
            list(map(Message.topic, messages)),
            list(map(Message.partition, messages)),
            list(map(Message.offset, messages)),
            list(map(Message.leader_epoch, messages)),
            list(map(itemgetter(1), map(Message.timestamp, messages))),
            payloads,
        ]
        return pl.DataFrame(columns, MESSAGE_COLUMNS, orient="col")

    def positions(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        with self._broker_errors():
            found = self._consumer.position([TopicPartition(*p) for p in partitions])
        return {Partition(p.topic, p.partition): p.offset for p in found if p.offset >= 0}

    def publish(self, offsets: Mapping[Partition, int]) -> None:
        with suppress(KafkaException):
            self._consumer.commit(offsets=_listed(offsets), asynchronous=True)

    def close(self) -> None:
        with suppress(KafkaException):
            self._consumer.close()
        del self._admin  # It has no `close`, and its callback would keep it alive.

    def _topic_ids(self, topics: Sequence[str]) -> Iterator[tuple[Partition, str | None]]:
        answers = self._admin.describe_topics(
            TopicCollection(sorted(set(topics))), request_timeout=TIMEOUT_SECONDS
        )
        for name, answer in answers.items():
            error = answer.exception()
            if error and error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                continue
            topic = answer.result()
            for partition in topic.partitions:
                yield Partition(name, partition.id), _spelt(topic.topic_id)

    def _edges(self, partitions: Collection[Partition], edge: OffsetSpec) -> dict[Partition, int]:
        answers = self._admin.list_offsets(
            {TopicPartition(*partition): edge for partition in partitions},
            isolation_level=IsolationLevel.READ_UNCOMMITTED,
            request_timeout=TIMEOUT_SECONDS,
        )
        return {Partition(p.topic, p.partition): a.result().offset for p, a in answers.items()}

    def _note_cause(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._cause = error.str().partition(" (after ")[0]  # The rest differs each time.

    @contextmanager
    def _broker_errors(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            # A refused password or certificate only times the request out; the callback says why.
            self._cause = None
            if hasattr(self, "_admin"):
                self._admin.poll(0)
            raise BrokerError(self._cause or error.args[0].str()) from error


def _listed(offsets: Mapping[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]


def _spelt(topic_id: Any) -> str | None:
    """As kafka-python spells it, so that a change of client is not taken for a new topic."""
    halves = (topic_id.get_most_significant_bits(), topic_id.get_least_significant_bits())
    raw = b"".join(half.to_bytes(8, signed=True) for half in halves)
    return str(uuid.UUID(bytes=raw)) if any(raw) else None


def _connection_options(settings: KafkaSettings) -> dict[str, Any]:
    key_password = settings.kafka_key_password
    options = {
        "ssl.ca.location": settings.kafka_ca_file,
        "ssl.certificate.location": settings.kafka_cert_file,
        "ssl.key.location": settings.kafka_key_file or settings.kafka_cert_file,
        "ssl.key.password": key_password and key_password.get_secret_value(),
    }
    return {
        **{name: str(value) for name, value in options.items() if value},
        **_login(settings),
        "bootstrap.servers": ",".join(settings.kafka),
        "client.id": CLIENT_ID,
        "security.protocol": settings.kafka_protocol,
        "enable.metrics.push": False,
        "logger": logging.getLogger("kafka"),
    }


def _login(settings: KafkaSettings) -> dict[str, Any]:
    if not (settings.kafka_password and settings.kafka_protocol.startswith("SASL")):
        return {}
    if not settings.kafka_oauth_url:
        return {
            "sasl.mechanism": settings.kafka_mechanism,
            "sasl.username": settings.kafka_username,
            "sasl.password": settings.kafka_password.get_secret_value(),
        }
    tokens = Tokens(settings)

    def give_token(_configuration: object) -> tuple[str, float, str, dict[str, str]]:
        token = tokens.current()
        return token.value, token.expires_at, CLIENT_ID, tokens.extensions

    return {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": give_token}
