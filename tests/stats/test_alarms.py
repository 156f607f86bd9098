import numpy as np
import pytest

from demur.stats import alarms
from tests.support.alarm_simulation import DAY, SCENARIOS, first_alarms

NOW = 1_800_000_123.0


def test_a_model_at_its_target_seldom_alarms_where_the_interval_alone_often_would():
    rng, scenario = np.random.default_rng(0), SCENARIOS["error rate 2%, audits by doubt"]
    months = [first_alarms(rng, scenario, scenario.target, scenario.target, new=i % 2) for i in range(40)]
    by_interval, by_test = np.isfinite(months).mean(axis=0)
    assert by_test <= 0.05 < 0.3 < by_interval


@pytest.mark.parametrize("name", SCENARIOS)
def test_four_times_the_target_alarms_within_a_week(name):
    scenario = SCENARIOS[name]
    _, step = first_alarms(np.random.default_rng(0), scenario, 0, 4 * scenario.target, 7 * DAY)
    assert step <= 7 * DAY


@pytest.mark.parametrize("window", [60, 40 * 86_400])
def test_the_bets_that_are_looked_at_in_a_month_stake_at_most_1(window):
    highest = {}
    for now in np.r_[NOW : NOW + 31 * 86_400 : 3600]:
        for start, stake in zip(*(column.tolist() for column in alarms.starts(now, window)), strict=True):
            highest[start] = max(stake, highest.get(start, 0))
    assert 0.9 < sum(highest.values()) <= 1


def shown(target, wrong, right, targets=1, older=0):
    """All the audits are from this minute, but for some older right ones."""
    _, stakes = alarms.starts(NOW, 86_400)
    sums = np.tile([wrong, wrong, right, right, 1.0], (len(stakes), 1))
    sums[-1, 2:4] += older
    return alarms.is_above(target, sums, stakes, targets)


def test_one_error_exceeds_a_target_of_0_and_nothing_exceeds_a_target_of_1():
    assert (shown(0, 0, 50), shown(0, 1, 50), shown(1, 50, 0)) == (False, True, False)


def test_more_targets_or_an_older_model_need_more_evidence():
    assert (shown(0.3, 5, 0), shown(0.3, 5, 0, targets=10), shown(0.3, 5, 0, older=1)) == (True, False, False)
