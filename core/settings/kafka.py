"""Which topics to read, and how to reach them."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from tapshift.settings.delivery import WebAddress
from tapshift.settings.section import CommaList, Section

Security = Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"]


class KafkaSettings(Section):
    kafka: CommaList = ()
    """Kafka brokers to start from, as HOST:PORT."""

    topic: CommaList = ()
    """Topics of validations. Every partition of each is read."""

    kafka_group: str = Field("tapshift", min_length=1)
    """The consumer group under which lag tools see this service's offsets."""

    kafka_start: Literal["earliest", "latest"] = "earliest"
    """Where to begin in a topic that this database has never read."""

    kafka_client: Literal["auto", "kafka-python", "confluent-kafka"] = "auto"
    """The client library: by default confluent-kafka if the `fast` extra is installed."""

    kafka_security: Security | None = None
    """By default SASL_SSL with a user name, SSL with a certificate file, or else PLAINTEXT."""

    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    """The SASL mechanism. With a token endpoint it is OAUTHBEARER."""

    kafka_username: str | None = None
    """The SASL user name, or OAuth's client id."""

    kafka_password: SecretStr | None = None
    """The SASL password, or OAuth's client secret."""

    kafka_oauth_url: WebAddress | None = None
    """The endpoint that gives OAuth tokens for that client id and secret."""

    kafka_oauth_scope: str | None = None
    """The scope to ask for."""

    kafka_oauth_extensions: CommaList = ()
    """SASL extensions, as NAME=VALUE, such as Confluent Cloud's logicalCluster."""

    kafka_ca_file: Path | None = None
    """PEM certificates to trust in place of the system's."""

    kafka_cert_file: Path | None = None
    """This service's PEM certificate, for brokers that ask for one."""

    kafka_key_file: Path | None = None
    """The PEM private key of that certificate."""

    kafka_key_password: SecretStr | None = None
    """The password of that key."""

    schema_registry: WebAddress | None = None
    """The address of a schema registry with Confluent's API, for Avro and Protobuf messages."""

    schema_registry_username: str | None = None
    """The registry's user name or API key."""

    schema_registry_password: SecretStr | None = None
    """The registry's password or API secret."""

    @model_validator(mode="after")
    def _require_whole_logins(self) -> Self:
        if self.kafka_mechanism == "OAUTHBEARER" and not self.kafka_oauth_url:
            raise ValueError("OAUTHBEARER needs `kafka_oauth_url`")
        if self.kafka_oauth_url and self.kafka_mechanism.startswith("SCRAM"):
            raise ValueError("`kafka_oauth_url` does not go with SCRAM")
        if not all("=" in extension for extension in self.kafka_oauth_extensions):
            raise ValueError("write each of `kafka_oauth_extensions` as NAME=VALUE")
        return self

    @property
    def kafka_protocol(self) -> Security:
        """Unless told otherwise, a password travels only under TLS."""
        if self.kafka_security:
            return self.kafka_security
        if self.kafka_username or self.kafka_oauth_url:
            return "SASL_SSL"
        return "SSL" if self.kafka_ca_file or self.kafka_cert_file else "PLAINTEXT"
