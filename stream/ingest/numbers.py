"""Numbers of riders, however they are spelt."""

from collections.abc import Iterable, Sequence

import polars as pl

from tapshift.errors import InputError
from tapshift.settings.mapping import DecimalMark

# Each shows that MARK cannot separate thousands: 5.0, 5.0000, 0.500, 1328.000, 1,328.000.
_IS_DECIMAL = r"MARK(\d\d?|\d{4,})$|^-?0MARK|\d{4}MARK|\dOTHER\d{3}MARK|OTHER\d{3}OTHER"
_NOT_GIVEN = ["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]  # noqa: RUF001
_LONGEST_VALUE = 100
# Among other characters are some that normalise to eighteen, which makes garbage costly to refuse.
_NEVER_IN_A_VALUE = r"[^\x00-\x7f\s\uff01-\uff5e\u2013\u2014\u2019\u2212年月日]"


class AmbiguousNumbersError(InputError):
    """No number shows whether the point is a decimal one."""


def read_numbers(values: pl.Series, mark: DecimalMark | None) -> pl.Series:
    """Floats: null where nothing was given, and NaN for what is not a number.

    >>> read_numbers(pl.Series(["1.328,00", "7", "", "many"]), "comma").to_list()
    [1328.0, 7.0, None, nan]
    """
    if values.dtype.is_numeric():
        return values.cast(pl.Float64).fill_nan(None)
    text = values.cast(pl.String)
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole.cast(pl.Float64)
    decimal, group = (",", r"\.") if mark == "comma" else (".", ",")
    separator = rf"[{group}\s'’]"  # noqa: RUF001
    plain = short_text(text).str.replace("\u2212", "-")
    plain = plain.str.replace(r"^\((.+)\)$|^(\d.*)-$", "-${1}${2}")
    grouped = plain.fill_null("").str.contains(
        rf"^[+-]?\d{{1,3}}({separator}\d{{2,3}})*{separator}\d{{3}}(\D|$)"
    )
    digits = plain.str.replace_all(separator, "").zip_with(grouped, plain)
    number = digits.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return number.fill_null(float("nan")).set(~_is_given(plain), None)


def blanked(values: pl.Series, markers: Sequence[str]) -> pl.Series:
    """Null in place of each marker, however a number among them is spelt.

    >>> blanked(pl.Series(["-1.0", " <5", "7"]), ["-1", "<5"]).to_list()
    [None, None, '7']
    """
    if not markers:
        return values
    numbers = read_numbers(pl.Series(markers), None).drop_nulls().drop_nans()
    marked = values.cast(pl.String).str.strip_chars().is_in([one.strip() for one in markers])
    marked |= read_numbers(values, None).is_in(numbers.implode())
    return values.set(marked.fill_null(False), None)


def _is_given(text: pl.Series) -> pl.Series:
    return ~text.str.to_lowercase().is_in(_NOT_GIVEN).fill_null(True)


def short_text(text: pl.Series) -> pl.Series:
    """Trimmed, with full-width digits made plain, and `?` for what no time or number could be."""
    text = text.str.strip_chars()
    hopeless = (text.str.len_bytes() > _LONGEST_VALUE) | text.str.contains(_NEVER_IN_A_VALUE)
    return text.set(hopeless, "?").str.normalize("NFKC").str.strip_chars()


def infer_decimal_mark(parts: Iterable[pl.Series]) -> DecimalMark | None:
    """Read on until a value settles it. Otherwise riders are whole, so a mark sets off thousands.

    >>> infer_decimal_mark([pl.Series(["1.328", "950"])])
    'comma'
    """
    dotted, bare = None, False
    for values in parts:
        if values.dtype != pl.String:
            continue
        text = values.drop_nulls().unique().str.strip_chars()
        if text.str.contains(_IS_DECIMAL.replace("MARK", r"\.").replace("OTHER", ",")).any():
            return "point"
        if text.str.contains(_IS_DECIMAL.replace("MARK", ",").replace("OTHER", r"\.")).any():
            return "comma"
        dotted = dotted or text.filter(text.str.contains(r"^\d+\.\d{3}$")).sort().first()
        bare = bare or text.str.contains(r"^\d+$").any()
    if dotted and not bare:
        raise AmbiguousNumbersError(
            f"every number is ambiguous, since one like {dotted!s} reads both ways: give "
            "`--decimal-mark comma` if the point sets off thousands, or `--decimal-mark point`"
        )
    return "comma" if dotted else None
