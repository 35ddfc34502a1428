"""Times, however they are spelt.

The usual spellings are parsed by one format for a whole column. What is left goes through one
regular expression, once for each distinct value.
"""

from collections.abc import Iterable
from contextlib import suppress
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa

from tapshift.calendar import INSTANT, Calendar
from tapshift.errors import InputError
from tapshift.settings.mapping import DateOrder
from tapshift.stream.ingest.numbers import short_text
from tapshift.zones import instant

UNREADABLE = "unreadable time"
AMBIGUOUS = "date reads both ways: set date_order"
CLOCK = r"(?i)^[\s(]*(1899-12-3|\d{1,6}\s*$|\d\d?(:|h\d|\s*[ap]\.?m|\.\d\d(\.\d\d)?$))"

_MANY_VALUES, _SHARE_WORTH_SKIPPING = 10_000, 0.7  # With less, finding runs costs what it saves.
_SECOND = 10**6
_QUARTER_HOUR = 900 * _SECOND
_YEAR_1000, _YEAR_9000 = -30_610_224_000 * _SECOND, 221_845_392_000 * _SECOND
_SPREADSHEET_DAYS = (30_000, 80_000)  # 1982 to 2119, counted from 1899-12-30.
_SPREADSHEET_EPOCH_DAY = 25_569
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_ISO_WITH_OFFSET = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d(:?\d\d)?)$"
_DAY_AND_MONTH = r"^\s*(?:[A-Za-z]+,? )?(\d\d?)[-/.](\d\d?)[-/.]\d\d"
_TIME = r"""(?xi-u)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
    (?: (?<year_first>\d{4}) (?:[-/.]|年)? (?<month_second>\d\d?) (?:[-/.]|月)?
        (?<day_last>\d\d?) 日?
      | (?: (?<first>\d\d?) [-/.] (?<second>\d\d?) [-/.]
          | (?<day_before>\d\d?) (?:st|nd|rd|th|\.)? [-/\s]?
            (?<name_after>[a-z]{3})[a-z]*\.?,? [-/\s]?
          | (?<name_before>[a-z]{3})[a-z]*\.?\s (?<day_after>\d\d?) (?:st|nd|rd|th)?,?\s
        ) (?<year_last>\d{4}|\d\d) )
    (?: (?:T|_|,?\s+) (?<hour>\d\d?)
        (?: [:.h]? (?<minute>\d\d) (?: [:.]? (?<seconds>\d\d) (?:[.,:]\d+)? )? )?
        \s* (?: (?<half>[ap])\.?m\.? )?
        \s* (?<utc>Z|UTC|GMT)?
        (?: (?<sign>[+-]) (?<offset_hours>\d\d?) (?: :? (?<offset_minutes>\d\d) )? )?
        (?:\[[\w/+-]+\])? )?$"""
_SCHEMA = pl.Schema(
    {"micros": pl.Int64(), "zoned": pl.Boolean(), "dated": pl.Boolean(), "fault": pl.String()}
)


class AmbiguousDatesError(InputError):
    """No date shows whether the day or the month comes first."""


def read_times(
    values: pl.Series, calendar: Calendar, order: DateOrder | None, zone: ZoneInfo | None = None
) -> pl.DataFrame:
    """Columns `time`, `dated` (it was only a date) and `fault` (why a value gave no time).

    A time without an offset is in the `zone`, or else the calendar's. A bare date is always local.

    >>> read_times(pl.Series(["24/10/2019 10:03:50"]), Calendar("Europe/Lisbon"), None)["time"][0]
    datetime.datetime(2019, 10, 24, 9, 3, 50, tzinfo=zoneinfo.ZoneInfo(key='UTC'))
    """
    if _come_in_runs(values):
        runs = values.rle_id()
        firsts = values.filter(runs.diff().fill_null(1) > 0)
        return read_times(firsts, calendar, order, zone)[runs]
    parsed = _parse(values, order)
    # Not `abs`, which overflows on the least integer.
    within = pl.col("micros").is_between(_YEAR_1000, _YEAR_9000)
    micros = parsed.select(pl.when(within).then("micros")).to_series()
    if not parsed["zoned"].all():
        local = _localise(micros, zone or calendar.zone)
        if zone and parsed["dated"].any():
            local = _localise(micros, calendar.zone).zip_with(parsed["dated"], local)
        micros = micros.zip_with(parsed["zoned"], local) if parsed["zoned"].any() else local
    if not micros.has_nulls():
        return parsed.select("dated", time=micros.cast(INSTANT), fault="fault")
    unread = values.is_not_null() & micros.is_null()
    fault = pl.when(unread).then(pl.col("fault").fill_null(UNREADABLE))
    return parsed.select("dated", time=micros.cast(INSTANT), fault=fault)


