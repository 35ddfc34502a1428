"""Bodies posted over HTTP. Those that wait together share one transaction."""

import gzip
import hashlib
import io
import time
import zlib
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from tapshift.errors import InputError, LimitError
from tapshift.stream.ingest.decoding import decode
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.isolating import FAILURES
from tapshift.stream.ingest.messages import split_body
from tapshift.stream.ingest.plain import PlainReader, PlainTap
from tapshift.stream.ingest.trickle import Trickle
from tapshift.tally import IGNORED, IS_REJECTED, REPEATED

SOURCE = "http"
MAX_BODY_BYTES = 32 * 2**20
MAX_RECORDS = 250_000
REJECTS_LISTED = 20
TOO_LARGE = f"the body is over {MAX_BODY_BYTES // 2**20} MiB: send it in parts"

# Counted before parsing, since a body of `1,1,1,...` would take many times its size in memory.
_MAX_SEPARATORS = MAX_BODY_BYTES // 8
_BATCH_RECORDS = 50_000
_RECORDS_TO_KNOW_A_BODY = 3
# A transaction costs as much as eighty plain taps, so these trade senders' time for our CPU.
_LULL_A_SENDER_SECONDS, _LONGEST_LULL_SECONDS, _GATHER_SECONDS = 0.002, 0.015, 0.1
_GZIP_MARK = b"\x1f\x8b"


@dataclass(frozen=True)
class Reject:
    position: int
    """The line, or the place in the array, from 1."""

    reason: str


@dataclass(frozen=True)
class Receipt:
    """What became of a body's records. All of it is in the database."""

    received: int
    counted: int
    repeated: int
    ignored: int
    rejected: int
    rejects: list[Reject]
    """The first few."""


class _Post(NamedTuple):
    body: bytes
    key: str | None
    receipt: Future[Receipt]


class Posts:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._plain, self._trickle = PlainReader(intake.settings), Trickle(intake, SOURCE)
        self._waiting: deque[_Post] = deque()
        self._senders = 0  # Of plain taps, in the last batch.
        self._writer = ThreadPoolExecutor(1, "posts")

    def submit(self, body: bytes, key: str | None = None) -> Future[Receipt]:
        """The future fails with nothing counted, or succeeds once the body is durable.

        `key` is the sender's name for this post, which a second attempt at it shares.
        """
        receipt: Future[Receipt] = Future()
        self._waiting.append(_Post(body, key, receipt))
        self._writer.submit(self._take_waiting)
        return receipt

    def _take_waiting(self) -> None:
        if not self._waiting:
            return
        self._gather()
        bodies = (self._waiting.popleft() for _ in range(len(self._waiting)))
        posts = [post for post in bodies if post.receipt.set_running_or_notify_cancel()]
        others = deque(self._trickle_in(posts))
        self._senders = len(posts) - len(others)
        while others:
            self._take_some(others)

    def _gather(self) -> None:
        """While many are sending, wait as long as their posts keep coming."""
        lull = min((self._senders - 1) * _LULL_A_SENDER_SECONDS, _LONGEST_LULL_SECONDS)
        deadline, known = time.monotonic() + _GATHER_SECONDS, 0
        while lull > 0 and known < len(self._waiting) and time.monotonic() < deadline:
            known = len(self._waiting)
            time.sleep(lull)

    def _trickle_in(self, posts: list[_Post]) -> list[_Post]:
        """Answer the posts of a few plain taps, and return the others."""
        try:
            plain = {post: taps for post in posts if (taps := self._plain_taps(post))}
            counted = self._trickle.take(list(chain(*plain.values()))) if plain else None
        except FAILURES as error:
            for post in posts:
                post.receipt.set_exception(error)
            return []
        if counted is None:
            return posts
        outcomes = iter(counted)
        for post, taps in plain.items():
            new = sum(islice(outcomes, len(taps)))
            post.receipt.set_result(Receipt(len(taps), new, len(taps) - new, 0, 0, []))
        return [post for post in posts if post not in plain]

    def _plain_taps(self, post: _Post) -> list[PlainTap] | None:
        taps = self._plain.taps_in(post.body) or []
        has_stand_ins = post.key is not None or len(taps) >= _RECORDS_TO_KNOW_A_BODY
        return None if has_stand_ins and any(tap.id is None for tap in taps) else taps

    def _take_some(self, waiting: deque[_Post]) -> None:
        posts: dict[Future[Receipt], pl.DataFrame] = {}
        records = size = 0
        while waiting and records < _BATCH_RECORDS and size < MAX_BODY_BYTES:
            body, key, receipt = waiting.popleft()
            try:
                posts[receipt] = messages = _with_stand_ins(_messages_in(body), key)
            except FAILURES as error:
                receipt.set_exception(error)
            else:
                records += messages.height
                size += int(messages.estimated_size())
        if posts:
            self._answer(posts)

    def _answer(self, posts: dict[Future[Receipt], pl.DataFrame]) -> None:
        try:
            receipts = self._count(list(posts.values()))
        except FAILURES as error:
            for future in posts:
                future.set_exception(error)
        else:
            for future, receipt in zip(posts, receipts, strict=True):
                future.set_result(receipt)

    def _count(self, posts: list[pl.DataFrame]) -> list[Receipt]:
        messages = pl.concat(posts, rechunk=True).rename({"position": "offset"})
        taps = self._intake.take_each(decode(SOURCE, messages, self._intake.settings))
        return [_receipt(taps.slice(start, size)) for start, size in _spans(posts)]


