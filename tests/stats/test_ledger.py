"""The limits hold at all times, against sums that are known."""

import numpy as np
import pytest

from demur.stats.ledger import Ledger
from demur.stats.sampling import draw


@pytest.mark.parametrize("chance", [0.04, 0.3, 0.9])
@pytest.mark.parametrize("surprise", [1.0, 0.6, -0.4])
def test_a_charge_is_fair_for_every_bet_whatever_the_amount(chance, surprise):
    ledger = Ledger.open(1, 0.05)
    ledger.see(np.array([[surprise]]), np.array([chance]))
    if_drawn, if_not = np.exp(ledger.bets * (surprise - ledger.charged[:, 0])), np.exp(ledger.bets * surprise)
    assert chance * if_drawn + (1 - chance) * if_not == pytest.approx(1)


@pytest.mark.parametrize("batch", [3, 200])
def test_the_limit_is_passed_at_some_time_in_few_runs_but_the_plain_estimate_in_most(batch):
    """The guesses are far too low, and the draw is the service's. Each column is a run of its own."""
    rng, runs, chance, risk = np.random.default_rng(1), 100, 0.2, 0.2
    ledger, total, estimate = Ledger.open(runs, chance), np.zeros(runs), np.zeros(runs)
    passed, estimate_passed = np.zeros(runs, bool), np.zeros(runs, bool)
    for _ in range(60):
        amounts, drawn = 1.0 * (rng.random((batch, runs)) < 0.3), np.zeros((batch, runs), bool)
        for run in range(runs):
            drawn[draw(np.full(batch, chance), rng), run] = True
        ledger.add(np.full(runs, 0.02 * batch), np.full(batch, chance))
        ledger.see((amounts - 0.02) * drawn, np.full(batch, chance))
        total += amounts.sum(axis=0)
        estimate += (0.02 + (amounts - 0.02) * drawn / chance).sum(axis=0)
        passed |= total > ledger.limits(risk)[0]
        estimate_passed |= total > estimate
    assert passed.mean() <= risk < 0.6 < estimate_passed.mean()
    assert np.median(ledger.limits(risk)[0] - total) < 4 * np.sqrt(60 * batch * 0.3 * (1 / chance - 1))


def test_an_unseen_case_counts_as_its_worst_and_a_correction_leaves_no_trace():
    chance, waiting, corrected, direct = np.array([0.1]), *(Ledger.open(1, 0.1) for _ in range(3))
    waiting.wait(np.array([[0.9]]), chance)
    for surprise, sign in ((-0.1, 1), (-0.1, -1), (0.9, 1)):
        corrected.see(np.array([[surprise]]), chance, sign)
    direct.see(np.array([[0.9]]), chance)
    assert waiting.limits(0.05)[1] == pytest.approx(direct.limits(0.05)[0])
    assert corrected.limits(0.05)[0] == pytest.approx(direct.limits(0.05)[0])


def test_cases_that_had_no_chance_are_all_taken_to_be_wrong():
    ledger = Ledger.open(1, 0.05)
    ledger.add(np.zeros(1), np.zeros(5000))
    assert 5000 < ledger.limits(0.05)[0][0] < 5200
