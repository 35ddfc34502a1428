"""The consumer, on kafka-python."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from typing import Any

import polars as pl
from kafka import KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import (
    KafkaError,
    KafkaTimeoutError,
    NoError,
    RequestTimedOutError,
    UnknownTopicOrPartitionError,
    for_code,
)
from kafka.net.compat import KafkaNetClient
from kafka.net.sasl.oauth import AbstractTokenProvider

from tapshift.settings.kafka import KafkaSettings
from tapshift.stream.kafka.consumer import (
    CLIENT_ID,
    FETCH_WAIT_MILLISECONDS,
    MESSAGE_COLUMNS,
    TIMEOUT_SECONDS,
    BrokerError,
    Extent,
    Partition,
    tls_context,
    with_schema_id,
)
from tapshift.stream.kafka.oauth import Tokens

_TIMEOUTS = (KafkaTimeoutError, RequestTimedOutError)
_RECORDS_A_POLL = 2000
_CLOSE_MILLISECONDS = 2000


class _LastFailure(logging.Filter):
    """A refused password or certificate is raised as a mere timeout. Only the log says why."""

    cause: str | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        details = record.args if isinstance(record.args, tuple) else ()
        for detail in details:
            if isinstance(detail, KafkaError) and not isinstance(detail, _TIMEOUTS):
                self.cause = str(detail)
        return False


_last_failure = _LastFailure()
_connection_log = logging.getLogger("kafka.net.manager")
_connection_log.setLevel(logging.WARNING)
_connection_log.addFilter(_last_failure)


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def token(self) -> str:
        return self._tokens.current().value

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions


class PythonConsumer:
    def __init__(self, settings: KafkaSettings) -> None:
        self._reads_headers = settings.schema_registry is not None
        with _broker_errors(), ExitStack() as opened:

            def network(**options: Any) -> KafkaNetClient:
                # A client that fails to connect would leave its thread and sockets open for good.
                client = KafkaNetClient(**options)
                opened.callback(client.close)
                return client

            shared = _connection_options(settings) | {"kafka_client": network}
            self._admin = KafkaAdminClient(**shared)
            self._consumer = KafkaConsumer(
                **shared,
                group_id=settings.kafka_group,
                enable_auto_commit=False,
                auto_offset_reset="none",
                allow_auto_create_topics=False,
                isolation_level="read_committed",
                fetch_max_wait_ms=FETCH_WAIT_MILLISECONDS,
                max_poll_records=_RECORDS_A_POLL,
                metrics_enabled=False,
            )
            opened.callback(self._consumer.close, timeout_ms=_CLOSE_MILLISECONDS)
            self._opened = opened.pop_all()

    def survey(self, topics: Sequence[str]) -> dict[Partition, Extent]:
        with _broker_errors():
            topic_ids = dict(self._topic_ids(topics))
            first, end = (
                self._admin.list_partition_offsets(dict.fromkeys(topic_ids, edge))
                for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {
            Partition(*p): Extent.of(Partition(*p), topic_id, first[p].offset, end[p].offset)
            for p, topic_id in topic_ids.items()
        }

    def offsets_at(self, timestamps: Mapping[Partition, int]) -> dict[Partition, int]:
        with _broker_errors():
            found = self._consumer.offsets_for_times(
                {TopicPartition(*partition): time for partition, time in timestamps.items()}
            )
        return {Partition(*partition): at.offset for partition, at in found.items() if at}

    def is_compacted(self, topic: str) -> bool:
        with suppress(KafkaError, KeyError):
            found = self._admin.describe_configs([ConfigResource("topic", topic)], False, "all")
            return "compact" in found["topic"][topic]["cleanup.policy"]["value"]
        return False

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        with _broker_errors():
            self._consumer.assign([TopicPartition(*partition) for partition in offsets])
            for partition, offset in offsets.items():
                self._consumer.seek(TopicPartition(*partition), offset)

    def poll(self, seconds: float) -> pl.DataFrame:
        with _broker_errors():
            fetched = self._consumer.poll(seconds * 1000)
        records = [record for run in fetched.values() for record in run]
        fields = ("topic", "partition", "offset", "leader_epoch", "timestamp", "value")
        columns = [list(map(attrgetter(field), records)) for field in fields]
        if self._reads_headers and any(headers := list(map(attrgetter("headers"), records))):
            columns[-1] = list(map(with_schema_id, columns[-1], headers))
        return pl.DataFrame(columns, MESSAGE_COLUMNS, orient="col")

    def positions(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        with _broker_errors():
            found = {p: self._consumer.position(TopicPartition(*p), 0) for p in partitions}
        return {partition: offset for partition, offset in found.items() if offset is not None}

    def publish(self, offsets: Mapping[Partition, int]) -> None:
        with suppress(KafkaError):
            self._consumer.commit_async(
                {TopicPartition(*p): OffsetAndMetadata(n, "", -1) for p, n in offsets.items()}
            )

    def close(self) -> None:
        with suppress(KafkaError, OSError):
            self._opened.close()

    def _topic_ids(self, topics: Sequence[str]) -> Iterator[tuple[TopicPartition, str | None]]:
        for topic in self._admin.describe_topics(sorted(set(topics))):
            error = for_code(topic["error_code"])
            if error not in (NoError, UnknownTopicOrPartitionError):
                raise error(topic["name"])
            topic_id = str(topic["topic_id"]) if topic.get("topic_id") else None
            for partition in topic["partitions"]:
                key = TopicPartition(topic["name"], partition["partition_index"])
                if partition["leader_id"] < 0:
                    raise BrokerError(f"{Partition(*key)} has no leader")
                yield key, topic_id


def _connection_options(settings: KafkaSettings) -> dict[str, Any]:
    options = {
        "bootstrap_servers": list(settings.kafka),
        "client_id": CLIENT_ID,
        "bootstrap_timeout_ms": TIMEOUT_SECONDS * 1000,
        "request_timeout_ms": TIMEOUT_SECONDS * 1000,
        "security_protocol": settings.kafka_protocol,
        "ssl_context": tls_context(settings),
    }
    if not (settings.kafka_password and settings.kafka_protocol.startswith("SASL")):
        return options
    if settings.kafka_oauth_url:
        options["sasl_mechanism"] = "OAUTHBEARER"
        options["sasl_oauth_token_provider"] = _TokenProvider(Tokens(settings))
    else:
        options["sasl_mechanism"] = settings.kafka_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password.get_secret_value()
    return options


@contextmanager
def _broker_errors() -> Iterator[None]:
    _last_failure.cause = None
    try:
        yield
    except (KafkaError, OSError) as error:
        cause = _last_failure.cause or str(error)
        if cause.endswith("socket disconnected"):  # The broker's own words are lost with it.
            cause += " (brokers also hang up when authentication fails, or they expect TLS)"
        raise BrokerError(cause) from error
