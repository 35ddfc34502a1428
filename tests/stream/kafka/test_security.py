import gc
from contextlib import closing

import psutil
import pytest

from tapshift.errors import InputError
from tapshift.settings.kafka import KafkaSettings
from tapshift.stream.kafka.consumer import BrokerError, check_settings, connect, gather
from tests.support.broker import PASSWORD, USER
from tests.support.needs import eventually, free_port
from tests.support.topics import send, taps

pytestmark = pytest.mark.xdist_group("kafka")


def secured(broker, client, protocol, /, **changes):
    options = {
        "kafka": broker.addresses[protocol],
        "kafka_client": client,
        "kafka_security": protocol,
    }
    if "SASL" in protocol:
        options |= {"kafka_username": USER, "kafka_password": PASSWORD}
    if "SSL" in protocol:
        options |= {"kafka_ca_file": broker.certificate}
    if protocol == "SSL":
        options |= {"kafka_cert_file": broker.certificate, "kafka_key_file": broker.key}
    return KafkaSettings(**options | changes)


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SSL", "PLAIN"),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-512"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
    ],
)
def test_secured_listeners_are_read(broker, topic, client, protocol, mechanism):
    send(broker, topic, taps(1))
    settings = secured(broker, client, protocol, kafka_mechanism=mechanism)
    with closing(connect(settings)) as consumer:
        consumer.assign(dict.fromkeys(consumer.survey([topic]), 0))
        assert eventually(lambda: gather(consumer)["payload"].to_list()) == taps(1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kafka_password": "not the password"}, "(?i)authentication"),
        ({"kafka_ca_file": None}, "(?i)certificate"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(broker, client, change, cause, impatient):
    with (
        pytest.raises(BrokerError, match=cause) as refusal,
        closing(connect(secured(broker, client, "SASL_SSL", **change))) as consumer,
    ):
        consumer.survey(["taps"])
    assert PASSWORD not in str(refusal.value)
    assert "not the password" not in str(refusal.value)


def test_a_failed_connection_leaves_nothing_open(client, impatient):
    settings = KafkaSettings(kafka=f"127.0.0.1:{free_port()}", kafka_client=client)
    gc.collect()
    before = psutil.Process().num_fds()
    with pytest.raises(BrokerError), closing(connect(settings)) as consumer:
        consumer.survey(["taps"])
    gc.collect()
    assert psutil.Process().num_fds() <= before


def test_a_password_travels_under_tls_unless_told_otherwise():
    assert KafkaSettings(kafka_username="u", kafka_password="p").kafka_protocol == "SASL_SSL"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"topic": ()}, "--topic"),
        ({"topic": "two words"}, "topic's name"),
        ({"kafka": "http://127.0.0.1:1/"}, "HOST:PORT"),
        ({"kafka_username": "u"}, "kafka_password"),
        ({"kafka_ca_file": "missing.pem"}, "kafka_ca_file"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(change, cause):
    with pytest.raises(InputError, match=cause):
        check_settings(KafkaSettings(**{"kafka": "127.0.0.1:1", "topic": "taps"} | change))