def _come_in_runs(values: pl.Series) -> bool:
    """A large network's taps, in order, have the same time many rows running."""
    if values.dtype != pl.String or len(values) < _MANY_VALUES:
        return False
    sample = values.slice(len(values) // 2, _MANY_VALUES // 10)
    return (sample == sample.shift()).sum() > len(sample) * _SHARE_WORTH_SKIPPING


def join_date_and_time(dates: pl.Series, times: pl.Series) -> pl.Series:
    """One column from two. If either has both a date and a time, it stands alone.

    >>> join_date_and_time(pl.Series(["2025-06-02"] * 2), pl.Series(["8", "08:15"])).to_list()
    ['2025-06-02 8', '2025-06-02 08:15']
    """
    if times.dtype == pl.Datetime:
        return times
    date = pl.lit(_without_serials(dates.cast(pl.String).str.strip_chars()))
    date = date.str.replace(r"[T ]0?0:00(:00(\.0+)?)?Z?$| 12:00:00 AM$", "")
    # A spreadsheet stores a time of day as a moment on the first day of its calendar.
    time = pl.lit(times).cast(pl.String).str.strip_chars(" \t\xa0()")
    time = time.str.replace(r"^1899-12-3[01][T ]", "")
    is_clock = time.str.contains(CLOCK)
    time = time.str.replace(r"^(\d)(\d\d|\d{4})$", "0${1}${2}")
    joined = pl.when(date.str.contains(":", literal=True)).then(date).otherwise(date + " " + time)
    return pl.select(pl.when(is_clock).then(joined).otherwise(time)).to_series()


def _without_serials(dates: pl.Series) -> pl.Series:
    days = dates.cast(pl.Float64, strict=False)
    serial = days.is_between(*_SPREADSHEET_DAYS).fill_null(False)
    if not serial.any():
        return dates
    spelt = (days.set(~serial, None).cast(pl.Int32) - _SPREADSHEET_EPOCH_DAY).cast(pl.Date)
    return spelt.cast(pl.String).zip_with(serial, dates)


def infer_date_order(parts: Iterable[pl.Series]) -> DateOrder | None:
    """Read on until some date has a number over 12. None if no date has day and month in doubt."""
    example = None
    for values in parts:
        if values.dtype != pl.String:
            return None
        if not values.count():
            continue
        if not values.drop_nulls().head(1000).str.contains(_DAY_AND_MONTH).any():
            break
        dates = _days_and_months(values)
        if orders := _proven(dates):
            refuse_other_order(values, orders[0])
            return orders[0]
        example = example or dates.filter(pl.col("dmy") != pl.col("mdy"))["date"].sort().first()
    if example:
        raise AmbiguousDatesError(
            f"every date is ambiguous, since one like {example!s} reads both ways: give "
            "`--date-order dmy` if the day comes first, or `--date-order mdy`"
        )
    return None


def refuse_other_order(values: pl.Series, order: DateOrder) -> None:
    """A spreadsheet in the wrong locale swaps some dates, and then none can be trusted."""
    if set(_proven(_days_and_months(values))) - {order}:
        raise InputError(
            "some dates have the day first and some the month, so those like 1/2/2025 could be "
            "either: spell them all one way, or give `--date-order` to reject those of the other"
        )


def _days_and_months(values: pl.Series) -> pl.DataFrame:
    """Each distinct `date`, with its day under either order."""
    starts = values.cast(pl.String).str.strip_chars().str.head(20)
    dates = starts.str.extract(f"({_DAY_AND_MONTH}\\d*)").drop_nulls().unique()
    numbers = dates.str.extract_groups(_DAY_AND_MONTH).struct.rename_fields(["dmy", "mdy"])
    return numbers.struct.unnest().cast(pl.Int8, strict=False).with_columns(date=dates)


def _proven(dates: pl.DataFrame) -> list[DateOrder]:
    day_first, month_first = dates["dmy"] > 12, dates["mdy"] > 12
    proofs: dict[DateOrder, pl.Series] = {
        "dmy": day_first & ~month_first,
        "mdy": month_first & ~day_first,
    }
    return [order for order, proof in proofs.items() if proof.any()]


def _localise(wall: pl.Series, zone: ZoneInfo) -> pl.Series:
    """Where clocks change, a time takes the offset from before the change."""
    first, last = (
        int(end or 0) // _QUARTER_HOUR
        for end in wall.to_frame().select(pl.first().min(), last=pl.first().max()).row(0)
    )
    if last - first < len(wall) // 10:
        distinct = pl.int_range(first, last + 1, eager=True)
    else:
        distinct = (wall.drop_nulls() // _QUARTER_HOUR).unique()
    local = pl.lit(distinct * _QUARTER_HOUR)
    offsets = pl.select(local - instant(local.cast(pl.Datetime), zone).dt.epoch("us")).to_series()
    if offsets.n_unique() <= 1:
        return wall - (offsets.first() or 0)
    return wall - (wall // _QUARTER_HOUR).replace_strict(distinct, offsets, default=None)


def _parse(values: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    if isinstance(values.dtype, pl.Datetime):
        return _parsed(values.dt.epoch("us"), zoned=values.dtype.time_zone is not None)
    if values.dtype == pl.Date:
        return _parsed(values.dt.epoch("us"), zoned=False, dated=True)
    text = values.cast(pl.String)
    parsed = _parse_usual(text, order)
    if parsed["micros"].null_count() == text.null_count():
        return parsed
    left = (parsed["micros"].is_null() & text.is_not_null()).arg_true()
    distinct = text[left].unique().alias("text")
    known = _parse_any(distinct, order).with_columns(distinct)
    found = text[left].to_frame("text").join(known, on="text", how="left", maintain_order="left")
    return pl.DataFrame(parsed[name].scatter(left, found[name]) for name in _SCHEMA)


def _parsed(micros: pl.Series, *, zoned: bool, dated: bool = False) -> pl.DataFrame:
    columns = {"zoned": pl.lit(zoned), "dated": pl.lit(dated), "fault": pl.lit(None, pl.String)}
    return micros.to_frame("micros").with_columns(**columns)


def _parse_usual(text: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    """Parse the values that are spelt like one from the middle, if that is a usual spelling."""
    sample = text.slice(len(text) // 2, 8).drop_nulls()
    if sample.str.contains(_ISO_WITH_OFFSET).any():
        # Arrow reads offsets six times as fast as polars, but refuses a column for one bad value.
        with suppress(pa.ArrowInvalid):
            return _parse_iso(text)
        with suppress(pa.ArrowInvalid):
            return _parse_iso(text.set(~text.str.contains(_ISO_WITH_OFFSET), None))
    if sample.str.contains(r"^\d{10}(\d{3})?$").any():
        return _parsed(pl.select(_from_epoch(pl.lit(text))).to_series(), zoned=True)
    days = {"dmy": ["%d/%m/%Y ", "%d.%m.%Y ", "%d-%m-%Y "], "mdy": ["%m/%d/%Y "], None: []}[order]
    for day in ("%Y-%m-%d ", "%Y-%m-%dT", *days):
        for clock, length in (("%H:%M:%S", 19), ("%H:%M", 16), ("%H:%M:%S.%3f", 23)):
            if (sample.str.len_bytes() == length).any() and _strptime(sample, day + clock).count():
                micros = _strptime(text, day + clock)
                # A year of two digits would pass for one of the first century.
                odd = text.str.len_bytes() != length
                return _parsed(micros.set(odd, None) if odd.any() else micros, zoned=False)
    return _parsed(pl.repeat(None, len(text), dtype=pl.Int64, eager=True), zoned=False)


def _parse_iso(text: pl.Series) -> pl.DataFrame:
    instants = pl.Series(text.to_arrow().cast(pa.timestamp("ns", "UTC")))
    return _parsed(instants.dt.epoch("us"), zoned=True)


def _strptime(text: pl.Series, layout: str) -> pl.Series:
    return text.str.to_datetime(layout, time_unit="us", strict=False, cache=False).dt.epoch("us")


def _from_epoch(text: pl.Expr) -> pl.Expr:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by their size."""
    number = text.cast(pl.Float64, strict=False)
    micros = (
        pl.when(number < 0).then(number * 1e6)
        .when((number > 0) & (number < 1e8)).then(None)
        .when(number < 1e11).then(number * 1e6)
        .when(number.is_between(1e13, 1e14)).then(None)
        .when(number < 1e14).then(number * 1e3)
        .when(number < 1e17).then(number)
        .otherwise(number / 1e3)
    )  # fmt: skip
    compact = text.str.contains(r"^20\d{10}$")  # 202506020815 is not a moment in 1976.
    return pl.when(~compact).then(micros.cast(pl.Int64, strict=False))


def _parse_any(text: pl.Series, order: DateOrder | None) -> pl.DataFrame:
    # Each step is taken once, and the slow one, capturing, only for what will match.
    tidy = short_text(text).str.replace_all(r"\s+", " ")
    spaced = tidy.str.replace(r"^(20\d{6})(\d{4}|\d{6})$", "${1} ${2}")
    parts = spaced.set(~spaced.str.contains(_TIME), None).str.extract_groups(_TIME)
    spelt, plain = _from_parts(parts.struct.unnest(), order), pl.col("text")
    days = plain.str.replace(",", ".").cast(pl.Float64, strict=False)
    days = pl.when(days.is_between(*_SPREADSHEET_DAYS)).then(days)
    serial = ((days - _SPREADSHEET_EPOCH_DAY) * 86_400).round().cast(pl.Int64) * _SECOND
    epoch = _from_epoch(plain)
    return spelt.with_columns(text=tidy).select(
        micros=pl.coalesce(epoch, "micros", serial),
        zoned=pl.col("zoned") | epoch.is_not_null(),
        dated=(days == days.floor()).fill_null(pl.col("dated") & epoch.is_null()),
        fault="fault",
    )


def _from_parts(parts: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    def number(*names: str) -> pl.Expr:
        return pl.coalesce(names).cast(pl.Int64, strict=False)

    first, second = number("first"), number("second")
    day_first = pl.lit(order == "dmy") if order else first > 12
    in_doubt = pl.lit(order is None) & (first <= 12) & (second <= 12) & (first != second)
    named = pl.coalesce("name_after", "name_before").str.to_lowercase()
    month = pl.coalesce(
        number("month_second"),
        named.replace_strict(_MONTHS, list(range(1, 13)), default=None),
        pl.when(day_first).then(second).otherwise(first),
    )
    day = number("day_last", "day_before", "day_after")
    day = day.fill_null(pl.when(day_first).then(first).otherwise(second))
    year = number("year_first", "year_last")
    year = pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    midnight = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)

    hour, minute, seconds = (number(name).fill_null(0) for name in ("hour", "minute", "seconds"))
    half = pl.col("half").str.to_lowercase()
    # Timetables write the small hours of a service day as 24:00 to 29:59.
    sound = (hour < 30) & (minute < 60) & (seconds <= 60) & ~in_doubt.fill_null(False)
    hour = (
        pl.when(half == "p").then(hour % 12 + 12).when(half == "a").then(hour % 12).otherwise(hour)
    )
    offset = number("offset_hours").fill_null(0) * 60 + number("offset_minutes").fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    clock = ((hour * 60 + minute - offset) * 60 + seconds) * _SECOND
    return parts.select(
        micros=pl.when(sound & (offset.abs() <= 18 * 60)).then(midnight.dt.epoch("us") + clock),
        zoned=pl.coalesce("utc", "sign").is_not_null(),
        dated=pl.col("hour").is_null(),
        fault=pl.when(in_doubt).then(pl.lit(AMBIGUOUS)),
    )
