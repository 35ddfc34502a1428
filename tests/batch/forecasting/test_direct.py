from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from tapshift.batch.forecasting.direct import direct_forecast, expected_riders
from tapshift.calendar import Calendar
from tapshift.errors import NotEnoughDataError
from tests.support.ridership import at, daily, error, sampled, scaled, true_means

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MEANS = true_means(49)
COUNTS = sampled(MEANS)


def ahead(history, start, hours=24, **options):
    return direct_forecast(history, start, start + timedelta(hours=hours), boost=False, **options)


def mean_error(history, means, start, hours=24, stops=slice(None), **options):
    end = start + timedelta(hours=hours)
    expected = expected_riders(history, start, end, **options).values
    return error(expected[:, stops], means.between(start, end).values[:, stops])


def test_a_week_ahead_is_close_to_the_true_means():
    assert mean_error(COUNTS, MEANS, at(42), 168) < 0.04


def test_the_cheap_expectation_is_the_forecasts_mean():
    expected = expected_riders(COUNTS, at(30, 9), at(32))
    assert np.array_equal(expected.values, direct_forecast(COUNTS, at(30, 9), at(32)).mean)


def test_quiet_stops_do_far_better_than_their_own_average():
    means = true_means(29, stops=80, peak=1)
    counts = sampled(means)
    own = np.mean([counts.between(at(day, 3), at(day + 1, 3)).values for day in (0, 7, 14, 21)], 0)
    own_error = error(own, means.between(at(28, 3), None).values)
    assert mean_error(counts, means, at(28, 3)) < 0.4 * own_error


def test_quiet_stops_have_medians_of_zero_and_means_that_add_up():
    means = true_means(29, stops=200, peak=0.2)
    forecast = ahead(sampled(means), at(28, 3))
    assert forecast.median.sum() < 0.02 * forecast.mean.sum()
    assert forecast.mean.sum() == pytest.approx(means.values[-24:].sum(), rel=0.15)


@pytest.mark.parametrize("noise", [0.03, 0.25])
def test_intervals_cover_nine_in_ten_on_each_day_ahead(noise):
    counts = sampled(true_means(49, stops=60), noise=noise)
    forecast, truth = ahead(counts, at(42, 3), 168), counts.values[-168:]
    inside = np.ma.array(
        (forecast.lower <= truth) & (truth <= forecast.upper), mask=forecast.mean < 20
    )
    by_day = inside.reshape(7, -1).mean(axis=1)
    assert by_day.min() >= 0.85 and by_day.max() <= 0.95


def test_counts_from_the_start_on_change_nothing():
    start = at(35, 9) + timedelta(minutes=20)
    one = direct_forecast(COUNTS, start, at(37))
    other = direct_forecast(scaled(COUNTS, 50, at(35, 9)), start, at(37))
    assert one.frame().equals(other.frame())


def test_the_first_day_does_not_depend_on_how_many_follow():
    week, day = ahead(COUNTS, at(35), 168), ahead(COUNTS, at(35))
    assert np.allclose(week.mean[:24], day.mean, rtol=1e-4)
    assert abs(week.upper[:24] - day.upper).sum() <= 2


def test_one_day_of_data_gives_a_labelled_forecast_with_wide_weekends():
    forecast = ahead(COUNTS, at(1, 3), 168)
    assert set(forecast.methods) == {"short history"}
    assert error(forecast.mean[:24], MEANS.values[24:48]) < 0.12
    width = (forecast.upper - forecast.lower).reshape(7, -1).sum(1) / forecast.mean.reshape(
        7, -1
    ).sum(1)
    assert width[4] > 2 * width[0]


def test_no_data_before_the_start_is_refused():
    with pytest.raises(NotEnoughDataError):
        ahead(COUNTS, at(0))


def test_days_without_data_are_missing_not_zero():
    assert mean_error(scaled(COUNTS, np.nan, at(28, 3), at(41, 3)), MEANS, at(42)) < 0.05


def test_a_start_long_after_the_data_keeps_the_weekdays():
    assert mean_error(COUNTS.between(None, at(21)), MEANS, at(42), 168) < 0.05


