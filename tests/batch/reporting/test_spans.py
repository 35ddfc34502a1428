from datetime import date, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from tapshift.batch.reporting.spans import latest, period_before, year_before
from tapshift.periods import Period

DAYS = st.dates(date(2000, 1, 1), date(2100, 1, 1))


@settings(derandomize=True, max_examples=50)
@given(DAYS, st.integers(0, 26))
def test_a_short_span_is_held_against_the_same_weekdays(first, more):
    period = Period(first, first + timedelta(more))
    for earlier in period_before(period), year_before(period):
        assert earlier.last < period.first
        assert [day.weekday() for day in earlier.days()] == [day.weekday() for day in period.days()]


@settings(derandomize=True, max_examples=50)
@given(DAYS, st.sampled_from(["week", "month"]))
def test_weeks_and_months_follow_each_other_without_a_gap(day, cycle):
    period = latest(cycle, day)
    assert period.last <= day and latest(cycle, period.last) == period
    assert latest(cycle, period.first - timedelta(1)) == period_before(period)
    assert period_before(period).last + timedelta(1) == period.first


def test_two_years_are_not_held_against_one_of_themselves():
    assert str(year_before(Period.parse("2024-01-01..2025-12-31"))) == "2022-01-01..2023-12-31"
    assert str(year_before(Period.parse("2024-02-01..2024-02-29"))) == "2023-02-01..2023-02-28"