def _spans(posts: list[pl.DataFrame]) -> Iterator[tuple[int, int]]:
    sizes = [post.height for post in posts]
    return zip(accumulate(sizes, initial=0), sizes, strict=False)


def _receipt(taps: pl.DataFrame) -> Receipt:
    # Not `Tally.of`: that costs a millisecond, and a batch may hold a thousand posts.
    outcomes = Counter(taps["outcome"].to_list())
    counted, repeated, ignored = (outcomes.pop(name, 0) for name in (None, REPEATED, IGNORED))
    rejects = []
    if outcomes:
        first = taps.filter(IS_REJECTED).select("offset", "outcome").head(REJECTS_LISTED)
        rejects = [Reject(*row) for row in first.rows()]
    return Receipt(taps.height, counted, repeated, ignored, outcomes.total(), rejects)


def _messages_in(body: bytes) -> pl.DataFrame:
    if body.startswith(_GZIP_MARK):
        body = _unzipped(body)
    if body.count(b",") + body.count(b"\n") > _MAX_SEPARATORS:
        raise LimitError(f"the body has over {_MAX_SEPARATORS:,} fields: send it in parts")
    messages = split_body(body)
    if messages.height > MAX_RECORDS:
        raise LimitError(f"the body has over {MAX_RECORDS:,} records: send it in parts")
    return messages


def _with_stand_ins(messages: pl.DataFrame, key: str | None) -> pl.DataFrame:
    """A sender that hears no answer posts again. The same records in the same order are then the
    same taps, unless they are so few that other riders could have made them."""
    payloads = messages["payload"]
    if key is None and payloads.n_unique() < _RECORDS_TO_KNOW_A_BODY:
        return messages.with_columns(stand_in=pl.lit(None, pl.UInt64))
    digest = hashlib.blake2b(b"\n".join([(key or "").encode(), *payloads.to_list()]), digest_size=8)
    first = np.frombuffer(digest.digest(), "<u8")
    return messages.with_columns(stand_in=first + np.arange(messages.height, dtype=np.uint64))


def _unzipped(body: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(body)) as stream:
            unzipped = stream.read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the body is not sound gzip: {error}") from None
    if len(unzipped) > MAX_BODY_BYTES:
        raise LimitError(f"once decompressed, {TOO_LARGE}")
    return unzipped
