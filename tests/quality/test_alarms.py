"""Targets, judged from the stored counts on both stores."""

import pytest

from demur.bundle.folder import open_model
from demur.quality import alarms, window
from demur.quality.monitor import Monitor
from demur.records.buckets import DAY
from tests.records.test_counts import AUDIT_ALL, roll_up_all
from tests.support.bundles import write_scores
from tests.support.store import ACCEPTED, CLASSES, REJECTED


@pytest.fixture
def judge(database, model, tmp_path):
    """Returns the day's rates, and the targets that are exceeded."""
    write_scores(folder := tmp_path / model.name, CLASSES)

    def judge(targets):
        (folder / "serving.toml").write_text(f"[targets]\n{targets}")
        monitor = Monitor(open_model(folder), model.bundle.id, {})
        judged = alarms.judged_rates(database.read(window.read, model.name, None, DAY), monitor.model)
        found = database.read(alarms.verdicts, monitor, judged, None, lambda _: True, DAY)
        return judged, {name for name, above in found.items() if above}

    return judge


def test_a_small_excess_is_no_alarm_on_one_day_but_is_when_it_has_lasted_for_days(model, judge):
    day = [REJECTED] * 30 + [ACCEPTED] * 170  # One day in 60 is this bad by chance.
    model.record(day)
    judged, exceeded = judge("max_reject_rate = 0.1")
    assert alarms.least_reject_rate(judged) > 0.1
    assert exceeded == set()
    for days in range(2, 7):
        model.record(day, age=days * DAY)
    roll_up_all(model)
    assert judge("max_reject_rate = 0.1")[1] == {("max_reject_rate", None)}


def test_the_alarm_ends_when_the_breach_has_left_the_window(model, judge):
    model.record([REJECTED] * 200, age=2 * DAY)
    model.record([REJECTED] * 22 + [ACCEPTED] * 178)
    assert judge("max_reject_rate = 0.1")[1] == set()


def test_each_class_is_judged_by_its_own_labels(model, judge):
    model.record([REJECTED] * 20)
    for claimed in model.claim(limit=100):
        model.resolve(claimed, "b")
    model.record([ACCEPTED] * 40, **AUDIT_ALL)
    for claimed, label in zip(model.claim(limit=100), "ac" * 20, strict=True):
        model.resolve(claimed, label)
    targets = 'max_error_rate = 0.1\nmax_class_reject_rates = { "*" = 0.2 }\nmax_class_error_rates = { "*" = 0.2 }'
    expected = {("max_error_rate", None), ("max_class_reject_rates", "b"), ("max_class_error_rates", "c")}
    assert judge(targets)[1] == expected
