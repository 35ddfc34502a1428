"""Schemas from a registry with Confluent's API."""

import uuid
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

import httpx
import msgspec

from tapshift.errors import TapshiftError
from tapshift.settings.kafka import KafkaSettings
from tapshift.stream.outside import cause_of, http_client

_NO_SUCH_SCHEMA = 40403  # Any other 404 may come of a wrong address, or from a proxy.
_LAST_ID = 2**31 - 1


class RegistryError(TapshiftError):
    """A schema cannot be had now. Its messages must wait, since nothing is wrong with them."""


class _NoSuchRouteError(RegistryError):
    pass


class UnusableSchemaError(Exception):
    """The registry holds a schema that cannot be made sense of."""


class _Reference(msgspec.Struct):
    name: str
    subject: str
    version: int


class _Entry(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: Literal["AVRO", "PROTOBUF", "JSON"] | None = None
    references: list[_Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int = 0


@dataclass(frozen=True)
class Schema:
    text: str
    kind: Literal["AVRO", "PROTOBUF", "JSON"]
    imports: dict[str, str]  # The text of all that it refers to, each after what that refers to.


class Registry:
    def __init__(self, address: str, settings: KafkaSettings) -> None:
        self._address = address.rstrip("/")
        self._http = http_client(settings)
        if settings.schema_registry_username and (password := settings.schema_registry_password):
            self._http.auth = (settings.schema_registry_username, password.get_secret_value())

    def schema(self, identifier: int | uuid.UUID) -> Schema | None:
        """None if the registry says that it has no such schema."""
        path = f"schemas/{'ids' if isinstance(identifier, int) else 'guids'}/{identifier}"
        try:
            entry = self._entry(path)
        except _NoSuchRouteError:
            # Many registries have no route for GUIDs, or for ids past the last. If this one
            # answers for other ids, the message is at fault, and waiting would never end.
            if isinstance(identifier, int) and identifier <= _LAST_ID:
                raise
            self._entry(f"schemas/ids/{_LAST_ID}")
            return None
        if entry is None:
            return None
        if entry.schema_type != "PROTOBUF":
            return Schema(entry.schema, entry.schema_type or "AVRO", self._imports(entry, set()))
        # As descriptors, which spares compiling it. Asked of Avro, Confluent would not know it.
        entry = self._entry(path, format="serialized") or entry
        return Schema(entry.schema, "PROTOBUF", self._imports(entry, set(), format="serialized"))

    def _imports(self, entry: _Entry, seen: set[str], **query: str) -> dict[str, str]:
        imports: dict[str, str] = {}
        for reference in entry.references or ():
            if reference.name not in seen:
                seen.add(reference.name)
                path = f"subjects/{quote(reference.subject, safe='')}/versions/{reference.version}"
                if found := self._entry(path, deleted="true", **query):
                    imports |= self._imports(found, seen, **query) | {reference.name: found.schema}
        return imports

    def _entry(self, path: str, **query: str) -> _Entry | None:
        failure = RegistryError
        try:
            reply = self._http.get(f"{self._address}/{path}", params=query)
            if reply.status_code == httpx.codes.NOT_FOUND:
                if _error_code(reply) == _NO_SUCH_SCHEMA:
                    return None
                failure = _NoSuchRouteError
            return msgspec.json.decode(reply.raise_for_status().content, type=_Entry)
        except httpx.HTTPError as error:
            cause = cause_of(error)
        except msgspec.DecodeError:
            cause = "its answer holds no schema"
        raise failure(f"cannot get a schema from the registry: {cause}")


def _error_code(reply: httpx.Response) -> int:
    try:
        return msgspec.json.decode(reply.content, type=_Refusal).error_code
    except msgspec.DecodeError:
        return 0
