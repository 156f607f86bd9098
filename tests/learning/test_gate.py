"""The gate, on generated versions whose worth is known. A tenth of the served version's answers are audited."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit

from demur.bundle.settings import Learning
from demur.learning.plan import Trial, next_step
from demur.shadow import skill


def outcome(seed, served_noise, shadow_noise, shadow_scale=1.0, scrambled=0.0, state="shadow", steps=20):
    """The state that a trial ends in, when it is looked at after every 100 decisions. None if it does not end."""
    rng, so_far = np.random.default_rng(seed), [np.zeros(skill.LAYOUT.itemsize // 8)]
    for _ in range(steps):
        odds = rng.normal(0, 4, 100)
        truth = np.where(rng.random(100) < scrambled, rng.random(100) < 0.5, rng.random(100) < expit(odds)).astype(int)
        said = [odds + rng.normal(0, served_noise, 100), shadow_scale * (odds + rng.normal(0, shadow_noise, 100))]
        both = skill.opinions(*(((each > 0).astype(int), expit(-abs(each))) for each in said))
        chance = np.where(abs(said[0]) < 2, 1, 0.1)
        sent = rng.random(100) < chance
        for sums in (skill.of_decisions(both, chance, sent), skill.of_labels(both[sent], chance[sent], truth[sent])):
            so_far[-1] += sums.reshape(1).view("<f8")
        judged = skill.judge(np.array(so_far).view(skill.LAYOUT)[:, 0])
        if step := next_step(Trial(state, False, 0, judged), Learning(promote="auto"), 0):
            return step.state
    return None


def count(ending, runs=20, **how):
    return sum(outcome(seed, **how) == ending for seed in range(runs))


@pytest.mark.parametrize("doubt", [0.0, 0.07, 0.3, 0.5])
def test_the_risk_is_that_of_chows_rule_averaged_over_costs(doubt):
    both = skill.opinions((np.array([0]), np.array([doubt])), (np.array([1]), np.array([doubt])))
    expected = [2 * quad(lambda c, w=wrong: c if c < doubt else w, 0, 0.5, points=[doubt])[0] for wrong in (0, 1)]
    assert skill.of_labels(both, np.ones(1), np.array([0]))["risks"].tolist() == pytest.approx(expected)


def test_a_better_shadow_passes_and_a_worse_one_does_not():
    assert count("promoted", served_noise=2.5, shadow_noise=0.5) >= 18
    assert count("promoted", served_noise=0.5, shadow_noise=1.5) <= 1


def test_scrambled_labels_do_not_pass_a_shadow_that_only_doubts_more():
    assert count("promoted", served_noise=0.5, shadow_noise=1.0, shadow_scale=0.4, scrambled=0.3) <= 1


def test_only_a_version_that_is_worse_is_rolled_back():
    assert count("rolled_back", state="promoted", served_noise=3, shadow_noise=0.5, steps=40) >= 16
    assert count("rolled_back", state="promoted", served_noise=1, shadow_noise=1) <= 2


def test_a_trial_is_not_ended_by_labels_that_say_nothing_of_it():
    nothing, often = skill.judge(np.zeros(1, skill.LAYOUT)), Learning(every_labels=50)
    for state in ("shadow", "promoted"):
        assert next_step(Trial(state, False, 900, nothing), often, 900) is None  # a backlog
        assert next_step(Trial(state, False, 0, nothing, idle=True), often, 900) is None  # they came during training
        assert next_step(Trial(state, False, 900, nothing, idle=True), often, 900)


def test_a_ready_version_follows_the_setting_and_an_objection_holds_it_back():
    better = skill.Skill(500, 100, 0, (0.2, 0.1), (0.2, 0.1), frozenset({skill.Claim.SHADOW_NOT_WORSE}))
    assert next_step(Trial("ready", False, 0, better), Learning(), 0) is None
    assert next_step(Trial("ready", False, 0, better), Learning(promote="auto"), 0).state == "promoted"
    assert next_step(Trial("shadow", False, 0, better, "It would refuse."), Learning(promote="auto"), 0) is None