@pytest.mark.parametrize("stops", [slice(None), slice(2, 3)])
@pytest.mark.parametrize("factor", [0.1, 3])
def test_one_odd_day_does_not_bend_the_next_nor_the_next_week(factor, stops):
    history = scaled(COUNTS, factor, at(36, 3), at(37, 3), stops)
    assert mean_error(history, MEANS, at(37, 3), stops=stops) < 0.11
    undisturbed = mean_error(COUNTS, MEANS, at(43, 3), stops=stops)
    assert mean_error(history, MEANS, at(43, 3), stops=stops) < undisturbed + 0.03


@pytest.mark.parametrize("stops", [slice(None), slice(2, 3)])
@pytest.mark.parametrize("factor", [0.25, 2.5])
def test_a_lasting_change_is_followed_within_three_days(factor, stops):
    history, means = (scaled(grid, factor, at(35, 3), stops=stops) for grid in (COUNTS, MEANS))
    for day in (38, 39, 42, 45):
        assert mean_error(history, means, at(day, 3), stops=stops) < 0.1


def test_a_spell_of_low_demand_leaves_no_trace_once_over():
    history = scaled(COUNTS, 0.3, at(29, 3), at(37, 3), stops=slice(2, 3))
    assert mean_error(history, MEANS, at(38, 3), 168, stops=slice(2, 3)) < 0.08


def test_excluded_counts_teach_nothing():
    mask = scaled(COUNTS, -1, at(30, 3), stops=slice(4)).values < 0
    mask[-19 * 24 :, :4] = True
    history = scaled(COUNTS, 0.3, at(30, 3), stops=slice(4))
    assert mean_error(history, MEANS, at(42), exclude=mask) < 0.04


def test_a_wet_morning_lowers_the_next_hours():
    history = scaled(COUNTS, 0.7, at(37, 3))
    forecast, usual = ahead(history, at(37, 11)), ahead(COUNTS, at(37, 11))
    ratio = forecast.mean.sum(axis=1) / usual.mean.sum(axis=1)
    assert ratio[0] < 0.82 < ratio[8] < 0.95 < ratio[21]


class TestCalendar:
    FIRST, JUNE_10 = date(2025, 4, 7), date(2025, 6, 10)

    @pytest.mark.parametrize("kept", [True, False])
    def test_a_holiday_follows_what_the_network_did_on_the_last_ones(self, kept):
        means = true_means(70, first=self.FIRST, holidays=kept)
        assert mean_error(sampled(means), means, at(self.JUNE_10, 3)) < 0.08

    def test_the_week_after_a_holiday_is_ordinary(self):
        means = true_means(77, first=self.FIRST)
        assert mean_error(sampled(means), means, at(self.JUNE_10 + timedelta(days=7), 3)) < 0.05

    def test_a_first_holiday_is_nearer_a_sunday_and_its_interval_holds_it(self):
        means = true_means(28, first=date(2025, 5, 19))
        start = at(self.JUNE_10, 3)
        forecast = ahead(sampled(means), start)
        holiday = means.between(start, start + timedelta(days=1)).values
        assert forecast.mean.sum() < 0.65 * means.values[:24].sum()
        assert ((forecast.lower <= holiday.round()) & (holiday <= forecast.upper)).mean() > 0.8

    def test_a_sunday_worked_in_exchange_for_a_holiday_is_a_working_day(self):
        shanghai = Calendar("Asia/Shanghai", "CN")
        means = true_means(28, first=date(2024, 3, 4), calendar=shanghai)
        forecast = ahead(sampled(means), at(date(2024, 4, 7), 3, shanghai))
        assert error(forecast.mean, means.values[:24]) < 0.05

    def test_a_weekend_on_friday_and_saturday_is_learned(self):
        means = true_means(42, calendar=Calendar("Asia/Riyadh"), rest=(5, 4))
        assert mean_error(sampled(means), means, at(35), 160) < 0.05

    @pytest.mark.parametrize(("day", "hours"), [(date(2025, 3, 30), 23), (date(2025, 10, 26), 25)])
    def test_profiles_keep_to_the_local_clock_when_it_changes(self, day, hours):
        means = true_means(32, first=day - timedelta(days=27))
        counts = sampled(means)
        assert (
            direct_forecast(counts, at(day), at(day + timedelta(days=1))).intervals.height == hours
        )
        for start in (day, day + timedelta(days=2)):
            assert mean_error(counts, means, at(start), 48) < 0.05

    def test_daily_counts_get_daily_forecasts(self):
        forecast = direct_forecast(daily(COUNTS), at(42, 3), at(49, 3))
        assert error(forecast.median, MEANS.values[-168:].reshape(7, 24, -1).sum(axis=1)) < 0.03


