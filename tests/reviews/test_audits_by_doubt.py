"""Audits with uneven chances, from the draw to everything that reads them, on both stores."""

import csv
import io
import time

import numpy as np
import pytest

from demur.bundle.folder import open_model
from demur.bundle.settings import Settings
from demur.decisions import exporting
from demur.decisions.exported_images import ExportedImages
from demur.decisions.replay import Replay
from demur.decisions.sampling import Sampling
from demur.predict import recording
from demur.predict.recording import StoredRule
from demur.quality import doubts, window
from demur.quality.rates import rates_of
from demur.records import ids, labels
from demur.records.buckets import DAY
from demur.reviews.audits import Auditor
from demur.shadow import traffic
from demur.shadow.candidate import Candidate
from tests.decisions.test_export_and_replay import register
from tests.support.bundles import decisions_of
from tests.support.store import new_request
from tests.support.world import CLASSES, draw, write_world

ROWS, RATE = 12_000, 0.1
SETTINGS = Settings(audit_rate=RATE, audits_per_day=10**6, novel_inputs="flag")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A calibrated model that accepts everything, with some traffic and its truth."""
    write_world(folder := tmp_path_factory.mktemp("models") / "m", 'policy = { cost = 1 }\nnovel_inputs = "flag"')
    model, (instances, truth) = open_model(folder), draw(np.random.default_rng(1), ROWS)
    made = decisions_of(model.bundle, instances, model.policy, model.settings)
    return model, instances, made, np.array(list(map(CLASSES.index, truth)))


def serve(database, world, settings=SETTINGS):
    """Records the traffic and labels its audits. Returns the bundle, the request, and the audited rows' chances."""
    model, instances, made, truth = world
    bundle = register(database, ["amount", "age", "plan"])
    results = list(zip(made.reason, made.suggestion, made.confidence, made.novel, strict=True))
    request = new_request("", StoredRule.of(bundle.id, model.policy.text, "{}"), results, instances)
    auditor = Auditor(doubts.of_calibration(model), np.random.default_rng(0))
    (done,) = database.write(recording.record, bundle, settings, [request], time.time(), 0, auditor)
    audits = dict(database.read(lambda tx: tx.run("SELECT decision, audit_chance FROM reviews")))
    database.write(labels.put, "audit", {decision: int(truth[ids.split(decision)[1]]) for decision in audits})
    return bundle, done.request, {ids.split(decision)[1]: chance for decision, chance in audits.items()}


def error_rate(database):
    return rates_of(database.read(window.read, "m", None, DAY), CLASSES).audited_error_rate


def exported(database, bundle, sampling):
    """The rows' weights, and whether the model was wrong about each."""
    done = exporting.export_labels(database, [bundle], file := io.StringIO(), 0, sampling, False, ExportedImages(None))
    assert done.unlabelled == 0
    rows = list(csv.DictReader(io.StringIO(file.getvalue())))
    return np.array([(float(r["weight"]), r["label"] != CLASSES[float(r["amount"]) > 0]) for r in rows]).T


def test_the_report_replay_exports_and_shadows_all_weigh_an_audit_by_its_own_chance(database, world):
    model, _, made, truth = world
    bundle, request, chances = serve(database, world)
    wrong = made.suggestion != truth
    assert len(chances) == pytest.approx(RATE * ROWS, abs=1)
    assert wrong[list(chances)].mean() > 1.3 * wrong.mean()  # So a reader that did not weigh them would be far off.
    weighted = np.average(wrong[list(chances)], weights=[1 / chance for chance in chances.values()])

    found, replayed = error_rate(database), Replay(model, model.policy).run(database, [bundle], 0).recorded.error_rate
    assert found.lower < wrong.mean() < found.upper
    assert replayed.estimate == pytest.approx(weighted)
    assert found.upper - found.lower < replayed.upper - replayed.lower

    weights, errors = exported(database, bundle, Sampling.ALL)
    assert (np.average(errors, weights=weights), weights.sum()) == (
        pytest.approx(weighted),
        pytest.approx(ROWS, rel=0.05),
    )
    weights, errors = exported(database, bundle, Sampling.RANDOM)
    assert (len(set(weights)), weights.sum()) == (1, pytest.approx(ROWS, rel=0.12))
    assert errors.mean() == pytest.approx(wrong.mean(), abs=0.05)
    assert len(errors) + len(exported(database, bundle, Sampling.REST)[0]) == len(chances)

    cases = Candidate(model, model).compare(database.read(traffic.read, [request])[1], 0).cases
    assert {ids.split(case.decision)[1]: case.chance for case in cases} == pytest.approx(chances)

    learnt = database.read(doubts.of_audits, model)
    assert (learnt.weights.sum(), np.average(learnt.wrong, weights=learnt.weights)) == pytest.approx(
        (len(chances), weighted)
    )
    # An earlier release counted no doubts. The weights alone then give the rate.
    database.write(lambda tx: tx.run("DELETE FROM doubt_counts WHERE band > 3"))
    assert error_rate(database).estimate == pytest.approx(weighted)


def test_chances_are_even_without_audit_by_doubt(database, world):
    settings = SETTINGS.model_copy(update={"audit_by_doubt": False, "audit_rate": 0.01})
    assert set(serve(database, world, settings)[2].values()) == {0.01}


def test_the_days_budget_holds_when_traffic_turns_doubtful(world):
    auditor, used = Auditor(doubts.of_calibration(world[0]), np.random.default_rng(0)), 0
    settings = Settings(audit_rate=0.05, audits_per_day=200)
    for own in [np.full(2000, 0.005), *[np.full(150, 0.5)] * 100]:
        chances = auditor.chances(own, 0.05, settings, used, 0)
        assert chances.floor > 0
        used += len(auditor.draw(chances.of(own)))
    assert 180 <= used <= 200
