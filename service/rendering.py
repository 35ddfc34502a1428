"""A report as a table, CSV or JSON, with users' text kept as text in each."""

import textwrap
from collections.abc import Callable
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

import orjson
import polars as pl
import polars.selectors as cs
from pydantic import BaseModel

from tapshift.daytypes import DayType
from tapshift.periods import HourBand, Period
from tapshift.service.report import Block, Report
from tapshift.zones import iso_8601, zone_named

Format = Literal["table", "csv", "json"]
Form = Literal[Format, "arrow"]  # The Python library takes the rows with their types.

_LINE_WIDTH = 100
_WIDE_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_CONTROL_CHARACTER = r"\p{Cc}"
_JSON_OPTIONS = (
    orjson.OPT_APPEND_NEWLINE
    | orjson.OPT_NON_STR_KEYS
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
    | orjson.OPT_SERIALIZE_NUMPY
)


def render(report: Report, form: Form, timezone: str) -> bytes:
    if form == "json":
        return to_json(report.rows if report.document is None else report.document, timezone)
    if form == "arrow":
        local = report.rows.with_columns(cs.datetime(time_zone="*").dt.convert_time_zone(timezone))
        return local.write_ipc_stream(None).getvalue()
    if form == "csv":
        return for_spreadsheets(report.rows, timezone).write_csv().encode()
    blocks = report.blocks or [Block(table=report.rows)]
    texts = filter(None, (_block_text(block, timezone) for block in blocks))
    return "\n".join(f"{text}\n" for text in texts).encode()


def to_json(document: object, timezone: str) -> bytes:
    def simplify(value: object) -> object:
        match value:
            case pl.DataFrame() if all(map(_is_plain, value.dtypes)):
                return orjson.Fragment(with_local_times(value, timezone).write_json())
            case pl.DataFrame():
                return value.to_dicts()
            case pl.Series():
                return value.to_list()
            case BaseModel():
                return value.model_dump()
            case datetime():
                return value.astimezone(ZoneInfo(timezone)).isoformat(timespec="seconds")
            case date() | Period() | HourBand() | DayType():
                return str(value)
        return vars(value)

    return orjson.dumps(document, default=simplify, option=_JSON_OPTIONS)


def _is_plain(dtype: pl.DataType) -> bool:
    """Whether polars can write it as JSON, with no time inside it to be made local."""
    if isinstance(dtype, pl.List):
        return dtype.inner.is_numeric() or dtype.inner == pl.String
    return not dtype.is_nested()


def with_local_times(frame: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """Instants as ISO 8601 text in the network's zone."""

    def spell(times: pl.Series) -> pl.Series:
        return pl.select(iso_8601(pl.lit(times), zone_named(timezone))).to_series()

    instants = frame.select(cs.datetime(time_zone="*"))
    return frame.with_columns(_by_distinct_value(column, spell) for column in instants)


def for_spreadsheets(frame: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """A frame fit for CSV: an apostrophe keeps a spreadsheet from running text as a formula."""

    def defuse(texts: pl.Series) -> pl.Series:
        runs = texts.str.contains(r"^\s*[=+\-@]") & ~texts.str.contains(r"^[+-]?[\d.]*$")
        return ("'" + texts).zip_with(runs.fill_null(False), texts)

    frame = _flattened(frame)
    texts = (_by_distinct_value(column, defuse) for column in frame.select(cs.string()))
    return with_local_times(frame.with_columns(texts), timezone)


def _by_distinct_value(column: pl.Series, spell: Callable[[pl.Series], pl.Series]) -> pl.Series:
    # Times and places repeat thousands of times over.
    distinct = column.drop_nulls().unique()
    return column.replace_strict(distinct, spell(distinct), default=None, return_dtype=pl.String)


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(
        cs.list().cast(pl.List(pl.String)).list.join("|"),
        (cs.categorical() | cs.enum()).cast(pl.String),
    )


def _block_text(block: Block, timezone: str) -> str:
    prose = pl.Series([block.title, *block.sentences], dtype=pl.String)
    title, *sentences = prose.str.replace_all(_CONTROL_CHARACTER, " ")
    lines = [title, "-" * len(title)] if title else []
    lines += [textwrap.fill(text, _LINE_WIDTH, subsequent_indent="  ") for text in sentences]
    if block.table is not None and not block.table.is_empty():
        lines += [""] * bool(sentences) + [_table_text(block.table, timezone)]
    return "\n".join(lines)


def _table_text(frame: pl.DataFrame, timezone: str) -> str:
    frame = with_local_times(_flattened(frame), timezone)
    columns = pl.DataFrame([_aligned(column) for column in frame])
    rows = pl.concat_str(pl.all(), separator="  ").str.strip_chars_end()
    return str(columns.select(rows.str.join("\n")).item())


def _aligned(column: pl.Series) -> pl.Series:
    """The column as padded text, under its heading."""
    if column.dtype.is_float():
        column = column.cast(pl.Float64).fill_nan(None)
        column = column.round(2).zip_with(column.abs() >= 1, column.round_sig_figs(3))
    cells = pl.Series(column.name, [column.name]).append(column.cast(pl.String).fill_null(""))

    def pad(texts: pl.Series) -> pl.Series:
        text = pl.first().str.replace_all(_CONTROL_CHARACTER, " ")
        extra = text.str.count_matches(_WIDE_CHARACTER)
        length = (text.str.len_chars() + extra).max() - extra
        padded = (
            text.str.pad_start(length) if column.dtype.is_numeric() else text.str.pad_end(length)
        )
        return texts.to_frame().select(padded).to_series()

    return _by_distinct_value(cells, pad)
