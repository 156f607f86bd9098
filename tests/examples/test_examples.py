"""Examples through the command line, the client and the routes, and known answers under a reviewer's key."""

import json
from base64 import b64decode
from contextlib import closing

import pytest

from demur.auth import keys
from demur.client import Client
from demur.db import open_database
from demur.errors import Conflict, InvalidInput, NotFound
from tests.support.bundles import write_scores
from tests.support.cli import write_csv
from tests.support.content import photo, write_ngram_tickets, write_photos
from tests.support.server import wait_until

UNSURE = [0.5, "gold"]


@pytest.fixture(scope="module")
def key_of(server):
    with closing(open_database(server.database)) as database:
        made = {role: database.write(keys.create, role, role) for role in ("admin", "owner", "reviewer")}
        made["stranger"] = database.write(keys.create, "stranger", "admin", ["another"])
        made["fr"] = database.write(keys.create, "fr", "owner", queues=["fr"])
    wait_until(lambda: server.api.get("/v1/me").status_code == 401)
    return made


@pytest.fixture(scope="module")
def admin(server, key_of):
    with Client(server.url, key_of["admin"]) as client:
        yield client


@pytest.fixture
def examples(server, key_of, demur):
    return lambda *more, code=0: demur("examples", *more, "--url", server.url, "--key", key_of["owner"], code=code)


def test_a_table_is_stored_once_as_a_caller_would_send_it_and_can_be_listed_and_removed(examples, add_model, tmp_path):
    model, table = add_model(), tmp_path / "rows.csv"
    table.write_text(
        "Outcome;plan;amount;story\ngood;gold;3;=1+1\nGOOD;gold;3,0;=1+1\nbad;gold;3;x\nbad;new;-1,5;ü\nbad;;;\n;gold;1;"
    )
    add = ("add", model, table, "--label", "outcome")
    first = examples(*add)
    assert (first.out, 'no category "new"' in first.err) == ("4 added, 0 updated, 0 already stored\n", True)
    assert examples(*add).out == "0 added, 0 updated, 4 already stored\n"
    assert examples(*add, "--context", "story").out == "0 added, 4 updated, 0 already stored\n"
    assert examples(*add).out == "0 added, 0 updated, 4 already stored\n"
    listed = list(map(json.loads, examples("list", model).out.splitlines()))
    assert {(json.dumps(e["instance"]), e["label"], e["copies"], e["context"]["story"]) for e in listed} == {
        ('{"amount": 3, "plan": "gold"}', "good", 2, "=1+1"),
        ('{"amount": 3, "plan": "gold"}', "bad", 1, "x"),
        ('{"amount": -1.5, "plan": "new"}', "bad", 1, "ü"),
        ('{"amount": null, "plan": null}', "bad", 1, ""),
    }
    assert examples("count", model).out.split()[-4:] == ["3", "bad", "1", "good"]

    assert "line 4: is the same as line 2, but has another label" in examples(*add, "--known-answers", code=2).err
    assert "show reviewers the answer" in examples(*add, "--context", "outcome", code=2).err
    assert "say what to remove" in examples("remove", model, code=2).err
    assert examples("remove", model, listed[0]["id"], "no id").out == "1 removed\n"
    assert [examples("remove", model, flag).out for flag in ("--known-answers", "--all")] == [
        "0 removed\n",
        "3 removed\n",
    ]


def test_many_rows_go_in_batches_and_an_error_names_its_row(admin, add_model):
    model, rows = add_model(), [[i % 1200, "gold"] for i in range(1300)]
    with pytest.raises(InvalidInput, match=r"instances\[1300\]\.amount: expected a number"):
        admin.add_examples(model, [*rows, ["many", "gold"]], ["good"] * 1301, context=["x" * 300] * 1301)
    done = admin.add_examples(model, rows, ["good"] * 1300)
    assert (done.added, done.updated, done.unchanged) == (200, 0, 1000)
    counts = admin.count_examples(model)
    assert (counts.examples, counts.rows, counts.known_answers) == (1200, 1300, 0)
    assert sorted(example.instance["amount"] for example in admin.examples(model)) == list(range(1200))
    assert admin.remove_examples(model, known_answer=False) == 1200


def test_a_bad_upload_stores_nothing_and_says_why(server, key_of, admin, add_model):
    model, scores, api = add_model(), add_model(write=write_scores), server.client(key_of["owner"])
    for body, detail in [
        ({"labels": ["good"]}, "labels: expected one per instance (2), got 1"),
        ({"labels": ["good", "fine"]}, 'labels[1]: unknown class "fine"'),
        ({"labels": ["good"] * 2, "context": []}, "context: expected one per instance (2), got 0"),
        ({"labels": ["good", "bad"], "known_answers": True}, "instances[1]: is the same as instances[0]"),
    ]:
        problem = api.call("POST", f"/v1/models/{model}/examples", {"instances": [UNSURE] * 2, **body}, 422)
        assert detail in problem["detail"]
    assert admin.count_examples(model).examples == 0
    api.call("DELETE", f"/v1/models/{model}/examples", status=422)
    api.read(f"/v1/models/{model}/examples", 422, cursor="\0")
    api.read("/v1/models/no%00model/examples/counts", 404)
    with pytest.raises(InvalidInput, match=r"context\[0\]: is required"):
        admin.add_examples(scores, [[0.5, 0.3, 0.2]], ["cat"], known_answers=True)


