"""export-labels and replay, on both stores."""

import csv
import json
import time
from contextlib import closing

import numpy as np
import pytest

from demur.auth.scopes import EVERYTHING
from demur.bundle.folder import open_model
from demur.bundle.settings import Settings
from demur.db import open_database
from demur.decisions import erasure, feedback
from demur.decisions.replay import Replay
from demur.predict import recording
from demur.predict.recording import StoredRule
from demur.records.ids import decision_id
from demur.registry import bundles
from demur.registry.review_settings import ReviewSettings, save_settings
from demur.rejection.policy import Policy
from demur_training.tables.reading import read_table
from demur_training.tables.table import ReadOptions
from tests.support.bundles import decisions_of, linear, number, write_bundle, write_scores
from tests.support.store import ACCEPTED, REJECTED, StoredModel, new_request, remove_old_requests
from tests.support.world import CLASSES, draw, write_world


@pytest.fixture
def database(database_url):
    with closing(open_database(database_url)) as opened:
        yield opened


@pytest.fixture
def export(demur, database_url):
    return lambda *options, code=0: demur(
        "export-labels", "m", "--out", "-", "--database", database_url, *options, code=code
    )


def register(database, features, classes=CLASSES, version=1, name="m"):
    features = [{"name": feature} for feature in features]
    database.write(save_settings, name, ReviewSettings(), [])
    return database.write(bundles.register_bundle, name, version, "digest", classes, features, False)


def record(database, bundle, instances, made=None, contexts=None, **settings):
    request = new_request(
        "", StoredRule.of(bundle.id, "{}", "{}"), made or [ACCEPTED] * len(instances), instances, contexts
    )
    (done,) = database.write(recording.record, bundle, Settings(**{"audit_rate": 0} | settings), [request], time.time())
    return [decision_id(done.request, i) for i in range(len(instances))]


def give_feedback(database, decisions, names):
    database.write(feedback.add, list(zip(decisions, names, strict=True)), "", EVERYTHING)


def judge_all(model, label):
    for claimed in model.claim(limit=1000):
        model.resolve(claimed, label)


def test_feedback_outranks_a_verdict_and_an_audit_weighs_what_it_stands_for(database, export):
    model = StoredModel(database)
    rejected = model.record([REJECTED] * 2)
    model.record([ACCEPTED] * 8, audit_rate=0.25)
    judge_all(model, "b")
    give_feedback(database, rejected[1:], ["c"])
    StoredModel(database, "other").record([REJECTED])
    rows = export().rows
    assert list(rows[0]) == ["x", "label", "label_source", "weight"]
    assert [list(row.values())[1:] for row in rows] == [
        ["b", "review", "1"],
        ["c", "feedback", "1"],
        *[["b", "audit", "4"]] * 2,
    ]


def test_the_random_sample_has_both_outcomes_in_proportion_and_the_rest_is_apart(database, export):
    model = StoredModel(database)
    model.record([REJECTED] * 12 + [ACCEPTED] * 20, audit_rate=0.25)
    assert "8 decisions of the random sample have no label" in export("--sample", "random").err
    judge_all(model, "a")
    drawn, rest = export("--sample", "random"), export("--sample", "rest")
    assert "warning" not in drawn.err
    assert (
        sorted((row["label_source"], row["weight"]) for row in drawn.rows)
        == [("audit", "4")] * 5 + [("review", "4")] * 3
    )
    assert sorted(row["x"] for row in drawn.rows + rest.rows) == sorted(row["x"] for row in export().rows)


def test_text_stays_text_and_features_keep_their_names(database, database_url, demur, tmp_path):
    bundle = register(database, ["weight", "=note", "flag"], ("@yes", "no"))
    instances = [[-1e-05, "=1+1", True], [None, 'a\r"b",\né', False]]
    decisions = record(database, bundle, instances, contexts=[{"text": "=x"}, None])
    give_feedback(database, decisions, ["@yes", "no"])
    demur("export-labels", "m", "--out", out := tmp_path / "labels.csv", "--context", "--database", database_url)
    with out.open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            ["weight", "'=note", "flag", "label", "label_source", "_weight", "context"],
            ["-1e-05", "'=1+1", "true", "'@yes", "feedback", "1", '{"text":"=x"}'],
            ["", 'a\r"b",\né', "false", "no", "feedback", "1", ""],
        ]
    table = read_table(out, ["label"], ReadOptions())
    assert (table.cells["=note"][0], table.cells["label"][0]) == ("=1+1", "@yes")
    assert out.stat().st_mode & 0o777 == 0o600


def test_every_label_of_a_large_request_and_of_each_version_comes_with_its_own_instance(database, export):
    first, second = register(database, ["x", "old"]), register(database, ["new", "x"], CLASSES[::-1], 2)
    names = [CLASSES[i % 2] for i in range(2500)]
    give_feedback(database, record(database, first, [[i, 0] for i in range(2500)]), names)
    give_feedback(database, record(database, second, [[7, 2501]]), ["good"])
    done = export()
    assert sorted((int(row["x"]), row["label"]) for row in done.rows) == [*enumerate(names), (2501, "good")]
    assert list(done.rows[-1].items())[:3] == [("new", "7"), ("x", "2501"), ("old", "")]
    assert "2,501 rows are from versions that lacked some features" in done.err


def test_erased_and_older_decisions_are_left_out_and_a_reviews_copy_outlasts_retention(database, export):
    model = StoredModel(database)
    erased, _, accepted = model.record([REJECTED, REJECTED, ACCEPTED], age=3 * 86_400)
    judge_all(model, "b")
    give_feedback(database, [accepted], ["a"])
    database.write(erasure.erase, erased, EVERYTHING, "")
    assert [row["x"] for row in export().rows] == ["1", "2"]
    assert not export("--since", time.strftime("%Y-%m-%d", time.gmtime(time.time() - 86_400))).rows
    remove_old_requests(database, model.bundle.id, 86_400)
    done = export()
    assert [row["x"] for row in done.rows] == ["1"]
    assert "2 more were erased" in done.err


