"""A few plain taps, read without polars, whose cost for one row is that for thousands.

This decides nothing. A body with anything in it that the normaliser might reject, clean or read in
another way is left to the normaliser, and a test holds the two to the same result.
"""

import json
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from tapshift.calendar import Calendar
from tapshift.places import UNASSIGNED, UNLOCATED
from tapshift.settings import Settings
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.mapping import field_sources
from tapshift.stream.ingest.messages import MAX_NESTING
from tapshift.stream.ingest.normaliser import Normaliser

_MOST_BYTES = 2**13  # Some forty taps. Beyond a few hundred a batch, polars is the cheaper.
_ACTIONS_REMEMBERED = 256
_SURROGATE = re.compile(rb"\\u[dD]")
_NAME = re.compile(r"\w(?:[^\x00-\x1f\ufffd]*[\w.)=])?")
_MAY_MEAN_NOTHING = {"null", "nan", "na", "n/a", UNLOCATED, UNASSIGNED}
_RIDERS = re.compile(r"[1-9][0-9]{0,2}")
_EPOCH = re.compile(r"[1-9][0-9]{9}([0-9]{3})?")
_INSTANT = re.compile(
    r"2\d{3}-\d\d-\d\d[T ](?!24)\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-](0\d|1[0-4]):[0-5]\d)",
    re.ASCII,
)


class PlainTap(NamedTuple):
    time: datetime
    stop: str | None
    route: str | None
    mode: str | None
    category: str | None
    entries: int
    exits: int
    id: str | None


class _UnusualError(ValueError):
    pass


def _unusual(_: str) -> None:
    raise _UnusualError


# Whole numbers keep their spelling, and the first of two equal keys wins, as in `read_fields`.
_JSON = json.JSONDecoder(
    parse_int=lambda digits: digits if digits.isdigit() and len(digits) < 19 else 0.0,
    parse_constant=_unusual,
    object_pairs_hook=lambda pairs: dict(reversed(pairs)),
)


class PlainReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sources = field_sources(settings)
        self._has_simple_ids = settings.parts_of("id") == ["id"]
        self._is_exit: Callable[[str | None], bool] = lru_cache(_ACTIONS_REMEMBERED)(self._judge)

    def taps_in(self, body: bytes) -> list[PlainTap] | None:
        """Those of one object, or of an array or the lines of a few. None if any is unusual."""
        is_simple = (
            len(body) <= _MOST_BYTES
            and body.count(b"{") + body.count(b"[") <= MAX_NESTING
            and not _SURROGATE.search(body)
        )
        if not (is_simple and self._has_simple_ids):
            return None
        try:
            return [self._tap(record) for record in _records(body.decode())] or None
        except ValueError:
            return None

    def _tap(self, record: object) -> PlainTap:
        if not isinstance(record, dict):
            raise _UnusualError
        given = {
            field: value
            for field, names in self._sources.items()
            if (value := _first(record, names)) is not None
        }
        time, riders = _time(given.pop("time", "")), given.pop("riders", "1")
        is_exit = self._is_exit(given.pop("action", None))
        stop, route, mode, category, product, name = (
            self._name(given.pop(field, None))
            for field in ("stop", "route", "mode", "category", "product", "id")
        )
        if given or not _RIDERS.fullmatch(riders) or (name and name.endswith(".0")):
            raise _UnusualError
        entries, exits = (0, int(riders)) if is_exit else (int(riders), 0)
        return PlainTap(time, stop, route, mode, category or product, entries, exits, name)

    def _name(self, text: str | None) -> str | None:
        if text is not None and not (
            len(text) <= self._settings.max_field_length
            and _NAME.fullmatch(text)
            and text.lower() not in _MAY_MEAN_NOTHING
        ):
            raise _UnusualError
        return text

    def _judge(self, action: str | None) -> bool:
        """Asks the normaliser, once for each spelling that counts."""
        settings, now = self._settings, datetime(2100, 1, 1, tzinfo=UTC)
        fields = {"time": pl.Series([now]), "action": pl.Series([action], dtype=pl.String)}
        batch = Batch("", pl.DataFrame(), pl.Series([0]))
        tap = Normaliser(settings, settings, Calendar(), now).taps(batch, fields).row(0, named=True)
        if tap["outcome"]:
            raise _UnusualError
        return bool(tap["exits"])


def _records(text: str) -> list[Any]:
    if text.startswith("["):
        return list(_JSON.decode(text))
    try:
        return [_JSON.decode(text)]
    except json.JSONDecodeError:
        return [_JSON.decode(line) for line in text.split("\n") if line]


def _first(record: dict[str, Any], names: Sequence[str]) -> str | None:
    for name in names:
        value = record.get(name)
        if value is None and "." in name:
            value = _nested(record, name.split("."))
        if isinstance(value, str):
            return value
        if value is not None:
            raise _UnusualError
    return None


def _nested(value: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        if isinstance(value, list):
            value = {str(position): item for position, item in enumerate(value)}
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _time(text: str) -> datetime:
    if _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(text[:10]), UTC).replace(
            microsecond=int(text[10:] or 0) * 1000
        )
    if _INSTANT.fullmatch(text):
        return datetime.fromisoformat(text).astimezone(UTC)
    raise _UnusualError
