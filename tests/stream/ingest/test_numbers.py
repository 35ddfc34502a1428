import polars as pl
import pytest

from tapshift.errors import InputError
from tapshift.stream.ingest.numbers import infer_decimal_mark, read_numbers


@pytest.mark.parametrize(
    "column",
    [
        ["1328", "7"],
        ["1,328", "7"],
        ["1.328", "7"],
        ["1.328,00", "7,00"],
        ["1,328.00", "7.00"],
        ["1328.000", "7.000"],
        ["1328,0", "7,0"],
        ["1 328", " 7 "],
        ["1\u202f328", "+7"],
        ["1'328", "7"],
        ["1.328e3", "7.0"],
    ],
)
def test_every_spelling_is_the_same_number(column):
    values = pl.Series(column)
    assert read_numbers(values, infer_decimal_mark([values])).to_list() == [1328, 7]


def test_a_point_before_three_digits_everywhere_is_not_guessed():
    with pytest.raises(InputError, match="--decimal-mark"):
        infer_decimal_mark([pl.Series(["2.000", "5.000"])])


def test_a_mark_in_the_wrong_place_is_not_a_number():
    assert read_numbers(pl.Series(["1,32", "1,2,3"]), "point").is_nan().all()
