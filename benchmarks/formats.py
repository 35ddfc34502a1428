"""The benchmarks' messages in Avro and in Protobuf, by Confluent's serializers."""

import json
from datetime import datetime

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2

from tests.support.registry import avro, logical, protobuf, record

TEXTS = ("id", "stop", "route", "mode", "action", "card", "device")
AVRO_SCHEMA = record(
    "Tap",
    time=logical("timestamp-millis"),
    **dict.fromkeys(TEXTS, "string") | {"route": ["null", "string"]},
    fare="double",
)


def encoder(form, registry_url):
    """A function from a JSON message to the same in that form."""
    if form == "json":
        return str
    if form == "avro":
        write = avro(registry_url, AVRO_SCHEMA)
        return lambda text: write(_tap(text))
    kind = _protobuf_class()
    write = protobuf(registry_url, kind)
    return lambda text: write(kind(**_tap(text)))


def _tap(text):
    tap = json.loads(text)
    return tap | {"time": datetime.fromisoformat(tap["time"])}


def _protobuf_class():
    file = descriptor_pb2.FileDescriptorProto(
        name="tap.proto", syntax="proto3", dependency=[timestamp_pb2.DESCRIPTOR.name]
    )
    fields = file.message_type.add(name="Tap").field
    fields.add(name="time", number=1, type="TYPE_MESSAGE", type_name=".google.protobuf.Timestamp")
    fields.add(name="fare", number=2, type="TYPE_DOUBLE")
    for number, name in enumerate(TEXTS, 3):
        fields.add(name=name, number=number, type="TYPE_STRING")
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name["Tap"])
