"""Times of day as headings and rows of counts label them: `7:00`, `H07`, `07-08`, `7 AM`."""

import re
from typing import NamedTuple

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.stream.files.intervals import INTERVALS

_CLOCK = r"(?:h|hr|hour|hora)?[ _]?(\d\d?)(?:[:.h]?(\d\d))?(:00|:59)? ?(?:h|hrs?|[时時시]|([ap])m)?"
_LABEL = re.compile(
    rf"\(?(?:1899-12-3[01] )?{_CLOCK}(?: ?(?:[-\u2013~]|to) ?{_CLOCK})?\)?", re.IGNORECASE
)
_LAST_HOUR = 29  # Of a timetable's day.


class Label(NamedTuple):
    start: str
    minutes: int | None  # Its length, if it is a range.


def read_label(text: str) -> Label | None:
    """
    >>> read_label("H07"), read_label("11 - 12 pm"), read_label("05:00 - 05:59")
    (Label(start='07:00', minutes=None), Label(start='11:00', minutes=60), \
Label(start='05:00', minutes=60))
    """
    if not (match := _LABEL.fullmatch(text.strip())):
        return None
    hour, minute, seconds, half, *rest = match.groups()
    end_hour, end_minute, end_seconds, end_half = rest
    start = _minute_of_day(hour, minute, half or end_half)
    if int(hour) > _LAST_HOUR or int(minute or 0) >= HOUR_MINUTES or seconds == ":59":
        return None
    length = None
    if end_hour:
        if seconds and not end_seconds:
            return None  # 05:00:00-06:00 is a time and its offset.
        end = _minute_of_day(end_hour, end_minute, end_half)
        if end_half and not half and (end - start) % DAY_MINUTES > DAY_MINUTES // 2:
            start = (start + DAY_MINUTES // 2) % DAY_MINUTES
        length = (end - start) % DAY_MINUTES
        length += length + 1 in INTERVALS  # It ends with its last minute.
    return Label(f"{start // HOUR_MINUTES:02}:{start % HOUR_MINUTES:02}", length)


def are_labels(times: pl.Series) -> bool:
    """Whether these are labels that the reader of times would refuse, or take for offsets.

    `05:00-06:00` is also five o'clock in Chicago. Ranges show in having as many ends as starts.
    """
    texts = [_parts(text)[1] for text in times.drop_nulls().unique()]
    labels = {text: label for text in texts if (label := read_label(text))}
    if len(labels) * 2 <= len(set(texts)):
        return False
    ranges = [text for text, label in labels.items() if label.minutes is not None]
    if ranges:
        return len({re.split(r"[-\u2013~]|to", text)[-1] for text in ranges}) * 2 > len(ranges)
    return any(re.search(r"(?i)^\(?h|(h|hrs?|[时時시])$", text) for text in labels)


def as_starts(times: pl.Series) -> dict[str, pl.Series]:
    """The fields `time` and `minutes`. What is no label stays as it is."""
    starts, lengths = {}, {}
    for text in times.drop_nulls().unique():
        date, clock = _parts(text)
        if label := read_label(clock):
            starts[text], lengths[text] = date + label.start, label.minutes
    return {
        "time": times.replace(starts),
        "minutes": times.replace_strict(lengths, default=None, return_dtype=pl.Int64),
    }


def _parts(text: str) -> tuple[str, str]:
    """The date, if there is one, and the rest."""
    date, space, rest = text.strip().partition(" ")
    return (date + space, rest) if re.fullmatch(r"\d+[-/.]\w+[-/.]\d+", date) else ("", text)


def _minute_of_day(hour: str, minute: str | None, half: str | None) -> int:
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    return hours * HOUR_MINUTES + int(minute or 0)
