"""A file's content as blocks of whole lines in UTF-8, whatever it is packed and encoded in."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

from charset_normalizer import from_bytes

from tapshift.errors import InputError, LimitError

ZIP_MARK = b"PK\x03\x04"
UNREADABLE_FILE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_FIRST_BLOCK_BYTES, _BLOCK_BYTES = 2**18, 2**24
_MAX_LINE_BYTES = 2**28
_MAX_WORKBOOK_BYTES = 2**30
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
# Left to choose among all code pages, the library takes a few Western names for Big5 or cp1250.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le", "utf_16_be"]  # The likeliest first.
_MOST_MESS = 0.3  # Lower refuses accented capitals; higher takes other scripts for Windows-1252.


@dataclass(frozen=True)
class Content:
    """What a file holds, or one member of a zip."""

    path: Path
    member: str | None = None
    encoding: str | None = None
    detected: set[str] = field(default_factory=set, compare=False)  # Filled in as it is read.

    @classmethod
    def of(cls, path: Path, encoding: str | None = None) -> Self:
        """A zip stands for its one member, unless it is a workbook."""
        if cls(path).is_packed() or cls(path).read(len(ZIP_MARK)) != ZIP_MARK:
            return cls(path, None, encoding)
        members = zip_members(path)
        if members.keys() & {"[Content_Types].xml", "mimetype"}:
            if sum(members.values()) > _MAX_WORKBOOK_BYTES:
                raise LimitError("the workbook unpacks to over 1 GiB: save it as CSV")
            return cls(path)
        if len(members) != 1:
            raise InputError(f"the zip holds {len(members)} files, not one: unpack it")
        return cls(path, next(iter(members)), encoding)

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
        """The unpacked bytes, and a function that tells what share of the file has been read."""
        with self.path.open("rb") as file, ExitStack() as stack:
            size = max(self.path.stat().st_size, 1)
            stream: IO[bytes] = file
            if self.member:
                stream = stack.enter_context(_open_member(file, self.member))
            for mark, unpack in _UNPACKERS.items():
                if not self.member and file.peek(len(mark)).startswith(mark):
                    stream = stack.enter_context(unpack(file))
                    break
            yield stream, lambda: file.tell() / size

    def is_packed(self) -> bool:
        with self.path.open("rb") as file:
            return bool(self.member) or file.peek().startswith(tuple(_UNPACKERS))

    @property
    def remarks(self) -> list[str]:
        """Almost any bytes pass for Windows-1252, and a few names are too little to tell by."""
        remark = (
            "It is not UTF-8, and was read as Windows-1252. If its names look wrong, load it "
            "with `--encoding`, such as gb18030, cp1250, or utf-8 if a byte is damaged."
        )
        return [remark] if "cp1252" in self.detected else []

    def read(self, size: int = -1) -> bytes:
        with self.open() as (stream, _):
            return stream.read(size)

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """Each block, with the share of the file read. The first is short: it has the header."""
        rest = b""
        for block, share in self._decoded():
            if b"\r" in block[:_FIRST_BLOCK_BYTES] and b"\n" not in block:
                block = block.replace(b"\r", b"\n")
            end = block.rfind(b"\n") + 1
            if end:
                yield b"".join((rest, memoryview(block)[:end])), share
                rest = block[end:]
            elif len(rest := rest + block) > _MAX_LINE_BYTES:
                raise LimitError(
                    f"a line is over {_MAX_LINE_BYTES >> 20} MiB: write a record a line"
                )
        if rest:
            yield rest + b"\n", 1.0

    def _decoded(self) -> Iterator[tuple[bytes, float]]:
        with self.open() as (stream, share):
            encoding, decoder = self.encoding, None
            block = stream.read(_FIRST_BLOCK_BYTES)
            while block:
                # Plain ASCII needs no decoding, and the first accent may be far into the file.
                if encoding is None and (not block.isascii() or b"\0" in block[:2]):
                    block += stream.readline(_MAX_LINE_BYTES)
                    encoding = _encoding_of(block)
                    self.detected.add(encoding)
                if encoding and decoder is None and codecs.lookup(encoding).name != "utf-8":
                    decoder = codecs.getincrementaldecoder(encoding)("replace")
                text = _as_utf_8(block, decoder) if decoder else block
                yield text.removeprefix(codecs.BOM_UTF8), share()
                block = stream.read(_BLOCK_BYTES)


def zip_members(path: Path) -> dict[str, int]:
    """The files in a zip, with their unpacked sizes."""
    with zipfile.ZipFile(path) as archive:
        return {
            member.filename: member.file_size
            for member in archive.infolist()
            if not member.is_dir() and not member.filename.startswith("__MACOSX/")
        }


def _open_member(file: IO[bytes], member: str) -> IO[bytes]:
    try:
        return zipfile.ZipFile(file).open(member)
    except RuntimeError:
        raise InputError("the zip has a password or an unusual compression: unpack it") from None


def _as_utf_8(block: bytes, decoder: codecs.IncrementalDecoder) -> bytes:
    try:
        return decoder.decode(block).encode()
    except UnicodeError:
        raise InputError(
            "`--encoding` does not fit it: leave that out, or name another, such as utf-16-le"
        ) from None


def _encoding_of(lines: bytes) -> str:
    whole_characters = lines + b"\n" * (len(lines) % 2)  # A line of UTF-16 may end in mid-pair.
    matches = from_bytes(whole_characters, cp_isolation=_ENCODINGS, threshold=_MOST_MESS)
    if not matches:
        raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252: give `--encoding`")
    return min((match.encoding for match in matches), key=_ENCODINGS.index)