def test_a_reviewers_key_finds_no_difference_and_quality_shows_their_errors(
    server, key_of, admin, add_model, examples, tmp_path
):
    model, reviewer = add_model("show_suggestion = true"), server.client(key_of["reviewer"])
    real = admin.predict(model, [UNSURE] * 4, context=["real"] * 4)
    table = write_csv(
        tmp_path / "known.csv", ["amount", "plan", "y", "text"], [[-i, "gold", "bad", "k"] for i in (1, 2, 3, 4)]
    )
    warnings = examples("add", model, table, "--label", "y", "--known-answers").err
    assert "these known answers have none" in warnings
    assert "until the model's known_answer_rate is set" in warnings
    admin.change_settings(model, {"known_answer_rate": 0.5})
    assert (
        "warning" not in examples("add", model, table, "--label", "y", "--known-answers", "--context-json", "text").err
    )

    def pending(api):
        return next(each["pending"] for each in api.read("/v1/queues")["queues"] if each["model"] == model)

    assert (pending(reviewer), pending(server.client(key_of["owner"]))) == (8, 4)
    cases, seen = reviewer.claim(model, limit=9), set()
    assert (
        sorted((case["context"], case["suggestion"]) for case in cases) == [("k", "bad")] * 4 + [("real", "good")] * 4
    )
    for left, case in zip(range(7, -1, -1), cases, strict=True):
        looked_up = [
            reviewer.get(f"/v1/{kind}/{case['id']}{more}") for kind, more in (("decisions", ""), ("reviews", "/image"))
        ]
        said = [(answer.status_code, answer.json()["detail"]) for answer in looked_up]
        said += [list(case), len(case["id"]), len(case["lease"]), reviewer.act(case, "resolve", label="good")["status"]]
        seen.add(str(said))
        assert pending(reviewer) == left
    assert len(seen) == 1

    quality = admin.quality(model)
    (own,) = quality["reviewers"]
    assert (quality["decisions"], quality["queue"]["verdicts"], own["error_rate"]["estimate"]) == (4, 4, 1)
    assert own["sources"] == {"known_answers": {"checked": 4, "errors": 4, "unbiased": True}}
    assert {event.decision for event in admin.events()[0] if event.model == model} == {each.id for each in real}


def test_an_admin_makes_a_known_answer_of_a_settled_decision_in_their_scope(server, key_of, admin, add_model):
    model = add_model()
    (decision,) = admin.predict(model, [UNSURE], context=[{"text": "hello"}])
    with pytest.raises(Conflict, match="settle it first"):
        admin.make_known_answer(decision.id)
    admin.correct(decision.id, "bad")
    with Client(server.url, key_of["stranger"]) as stranger, pytest.raises(NotFound):
        stranger.make_known_answer(decision.id)
    made = admin.make_known_answer(decision.id)
    assert (made.decision, made.label, made.context, made.by) == (decision.id, "bad", {"text": "hello"}, "admin")
    assert list(admin.examples(model, known_answer=True)) == [made]
    admin.erase(decision.id)
    assert list(admin.examples(model)) == []


def test_a_key_for_other_queues_neither_lists_nor_removes_a_known_answer_from_a_decision(
    server, key_of, admin, add_model
):
    model, made = add_model(), {}
    admin.add_examples(model, [[1, "gold"]], ["good"], context=["uploaded"], known_answers=True)
    for amount, queue in ((0.1, "de"), (0.2, "fr")):
        (decision,) = admin.predict(model, [[amount, "gold"]], context=[queue], queue=queue)
        admin.correct(decision.id, "bad")
        made[queue] = admin.make_known_answer(decision.id)
    with Client(server.url, key_of["fr"]) as limited:
        assert sorted(example.context for example in limited.examples(model)) == ["fr", "uploaded"]
        assert not limited.remove_example(model, made["de"].id)
        assert limited.remove_examples(model, known_answer=True) == 2
    assert list(admin.examples(model)) == [made["de"]]


def test_a_removal_with_an_unknown_parameter_is_refused(server, key_of, admin, add_model):
    model, api = add_model(), server.client(key_of["owner"])
    admin.add_examples(model, [UNSURE], ["good"])
    (example,) = admin.examples(model)
    for rest in ("?known_answer=false&label=bad", f"/{example.id}?label=bad"):
        assert "label: is not a known" in api.call("DELETE", f"/v1/models/{model}/examples{rest}", status=422)["detail"]
    assert admin.count_examples(model).examples == 1


def test_texts_and_a_folder_of_images_become_known_answers(server, key_of, admin, add_model, examples, tmp_path):
    texts, text = add_model(write=write_ngram_tickets), 'my card,\n"lost" <b>'
    examples("add", texts, write_csv(tmp_path / "t.csv", ["body", "y"], [[text, "card"]]), "--label", "y")
    assert [example.instance for example in admin.examples(texts)] == [{"body": text}]

    model, red = add_model("known_answer_rate = 1\nreview_everything = true", write=write_photos), photo((200, 0, 0))
    (tmp_path / "photos" / "card").mkdir(parents=True)
    (tmp_path / "photos" / "card" / "red.png").write_bytes(red)
    (tmp_path / "photos" / "card" / "cut.png").write_bytes(red[:40])
    assert "cut.png" in examples("add", model, tmp_path / "photos", "--known-answers").err
    admin.predict(model, [photo((0, 200, 0))])
    reviewer = server.client(key_of["reviewer"])
    known, real = reviewer.claim(model, limit=2)
    assert b64decode(known["instance"]["image"]) == red
    assert [reviewer.get(f"/v1/reviews/{case['id']}/image").status_code for case in (known, real)] == [200, 200]