class TestOddStops:
    def beside_ordinary_stops(self, column, day=42):
        """The odd stop's forecast and label, having checked that the others are unmoved."""
        values = np.column_stack([COUNTS.values, column]).astype(np.float32)
        forecast = ahead(replace(COUNTS, stops=(*COUNTS.stops, "odd"), values=values), at(day, 3))
        assert error(forecast.mean[:, :-1], ahead(COUNTS, at(day, 3)).mean) < 0.01
        assert set(forecast.methods[:-1]) == {"direct"}
        return forecast.median[:, -1], forecast.methods[-1]

    def like_the_first(self, factor, start=None, end=None):
        return scaled(sampled(MEANS, seed=1), factor, start, end).values[:, 0]

    def test_constant(self):
        median, label = self.beside_ordinary_stops(np.full(len(COUNTS.values), 7))
        assert (set(median), label) == ({7}, "constant")

    @pytest.mark.parametrize("day", [10, 35, 41])
    def test_all_zero_but_one_spike(self, day):
        spike = np.arange(len(COUNTS.values)) == day * 24 + 6
        median, label = self.beside_ordinary_stops(spike * 100_000)
        assert (median.max(), label) == (0, "rarely used")

    def test_identical_to_another(self):
        median, _ = self.beside_ordinary_stops(COUNTS.values[:, 0])
        assert error(median, ahead(COUNTS, at(42, 3)).median[:, 0]) < 0.02

    @pytest.mark.parametrize("opened", [37, 43])
    def test_just_opened(self, opened):
        day = 42 if opened == 37 else 44
        median, label = self.beside_ordinary_stops(self.like_the_first(0, end=at(opened, 3)), day)
        assert label == "short history"
        assert error(median, MEANS.values[:24, 0]) < 0.15

    @pytest.mark.parametrize("closed", [20, 36, 42])
    def test_closed(self, closed):
        median, label = self.beside_ordinary_stops(self.like_the_first(0, at(closed, 3)), 44)
        assert (median.max(), label) == (0, "closed")

    def test_reopened_after_three_weeks(self):
        median, _ = self.beside_ordinary_stops(self.like_the_first(0, at(21, 3), at(42, 3)), 43)
        assert error(median, MEANS.values[:24, 0]) < 0.1

    def test_closed_at_weekends_only(self):
        column = self.like_the_first(1) * (COUNTS.intervals["day"].dt.weekday() < 6).to_numpy()
        monday, label = self.beside_ordinary_stops(column)
        assert error(monday, MEANS.values[:24, 0]) < 0.1 and label == "direct"
        assert self.beside_ordinary_stops(column, 47)[0].max() <= 1


@pytest.mark.parametrize("seed", range(60))
def test_any_history_gives_finite_ordered_riders(seed):
    random = np.random.default_rng(seed)
    days = int(random.choice([1, 2, 3, 5, 9, 20]))
    first = date(2024, 12, 15) + timedelta(days=int(random.integers(130)))
    means = true_means(days, int(random.integers(1, 6)), 10 ** random.uniform(0, 6), first)
    history = sampled(means, seed, noise=random.uniform(0.02, 2))
    history.values[random.random(history.values.shape) < random.choice([0, 0.5, 0.97])] = 0
    history.values[0, 0] += 1
    if seed % 4 == 0:
        history = daily(history)
        history.values[0] = np.nan_to_num(history.values[0])
    history.values[1:][random.random(len(history.values) - 1) < random.choice([0, 0.3])] = np.nan
    exclude = random.random(history.values.shape) < random.choice([0, 0.3, 1])
    start = history.intervals["time"][-1] + timedelta(hours=int(random.integers(25, 60)))
    start -= timedelta(hours=23 * (seed % 4 == 1) * (days > 1) * 2)
    forecast = ahead(history, start, 100, exclude=exclude)
    assert np.isfinite([forecast.mean, forecast.upper]).all() and (forecast.mean >= 0).all()
    assert (forecast.lower >= 0).all()
    assert (forecast.lower <= forecast.median).all() and (forecast.median <= forecast.upper).all()
