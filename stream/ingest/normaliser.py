"""From any source's records to one shape, with a verdict on each.

Only the fields named here are read, so a card's identifier goes no further.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from tapshift.calendar import Calendar
from tapshift.places import UNASSIGNED, UNLOCATED
from tapshift.settings.intake import AcceptanceSettings
from tapshift.settings.mapping import MappingSettings
from tapshift.store.counts import MEASURES, PLACES
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.ids import hash_ids
from tapshift.stream.ingest.mapping import TIME_FIELDS, tides_table
from tapshift.stream.ingest.numbers import read_numbers
from tapshift.stream.ingest.times import CLOCK, join_date_and_time, read_times
from tapshift.tally import IGNORED, IS_COUNTED

MAX_COUNT = 10**8
MAX_RIDERS_A_TAP = 10_000  # Above any group ticket, or a trainload sent as one record.
NEGATIVE_COUNT = "negative count"
NO_NUMBER = "count not a number"
NO_TIME_OF_DAY = "date without a time of day"
UNKNOWN_ACTION = "unknown action"
FUTURE_DATED = "future-dated"
UNKNOWN = {measure: f"unknown_{measure}" for measure in MEASURES}
_WHOLE_AS_FLOAT = r"^(-?[0-9]+)\.0$"  # What pandas makes of an id, in a column with gaps.

Fields = Mapping[str, pl.Series]
# Each reason for not counting a record, with the records that it applies to. The first one wins.
_Checks = list[tuple[str | pl.Series, pl.Series]]

_NOTHING = ["", "NULL", "null", "\\N", "NaN", "N/A", "#N/A"]
_GARBLED = r"[\x00-\x08\x0e-\x1f\ufffd]"
_NEEDS_CARE = re.compile(rf"(?m)^[\s']|\s$|{_GARBLED}")
_NO_PLACE = (*_NOTHING, UNLOCATED, UNASSIGNED)
_MAX_READING = 2**53  # Beyond this a float cannot tell one rider from the next.
_SAYS_UTC = re.compile(
    r"(?:(?<![A-Za-z])(?:[Uu]tc|[Gg]mt|GMT)|UTC|(?<=[a-z])(?:Utc|Gmt|GMT))"
    r"(?![a-z]|\s*[+-]\s*0*[1-9])"
)
_SHORTEST_DAY = timedelta(hours=22)
_FEW_RECORDS = 500
_ENTRIES = ("entry", "enter", "transfer entrance")
_EXITS = ("exit", "transfer exit")
# The other actions of TIDES, and the everyday words for them.
NOT_RIDES = (
    "unknown action type", "purchase", "add", "new", "capture", "extend", "combine", "void",
    "activate", "adjust", "other", "top-up", "reload", "recharge", "sale", "refund", "inspection",
)  # fmt: skip


@dataclass(frozen=True)
class Normaliser:
    mapping: MappingSettings
    limits: AcceptanceSettings
    calendar: Calendar
    now: datetime

    def taps(self, batch: Batch, fields: Fields) -> pl.DataFrame:
        """A row for each record: `partition`, `offset`, `time`, `stop`, `route`, `mode`,
        `category`, `entries`, `exits`, `id` (hashed), `bare_id` (as format 1 hashed it) and
        `outcome` (see `tapshift.tally`)."""
        checks: _Checks = []
        records = self._shared(batch, fields, checks)
        checks.append((NO_TIME_OF_DAY, records["dated"]))
        if "count" in fields:
            checks.append(("an interval count, not a tap", fields["count"].is_not_null()))
        riders = pl.lit(1, pl.Int64)
        ids = bare_ids = pl.lit(None, pl.UInt64)
        if "riders" in fields:
            riders = pl.lit(
                _whole(
                    self._numbers(fields["riders"]), "riders", MAX_RIDERS_A_TAP, checks
                ).fill_null(1)
            )
        if fields.keys() >= set(parts := self.mapping.parts_of("id")):
            spelt = [self._text(fields[key], "id", checks) for key in parts]
            ids = bare_ids = pl.lit(hash_ids(joined(spelt)))
            if any(part.str.ends_with(".0").any() for part in spelt):
                whole = [part.str.replace(_WHOLE_AS_FLOAT, "${1}") for part in spelt]
                ids = pl.lit(hash_ids(joined(whole)))
        leaves = pl.col("leaves")
        records = records.with_columns(
            entries=riders * ~leaves, exits=riders * leaves, id=ids, bare_id=bare_ids
        )
        return _judged(records.drop("leaves", "dated"), checks)

    def counts(self, batch: Batch, fields: Fields, *, cumulative: bool = False) -> pl.DataFrame:
        """As `taps`, with `end` and `dated` for `id`. A measure that is not given is null.

        `unknown_entries` and `unknown_exits` mark the rows that have a sound time and place, and
        should have given that measure, but count for none of it.
        """
        checks: _Checks = []
        records = self._shared(batch, fields, checks)
        placed = _judged(records, checks)["outcome"].is_null()
        limit = _MAX_READING if cumulative else MAX_COUNT
        given = {
            name: _whole(self._numbers(fields[name]).round(), "count", limit, checks)
            for name in fields.keys() & {"count", *MEASURES}
        }
        measures, meant = {}, {}
        for name, own in zip(MEASURES, (~pl.col("leaves"), pl.col("leaves")), strict=True):
            meant[name] = pl.lit(True) if name in given else own & ("count" in given)
            count = pl.lit(given.get(name, given.get("count")), pl.Int64)
            measures[name] = pl.when(meant[name]).then(count)
        records = self._with_ends(records.with_columns(**measures), fields)
        checks.append((IGNORED, records["entries"].is_null() & records["exits"].is_null()))
        unknown = {
            UNKNOWN[name]: meant[name] & placed & (pl.col(name).is_null() | ~IS_COUNTED)
            for name in MEASURES
        }
        return _judged(records, checks).with_columns(**unknown).drop("leaves")

    def _with_ends(self, records: pl.DataFrame, fields: Fields) -> pl.DataFrame:
        start, end = pl.col("time"), pl.lit(None, records["time"].dtype)
        if "minutes" in fields:
            end = start + pl.duration(minutes=pl.lit(fields["minutes"]))
        elif "end" in fields:
            end = pl.lit(self._read_times(fields["end"], fields["end"].name)["time"])
        records = records.with_columns(end=end)
        if "service_date" not in fields or "end" not in fields:
            return records
        is_day, midnight = pl.col("end") - start >= _SHORTEST_DAY, self._service_dates(fields)
        moved = pl.when(is_day).then(self.calendar.instants(midnight)).fill_null(start)
        return records.with_columns(time=moved, end=moved + (pl.col("end") - start))

    def _shared(self, batch: Batch, fields: Fields, checks: _Checks) -> pl.DataFrame:
        nothing = pl.repeat(None, len(batch.offsets), dtype=pl.String, eager=True)
        if batch.problems is not None:
            checks.append((batch.problems, batch.problems.is_not_null()))
        leaves = self._leaves(fields.get("action", nothing), checks)
        times = self._times(fields, nothing, checks)
        fields = _as_tides_means(fields)
        places = {
            kind: self._place(fields[kind], kind, checks) if kind in fields else nothing
            for kind in PLACES
        }
        partitions = nothing if batch.partitions is None else batch.partitions
        return times.with_columns(
            partition=partitions.cast(pl.Int32),
            offset=batch.offsets.cast(pl.Int64),
            leaves=leaves,
            **places,
        )

    def _times(self, fields: Fields, nothing: pl.Series, checks: _Checks) -> pl.DataFrame:
        values = spelt_times(fields) if fields.keys() & TIME_FIELDS else nothing
        times = self._read_times(values, fields.get("time", values).name)
        if fields.keys() & TIME_FIELDS == {"service_date", "time"}:
            times = times.with_columns(time=self._within_service_dates(fields))
        earliest = datetime.combine(self.limits.earliest, time(), self.calendar.zone)
        latest = self.now + timedelta(minutes=self.limits.future_minutes)
        checks += [
            (self._missing("time"), values.is_null()),
            (times["fault"], times["fault"].is_not_null()),
            (f"dated before {self.limits.earliest}", times["time"] < earliest.astimezone(UTC)),
            (FUTURE_DATED, times["time"] > latest.astimezone(UTC)),
        ]
        return times.drop("fault")

    def _read_times(self, values: pl.Series, name: str) -> pl.DataFrame:
        zone = self.mapping.source_timezone or ("UTC" if _SAYS_UTC.search(name) else None)
        order = self.mapping.date_order
        return read_times(values, self.calendar, order, ZoneInfo(zone) if zone else None)

    def _service_dates(self, fields: Fields) -> pl.Expr:
        """Their midnights, on the wall clock."""
        dates = read_times(fields["service_date"], Calendar(), self.mapping.date_order)["time"]
        return pl.lit(dates.dt.replace_time_zone(None).dt.truncate("1d"))

    def _within_service_dates(self, fields: Fields) -> pl.Expr:
        """The small hours of a service date fall on the next date of the calendar."""
        time, calendar = pl.col("time"), self.calendar
        is_clock = pl.lit(fields["time"]).cast(pl.String).str.contains(CLOCK)
        early = is_clock & (calendar.service_days(time) < self._service_dates(fields).dt.date())
        next_date = calendar.instants(calendar.wall_time(time) + timedelta(days=1))
        return pl.when(early).then(next_date).otherwise(time)

    def _leaves(self, actions: pl.Series, checks: _Checks) -> pl.Series:
        """Whether each record is an exit."""
        given = self.mapping
        meanings = {
            **dict.fromkeys(map(_plain_action, NOT_RIDES), IGNORED),
            **dict.fromkeys(map(_plain_action, () if given.entry else _ENTRIES), "entry"),
            **dict.fromkeys(map(_plain_action, () if given.exit else _EXITS), "exit"),
            "": self._missing("action") if given.entry else "entry",
            **dict.fromkeys(map(_plain_action, given.entry), "entry"),
            **dict.fromkeys(map(_plain_action, given.exit), "exit"),
        }
        other = IGNORED if given.entry else UNKNOWN_ACTION
        text = as_text(actions).fill_null("")
        spellings: dict[str, list[str]] = {}
        for action in distinct_names(text):
            spellings.setdefault(meanings.get(_plain_action(action), other), []).append(action)
        spellings.pop("entry", None)
        leaves = _among(text, spellings.pop("exit", []))
        checks += [(outcome, _among(text, actions)) for outcome, actions in spellings.items()]
        return leaves

    def _place(self, values: pl.Series, kind: str, checks: _Checks) -> pl.Series:
        text = as_text(values)
        names, limit = distinct_names(text), self.limits.max_field_length
        # One test settles the usual case, in which every name is fine as it is.
        if (
            not _NEEDS_CARE.search("\n".join(names))
            and max(map(len, names), default=0) <= limit
            and names.isdisjoint(_NO_PLACE)
        ):
            return text
        distinct = pl.Series(list(names), dtype=pl.String)
        found: _Checks = []
        clean = self._text(distinct, kind, found)
        # Undo how `counts` prints a place that is not known, or that looks like a formula.
        clean = clean.set(clean == (UNLOCATED if kind == "stop" else UNASSIGNED), None)
        clean = clean.str.replace(r"^'([=+@-])", "${1}")
        found.append((f"garbled {kind}", clean.str.contains(_GARBLED)))
        checks += [(reason, text.is_in(distinct.filter(rows).implode())) for reason, rows in found]
        return text.replace(distinct, clean)

    def _text(self, values: pl.Series, field: str, checks: _Checks) -> pl.Series:
        text = as_text(values).str.strip_chars()
        limit = self.limits.max_field_length
        sizes = text.str.len_bytes()
        if (sizes > limit).any():
            too_long = text.str.len_chars() > limit
            checks.append((f"{field} over {limit} characters", too_long))
            text = text.set(too_long, None)
        if (sizes <= max(map(len, _NOTHING))).any():
            text = text.set(text.is_in(_NOTHING), None)
        return text

    def _numbers(self, values: pl.Series) -> pl.Series:
        return read_numbers(values, self.mapping.decimal_mark)

    def _missing(self, field: str) -> str:
        name = self.mapping.mapped.get(field)
        return f"missing {field} ({name})" if name else f"missing {field}"


def distinct_names(text: pl.Series) -> set[str]:
    """For a few records, Python is done before polars has woken its threads."""
    return set(
        (text if len(text) <= _FEW_RECORDS else text.unique(maintain_order=True)).to_list()
    ) - {None}


def spelt_times(fields: Fields) -> pl.Series:
    dates = fields.get("date", fields.get("service_date"))
    if dates is None:
        return fields["time"]
    return join_date_and_time(dates, fields["time"]) if "time" in fields else dates


def joined(parts: Sequence[pl.Series]) -> pl.Series:
    """One value from several columns, or none if any is missing."""
    if len(parts) == 1:
        return parts[0]
    return pl.select(pl.concat_str(map(as_text, parts), separator="\x1f")).to_series()


def as_text(values: pl.Series) -> pl.Series:
    """Text stays as it is spelt. A whole number that was stored as a float loses its `.0`."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Binary:
        try:
            return values.cast(pl.String)
        except pl.exceptions.ComputeError:  # A UUID in its sixteen bytes, say.
            return values.bin.encode("hex")
    return values.cast(pl.String)


