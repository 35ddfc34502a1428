from itertools import product

import numpy as np
import pytest

from tapshift.batch.salamanca.combinations import COMBINATIONS, least_squares
from tapshift.batch.salamanca.windows import combine, scores
from tests.support.rhythms import day

ACTUAL = np.array([100.0, 200.0])


def rolled(*biases_by_day):
    windows = []
    for number, biases in enumerate(biases_by_day):
        forecasts = {model: ACTUAL + bias for model, bias in biases.items()}
        windows.append(combine(day(number), forecasts, ACTUAL, windows))
    return windows


@pytest.mark.parametrize("seed", range(10))
def test_no_weights_on_a_grid_beat_constrained_least_squares(seed):
    random = np.random.default_rng(seed)
    errors = random.normal(random.normal(size=3), random.uniform(0.2, 3, 3), (30, 3)) * 10**seed
    grid = [(a, b, 50 - a - b) for a, b in product(range(51), repeat=2) if a + b <= 50]
    best = np.square(errors @ np.transpose(grid) / 50).sum(axis=0).min()
    assert np.square(errors @ least_squares(errors)).sum() <= best * (1 + 1e-9)


@pytest.mark.parametrize("name", COMBINATIONS)
@pytest.mark.parametrize("errors", [np.zeros((4, 3)), np.ones((1, 3)), np.eye(3) * [0, 1, 9]])
def test_weights_are_shares_even_of_perfect_or_identical_models(name, errors):
    weights = COMBINATIONS[name](errors)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)


def test_the_best_three_and_their_weights_come_from_earlier_days_only():
    _, second = rolled({"a": 1, "b": 2, "c": -2, "d": 50}, {"a": 90, "b": 90, "c": 90, "d": 0})
    assert second.weights["bates-granger"] == pytest.approx({"a": 2 / 3, "b": 1 / 6, "c": 1 / 6})
    assert second.forecast == pytest.approx(ACTUAL + 90)


def test_the_combination_with_the_best_record_is_chosen():
    assert rolled(*[{"a": 1, "b": 2, "c": -9}] * 3)[-1].chosen == "least-squares"


def test_scores_are_the_mean_absolute_and_squared_errors():
    table = scores(rolled({"a": 1, "b": 3}, {"a": -3}))
    assert table.filter(kind="model").rows() == [("a", "model", 2, 5, 2), ("b", "model", 3, 9, 1)]
    assert table.filter(method="mean").row(0) == ("mean", "combination", 2.5, 6.5, 2)
