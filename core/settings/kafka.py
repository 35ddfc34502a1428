"""Which topics to read, and how to reach them."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from tapshift.settings.section import CommaList, Section

Security = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]


class KafkaSettings(Section):
    kafka: CommaList = ()
    """Kafka brokers to start from, as HOST:PORT."""

    topic: CommaList = ()
    """Topics of JSON validations. Every partition of each is read."""

    kafka_group: str = Field("tapshift", min_length=1)
    """The consumer group under which lag tools see this service's offsets."""

    kafka_start: Literal["earliest", "latest"] = "earliest"
    """Where to begin in a topic that this database has never read."""

    kafka_client: Literal["auto", "kafka-python", "confluent-kafka"] = "auto"
    """The client library: by default confluent-kafka if the `fast` extra is installed."""

    kafka_security: Security | None = None
    """By default SASL_SSL with a user name, SSL with a certificate file, or else PLAINTEXT."""

    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """The SASL mechanism."""

    kafka_username: str | None = None
    """The SASL user name."""

    kafka_password: SecretStr | None = None
    """The SASL password."""

    kafka_ca_file: Path | None = None
    """PEM certificates to trust in place of the system's."""

    kafka_cert_file: Path | None = None
    """This service's PEM certificate, for brokers that ask for one."""

    kafka_key_file: Path | None = None
    """The PEM private key of that certificate."""

    kafka_key_password: SecretStr | None = None
    """The password of that key."""

    @property
    def kafka_protocol(self) -> Security:
        """Unless told otherwise, a password travels only under TLS."""
        if self.kafka_security:
            return self.kafka_security
        if self.kafka_username:
            return "SASL_SSL"
        return "SSL" if self.kafka_ca_file or self.kafka_cert_file else "PLAINTEXT"
