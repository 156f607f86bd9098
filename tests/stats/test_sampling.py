import numpy as np
import pytest

from demur.stats.sampling import Chances, RecentDoubts, draw

DOUBTS = np.random.default_rng(0).beta(0.2, 5, 20_000)


def chances_in_batches(doubts, size, rate, tilt=0.5):
    recent = RecentDoubts()
    return np.concatenate([recent.chances(part, rate, tilt).of(part) for part in np.split(doubts, len(doubts) // size)])


@pytest.mark.parametrize("size", [1, 20, 1000])
@pytest.mark.parametrize("rate", [0.02, 0.5])
def test_the_mean_chance_is_the_rate_whatever_the_size_of_the_batches(size, rate):
    chances = chances_in_batches(DOUBTS, size, rate)
    assert chances.mean() == pytest.approx(rate, rel=0.01)
    assert rate / 2 <= chances.min() < chances.max() <= 1
    assert np.corrcoef(chances, DOUBTS)[0, 1] > 0.9


def test_large_batches_of_unlike_doubts_each_get_the_rate():
    chances = chances_in_batches(np.sort(DOUBTS), 1000, 0.02)
    np.testing.assert_allclose(chances.reshape(-1, 1000).mean(axis=1), 0.02)


@pytest.mark.parametrize("rate", [0, 1])
def test_a_rate_of_0_or_1_holds_for_every_decision(rate):
    chances = chances_in_batches(DOUBTS[:2000], 100, rate)
    assert set(chances) == {rate}
    assert len(draw(chances, np.random.default_rng(0))) == 2000 * rate


@pytest.mark.parametrize("doubt", [0.0, np.nan])
def test_a_model_without_doubts_is_audited_evenly(doubt):
    assert RecentDoubts().chances(np.full(5, doubt), 0.1, 0.5) == Chances.even(0.1)


def test_each_place_is_drawn_with_its_own_chance_and_the_number_drawn_is_their_sum_rounded():
    rng, chances = np.random.default_rng(0), np.array([0.02, 0.5, 1, 0, 0.1, 0.9])
    draws = [draw(chances, rng) for _ in range(10_000)]
    np.testing.assert_allclose(np.bincount(np.concatenate(draws)) / 10_000, chances, atol=0.012)
    assert set(map(len, draws)) == {2, 3}