def test_bad_options_are_named_and_leave_an_earlier_file(database, database_url, demur, tmp_path):
    StoredModel(database)
    (out := tmp_path / "labels.csv").write_text("earlier")
    for arguments, cause in [
        (["claims", "--out", out], 'knows no model "claims"; its models are "m"'),
        (["m", "--out", out, "--since", "31/03/2025"], "--since: expected a date such as"),
        (["m", "--out", tmp_path / "labels.xlsx"], "written as CSV"),
        (["m", "--out", tmp_path / "nowhere" / "labels.csv"], "cannot be written"),
    ]:
        assert cause in demur("export-labels", *arguments, "--database", database_url, code=2).err
    assert out.read_text() == "earlier"


def serve_offline(database, folder, rows, seed=0, **settings):
    """Records the world's traffic as the service would. Returns the amounts, the truth and the ids."""
    instances, truth = draw(np.random.default_rng(seed), rows)
    made = decisions_of(open_model(folder).bundle, instances)
    results = list(zip(*(c.tolist() for c in (made.reason, made.suggestion, made.confidence, made.novel)), strict=True))
    bundle = register(database, ["amount", "age", "plan"])
    parts = [slice(i, i + 700) for i in range(0, rows, 700)]
    ids = [id_ for part in parts for id_ in record(database, bundle, instances[part], results[part], **settings)]
    return np.array([instance[0] for instance in instances]), np.array(truth), np.array(ids)


def test_a_replay_counts_what_another_cost_would_have_done(database, database_url, demur, tmp_path):
    write_world(folder := tmp_path / "m", "review_everything = true")
    amounts, truth, ids = serve_offline(database, folder, 3000)
    arguments = ["replay", folder, "--policy", '{"cost": 0.05}', "--database", database_url]
    assert "unknown" in demur(*arguments).out
    give_feedback(database, ids.tolist(), truth.tolist())
    done = json.loads(demur(*arguments, "--json").out)

    wrong = (amounts > 0) != (truth == "good")
    for side, cost in (("recorded", 0.2), ("replayed", 0.05)):
        accepted = np.abs(amounts) > np.log((1 - cost) / cost)
        assert (done[side]["rejected"], done[side]["errors"]) == ((~accepted).sum(), wrong[accepted].sum())
        assert done[side]["error_rate"]["estimate"] == pytest.approx(wrong[accepted].mean())
    assert done["newly_rejected"] == done["replayed"]["rejected"] - done["recorded"]["rejected"]
    assert (done["decisions"], done["labelled"], done["newly_accepted"], done["relabelled"]) == (3000, 3000, 0, 0)


def test_a_replays_error_rate_is_not_that_of_the_labelled_rows_nor_of_the_complaints(database, tmp_path):
    write_world(folder := tmp_path / "m")
    amounts, truth, ids = serve_offline(database, folder, 20_000, audit_rate=0.1, audits_per_day=10**6)
    true_class = dict(zip(ids.tolist(), map(CLASSES.index, truth), strict=True))
    query = """SELECT decision, kind FROM reviews"""
    with database.transaction(write=True) as tx:
        rows = [(id_, kind, true_class[id_], 10.0 if kind == "audit" else 1.0, 0.0) for id_, kind in tx.run(query)]
        tx.insert("labels", "decision, source, label, weight, created_at", rows)
    wrong = (amounts > 0) != (truth == "good")
    complained = wrong & (np.arange(len(wrong)) % 2 == 0)
    give_feedback(database, ids[complained].tolist(), truth[complained].tolist())

    replay = Replay(open_model(folder), Policy(cost=0.5))
    side = replay.run(database, database.read(bundles.bundles_of, "m"), 0).replayed
    assert side.errors / side.labelled_accepted > 1.5 * wrong.mean()
    assert side.error_rate.estimate == pytest.approx(wrong.mean(), abs=0.015)  # five standard deviations


def test_a_replay_matches_features_and_classes_by_name_and_says_what_it_skipped(
    database, database_url, demur, tmp_path
):
    bundle = register(database, ["unused", "amount"])
    decisions = record(database, bundle, [[0, -9], [0, 9], [0, "many"]])
    give_feedback(database, decisions, ["bad", "good", "bad"])
    record(database, register(database, ["other"], version=2), [[1]])
    write_bundle(folder := tmp_path / "m", CLASSES[::-1], [number("amount")], linear([[1, 0]]))
    done = json.loads(demur("replay", folder / "1", "--json", "--database", database_url).out)
    assert (done["recorded"]["errors"], done["replayed"]["errors"], done["relabelled"]) == (1, 0, 1)
    assert done["skipped"] == {'version 2 was not sent "amount"': 1, 'version 1 would refuse their "amount"': 1}
    assert (
        "nothing to replay" in demur("replay", folder, "--since", "2999-01-01", "--database", database_url, code=2).err
    )


def test_a_replay_of_a_score_only_version_says_when_the_scores_are_another_versions(
    database, database_url, demur, tmp_path
):
    for _ in range(2):
        write_scores(tmp_path / "m", CLASSES)
    record(database, register(database, CLASSES), np.eye(len(CLASSES))[[0, 0, 1]].tolist())
    own, newer = (demur("replay", tmp_path / "m" / n, "--json", "--database", database_url) for n in "12")
    assert [json.loads(run.out)["scored_for_other_versions"] for run in (own, newer)] == [0, 3]
    assert ["cannot tell new weights apart" in run.err for run in (own, newer)] == [False, True]
