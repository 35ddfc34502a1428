"""No value may panic a reader, or change what its neighbours are read as."""

import random
from datetime import UTC, datetime

import polars as pl
import pytest

from tapshift.calendar import Calendar
from tapshift.stream.ingest.numbers import read_numbers
from tapshift.stream.ingest.times import join_date_and_time, read_times
from tests.support.taps import take, total

LISBON = Calendar("Europe/Lisbon")
MOMENT = datetime(2019, 10, 24, 14, 3, 50, tzinfo=UTC)
TIMES = [
    "2019-10-24 15:03:50",
    "2019-10-24T14:03:50Z",
    "24/10/2019 3:03:50 PM",
    "1571925830",
    "20191024150350",
    "Thu, 24 Oct 2019 14:03:50 GMT",
]
EXTREMES = [
    *(
        str(sign * 2**power + step)
        for sign in (1, -1)
        for power in (31, 63, 64)
        for step in (-1, 0)
    ),
    *("-9223372036854.775808", "9223372036854.775807", "-9223372036854775.808", "-1e13", "-0"),
    *("1e308", "-1e308", "1e-320", "inf", "-inf", "nan", "9" * 400, "\ufdfa" * 50, "\0", ""),
    *("0000-00-00 00:00:00", "0000-01-01T00:00:00+23:59", "9999-12-31T23:59:60-23:59"),
    *("+262143-12-31 23:59", "-262144-01-01 00:00", "2262-04-12T00:00:00Z", "\u0662" * 8),
]


def mutants(chance, seeds, number):
    for _ in range(number):
        text = chance.choice(seeds)
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(text) + 1)
            piece = chance.choice([*"0199 -+:.,/eTZ()年\uff19", "", chance.choice(EXTREMES)])
            text = text[:at] + piece + text[at + chance.randrange(3) :]
        yield text


@pytest.mark.parametrize("order", [None, "dmy"])
@pytest.mark.parametrize("usual", TIMES)
def test_each_text_gives_a_time_or_a_fault(usual, order):
    odd = [*EXTREMES, *mutants(random.Random(usual), TIMES + EXTREMES, 2000)]
    values = pl.Series([*odd, *[usual] * (len(odd) + 20)])
    for column in (values, join_date_and_time(values.reverse(), values)):
        times = read_times(column, LISBON, order)
        assert (times["time"].is_null() == times["fault"].is_not_null()).all()
        assert all(999 <= time.year <= 9000 for time in times["time"].drop_nulls())
    assert set(read_times(values, LISBON, order)["time"][len(odd) :]) == {MOMENT}


@pytest.mark.parametrize(
    "kind", [pl.Int64, pl.Float64, pl.Datetime("ms"), pl.Datetime("us", "UTC")]
)
def test_extreme_typed_values_give_no_time(kind):
    times = read_times(pl.Series([-(2**63), 2**63 - 1]).cast(kind), LISBON, None)["time"]
    assert all(time.year > 2200 for time in times.drop_nulls())


@pytest.mark.parametrize("mark", [None, "comma"])
def test_each_text_gives_a_number_or_none(mark):
    odd = list(mutants(random.Random(1), ["1,328.00", "1.328,5", "(7)", *EXTREMES], 5000))
    numbers = read_numbers(pl.Series([*odd, "1328"]), mark)
    assert numbers[-1] == 1328
    for text, number in zip(odd, numbers, strict=False):
        if text.isascii() and text.isdigit() and len(text) < 16:
            assert number == int(text)


@pytest.mark.parametrize("field", ["time", "riders"])
def test_an_extreme_value_costs_only_its_tap(workspace, field):
    tap = {"time": "2025-11-04 08:10", "stop": "A", "riders": "1"}
    extremes = ["-9223372036854.775808", "-9223372036854775808", "1e308", "inf", "9" * 400]
    for value in extremes:
        assert take(workspace, [tap, tap | {field: value}]).rejected == 1
    assert total(workspace) == len(extremes)
