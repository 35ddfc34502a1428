import numpy as np
import pytest
from scipy.stats import nbinom, poisson

from tapshift.batch.baseline.level import common_level
from tapshift.batch.baseline.shape import shares_of_hour
from tapshift.batch.baseline.spread import dispersion, learn_factors
from tapshift.stream.detection.cusum import log_likelihood_ratio


@pytest.mark.parametrize("ratio", [0.15, 0.6, 1.8])
def test_the_log_likelihood_ratio_is_the_textbooks(ratio):
    counts, mean, size = np.arange(60.0), 25.0, 10.0
    changed, usual = (nbinom.logpmf(counts, size, size / (size + m)) for m in (ratio * mean, mean))
    spread = 1 + mean / size
    assert log_likelihood_ratio(counts, mean, spread, ratio) == pytest.approx(changed - usual)
    plain = poisson.logpmf(counts, ratio * mean) - poisson.logpmf(counts, mean)
    assert log_likelihood_ratio(counts, mean, 1.0, ratio) == pytest.approx(plain, abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_the_common_level_ignores_places_that_close_even_if_they_are_most(seed):
    random = np.random.default_rng(seed)
    level, closed = random.uniform(0.85, 1.15), random.random(200) < random.uniform(0, 0.7)
    expected = random.uniform(30, 900, 200)
    observed = random.poisson(expected * level * ~closed).astype(float)
    assert common_level(observed, expected, np.full(200, True)) == pytest.approx(level, abs=0.03)


@pytest.mark.parametrize("riders", [0.3, 5, 500])
@pytest.mark.parametrize("level", [0.25, 1, 2])
def test_the_common_level_follows_a_change_everywhere_however_sparse_the_counts(riders, level):
    expected = np.full(5000, float(riders))
    observed = np.random.default_rng(1).poisson(expected * level).astype(float)
    assert common_level(observed, expected, expected > 0) == pytest.approx(level, rel=0.15)


def test_a_busy_place_keeps_its_own_shape_and_a_quiet_one_takes_the_modes():
    riders = np.array([[9000.0, 200.0, 0.0], [1000.0, 1800.0, 1.0]])
    shares = shares_of_hour(riders)
    assert shares.sum(axis=0) == pytest.approx(1)
    assert shares[0] == pytest.approx([0.9, 0.1, 0.76], abs=0.02)


def test_each_place_and_side_gets_the_spread_that_it_has_shown():
    random = np.random.default_rng(1)
    mean = np.full((28, 96, 3), 200.0)
    observed = random.poisson(mean).astype(float)
    observed[..., 1] = random.normal(200, 30, (28, 96))
    observed[::4, 72:80, 2] *= 2  # A stadium empties on one evening in four.
    by_hour = (one.reshape(28, 24, 4, 3) for one in (observed, mean, mean > 0))
    factors = learn_factors(*by_hour, np.full(28, True))
    below, above = (dispersion(factor, mean[0, :24]) for factor in factors)
    assert np.median(below, axis=0)[:2] == pytest.approx([1, 30**2 / 200], rel=0.2)
    assert above[18, 2] > 5 * max(below[18, 2], above[6, 2])
