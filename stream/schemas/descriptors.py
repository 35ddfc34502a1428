"""From a Protobuf schema, as a registry gives it, to the descriptor of its file."""

import base64
import binascii
import importlib
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from tapshift.stream.schemas.registry import RegistryError, Schema, UnusableSchemaError

_ROOT = "tapshift-root.proto"
# Registries leave out Google's own files. These two can hold a field of a tap.
_WELL_KNOWN = ("timestamp", "wrappers")
_COMPILE_SECONDS = 60


def file_of(schema: Schema) -> tuple[FileDescriptor, FileDescriptorProto]:
    """In a pool of its own, since each version of a schema uses the same names."""
    texts = schema.imports | {_ROOT: schema.text}
    pool, known = DescriptorPool(), dict[str, set[str]]()
    try:
        for file in (*_well_known(), *_files(texts)):
            if file.name not in known:
                known[file.name] = set(_type_names(file, f".{file.package}".rstrip(".")))
                _keep_to(file, known)
                pool.Add(file)
    except (DecodeError, TypeError) as error:
        raise UnusableSchemaError(str(error)) from None
    return pool.FindFileByName(_ROOT), file


def _well_known() -> Iterator[FileDescriptorProto]:
    for name in _WELL_KNOWN:
        module = importlib.import_module(f"google.protobuf.{name}_pb2")
        yield FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)


def _files(texts: Mapping[str, str]) -> Sequence[FileDescriptorProto]:
    try:
        packed = [base64.b64decode(text, validate=True) for text in texts.values()]
    except (binascii.Error, ValueError):  # This registry serves only source text.
        return _compiled(texts)
    files = [FileDescriptorProto.FromString(each) for each in packed]
    for file, name in zip(files, texts, strict=True):
        file.name = name
    return files


def _compiled(texts: Mapping[str, str]) -> Sequence[FileDescriptorProto]:
    if not find_spec("grpc_tools"):
        raise RegistryError("the registry gives Protobuf as text: install the `protoc` extra")
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for path, text in texts.items():
            if not (file := (folder / path).resolve()).is_relative_to(folder):
                raise UnusableSchemaError("an import has a path that leads outside it")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
        # Isolated, so that no file that a schema names is taken for a module.
        protoc = [sys.executable, "-P", "-m", "grpc_tools.protoc"]
        options = ["-I.", "--include_imports", "--descriptor_set_out=set", _ROOT]
        done = subprocess.run(
            [*protoc, *options], cwd=folder, capture_output=True, timeout=_COMPILE_SECONDS
        )
        if done.returncode:
            raise UnusableSchemaError(done.stderr.decode(errors="replace").partition("\n")[0])
        files: Sequence[FileDescriptorProto] = FileDescriptorSet.FromString(
            (folder / "set").read_bytes()
        ).file
    return files


def _type_names(scope: FileDescriptorProto | DescriptorProto, prefix: str) -> Iterator[str]:
    yield from (f"{prefix}.{enum.name}" for enum in scope.enum_type)
    for message in messages_in(scope):
        yield f"{prefix}.{message.name}"
        yield from _type_names(message, f"{prefix}.{message.name}")


def messages_in(scope: FileDescriptorProto | DescriptorProto) -> Sequence[DescriptorProto]:
    messages: Sequence[DescriptorProto] = (
        scope.message_type if isinstance(scope, FileDescriptorProto) else scope.nested_type
    )
    return messages


def _keep_to(file: FileDescriptorProto, known: Mapping[str, set[str]]) -> None:
    """Do without the files that a registry takes as given, such as Confluent's decimals and
    Google's money. A field of such a type is read as bytes, which is what it is on the wire."""
    types = set[str]().union(*known.values())
    for part in ("dependency", "public_dependency", "weak_dependency", "service", "extension"):
        file.ClearField(part)
    file.dependency.extend(name for name in known if name != file.name)
    messages = list(file.message_type)
    while messages:
        message = messages.pop()
        messages += message.nested_type
        for field in message.field:
            if field.type_name.startswith(".") and field.type_name not in types:
                is_enum = field.type == field.TYPE_ENUM
                field.type = field.TYPE_INT32 if is_enum else field.TYPE_BYTES
                field.ClearField("type_name")
                field.ClearField("default_value")