def _as_tides_means(fields: Fields) -> Fields:
    """In TIDES `NA` is no value, and a fare product will do for a category."""
    meant = dict(fields)
    if "time" in fields and tides_table([fields["time"].name]):
        for kind in fields.keys() & {"stop", "category", "product"}:
            meant[kind] = as_text(fields[kind]).replace("NA", None)
    if "product" in fields:
        product = as_text(meant["product"])
        meant["category"] = (
            as_text(meant.get("category", product)).replace("", None).fill_null(product)
        )
    return meant


def _whole(numbers: pl.Series, field: str, limit: int, checks: _Checks) -> pl.Series:
    # Ahead of every other reason, since it condemns a file of counts.
    checks.insert(0, (f"negative {field}", numbers < 0))
    checks += [
        (
            NO_NUMBER if field == "count" else f"{field} not a whole number",
            numbers.is_nan() | (numbers != numbers.floor()),
        ),
        (f"{field} over {limit:,}", numbers > limit),
    ]
    return numbers.cast(pl.Int64, strict=False)


def _among(text: pl.Series, few: Sequence[str]) -> pl.Series:
    """For so few values, comparing is quicker than hashing."""
    if len(few) > len(_NOTHING):
        return text.is_in(few)
    return pl.select(
        pl.any_horizontal(pl.repeat(False, len(text)), *(text == one for one in few))
    ).to_series()


def _plain_action(action: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+", "", unicodedata.normalize("NFKC", action).strip().casefold())


def _judged(records: pl.DataFrame, checks: _Checks) -> pl.DataFrame:
    verdicts = [pl.when(rows).then(pl.lit(reason)) for reason, rows in checks if rows.any()]
    return records.with_columns(outcome=pl.coalesce(*verdicts, pl.lit(None, pl.String)))
