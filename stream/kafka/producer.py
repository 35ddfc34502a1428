"""Sending messages, for the simulator and for trials."""

from collections.abc import Iterable
from contextlib import closing

from kafka import KafkaProducer
from kafka.errors import KafkaError

from tapshift.stream.kafka.consumer import CLIENT_ID, TIMEOUT_SECONDS, BrokerError

_BATCH_BYTES = 2**18
_MESSAGES_IN_FLIGHT = 20_000


def produce(bootstrap: str, topic: str, payloads: Iterable[bytes]) -> None:
    """Return once the brokers have acknowledged every payload."""
    failures: list[KafkaError] = []
    try:
        producer = KafkaProducer(
            bootstrap_servers=bootstrap.split(","),
            client_id=CLIENT_ID,
            bootstrap_timeout_ms=TIMEOUT_SECONDS * 1000,
            max_block_ms=TIMEOUT_SECONDS * 1000,
            compression_type="lz4",
            batch_size=_BATCH_BYTES,
            linger_ms=50,
        )
        with closing(producer):
            for number, payload in enumerate(payloads, 1):
                producer.send(topic, payload).add_errback(failures.append)
                if number % _MESSAGES_IN_FLIGHT == 0:
                    producer.flush()  # The producer's own buffer has no bound.
            producer.flush()
    except KafkaError as error:
        failures.append(error)
    if failures:
        raise BrokerError(f"cannot send to the topic {topic} at {bootstrap}: {failures[0]}")
