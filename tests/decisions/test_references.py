"""References through the real service: from a prediction to its lookup, feedback, events, export and erasure."""

import csv
from contextlib import closing
from datetime import timedelta

import pytest

from demur.auth import keys
from demur.client import Client
from demur.db import open_database
from demur.errors import InvalidInput
from tests.support.server import Server, wait_until

SURE, UNSURE = [9, "gold"], [0.5, "gold"]
ODD = "=ü'\"\x00 &%#/?\n"


@pytest.fixture(scope="module")
def server(new_database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with Server(folder, database=new_database(), env={"DEMUR_ADMIN_KEY": "root"}) as running:
        yield running


@pytest.fixture(scope="module")
def key_of(server):
    with closing(open_database(server.database)) as database:
        roles = {"ann": "caller", "bo": "caller", "rita": "reviewer"}
        return {name: database.write(keys.create, name, role) for name, role in roles.items()} | {"root": "root"}


@pytest.fixture(scope="module")
def people(server, key_of):
    return [server.client(key) for key in key_of.values()]


@pytest.fixture
def client(server, key_of):
    with Client(server.url, key_of["ann"]) as opened:
        yield opened


def ids(api, **filters):
    return [decision["id"] for decision in api.read("/v1/decisions", **filters)["decisions"]]


def test_a_reference_comes_back_everywhere_except_to_reviewers(people, add_model, server, demur, tmp_path):
    ann, _, rita, _ = people
    model, references = add_model(audit_rate=1), [ODD, None, "😀" * 255]
    send = {"instances": [UNSURE, SURE, SURE], "references": references, "headers": {"idempotency-key": model}}
    made = ann.predict(model, **send)
    assert [each["reference"] for each in made] == [ann.decision(each)["reference"] for each in made] == references
    assert ann.predict(model, **send) == made
    assert ids(ann, model=model, reference=ODD) == [made[0]["id"]]

    listed, cases = ann.read("/v1/decisions", model=model), rita.claim(model, limit=3)
    assert ann.read("/v1/decisions", model=model) == listed
    assert len(cases) == 3
    assert "reference" not in str(cases)
    rita.read("/v1/decisions", 403)
    for case in cases:
        rita.act(case, "resolve", label="bad")
    told = {event["decision"]: event["reference"] for event in ann.events() if event["model"] == model}
    assert told == {each["id"]: each["reference"] for each in made}

    demur("export-labels", model, "--out", out := tmp_path / "labels.csv", "--database", server.database)
    with out.open(newline="", encoding="utf-8") as file:
        assert [row["reference"] for row in csv.DictReader(file)] == ["'" + ODD, "", references[2]]


def test_no_caller_reaches_anothers_decisions_through_a_shared_reference(people, add_model):
    ann, bo, _, root = people
    model, other = add_model(), add_model()
    own = ann.predict(model, [SURE, UNSURE, SURE], references=["A-17", "A-17", "A-18"])
    (elsewhere,), (theirs,) = (
        ann.predict(other, [SURE], references=["A-17"]),
        bo.predict(model, [SURE], references=["A-17"]),
    )
    assert ids(ann, reference="A-17") == [elsewhere["id"], own[1]["id"], own[0]["id"]]
    assert ids(ann, reference="A-17", caller="bo") == []
    assert ids(root, reference="A-17", caller="bo") == ids(bo, reference="A-17") == [theirs["id"]]

    labels = [{"model": model, "reference": reference, "label": "bad"} for reference in ("A-18", "A-17")]
    assert bo.call("POST", "/v1/feedback", {"labels": labels[:1]}) == {"unknown": ["A-18"], "decisions": 0}
    assert ann.call("POST", "/v1/feedback", {"labels": labels[1:]}) == {"unknown": [], "decisions": 2}
    assert [root.decision(each)["feedback"] for each in (*own, elsewhere, theirs)] == ["bad", "bad", None, None, None]

    for erased in (2, 0):
        assert ann.call("DELETE", "/v1/decisions", params={"model": model, "reference": "A-17"}) == {"erased": erased}
    left = [root.decision(each) for each in (*own, elsewhere, theirs)]
    assert [each["reference"] for each in left] == [None, None, "A-18", "A-17", "A-17"]
    assert [each["instance"] is None for each in left] == [True, True, False, False, False]
    assert left[1]["status"] == "unanswered"
    assert "A-17" not in str(ann.events())


def test_bad_references_filters_and_labels_are_refused_by_name_and_store_nothing(people, add_model):
    ann, model = people[0], add_model()
    for references, field in [(["a", "x" * 256], "references[1]"), ([17, "a"], "references[0]"), (["a"], "references")]:
        assert ann.predict(model, [SURE] * 2, 422, references=references)["field"] == field
    assert ids(ann, model=model, reference="", outcome="", status="", label="", since="", until="", cursor="") == []
    bad = {"outcome": "x", "since": "today", "cursor": "1", "limit": 10_001, "reference": "x" * 256, "caller": "\0"}
    for name, value in bad.items():
        assert ann.read("/v1/decisions", 422, **{name: value})["field"] == name
    ann.read("/v1/decisions", 404, model="misspelt\0")
    for params in ({"model": model}, {"model": model, "reference": ""}):
        assert ann.call("DELETE", "/v1/decisions", status=422, params=params)["field"] == "reference"

    (decision,) = ann.predict(model, [SURE], references=["B"])
    good = {"model": model, "reference": "B", "label": "bad"}
    for label, field in [
        (good | {"label": "ugly"}, "labels[2].label"),
        (good | {"id": decision["id"]}, "labels[2]"),
        ({"reference": "B", "label": "bad"}, "labels[2]"),
    ]:
        labels = [good | {"reference": "unknown"}, good, label]
        assert ann.call("POST", "/v1/feedback", {"labels": labels}, 422)["field"] == field
    assert ann.decision(decision)["feedback"] is None


def test_an_erasure_is_refused_if_it_would_ignore_a_parameter(people, add_model):
    ann, root, model = people[0], people[-1], add_model()
    (decision,) = ann.predict(model, [SURE], references=["kept"])
    for name, value in [("modle", "other"), ("model", ""), ("caller", ""), ("reference", "other")]:
        refused = root.call("DELETE", "/v1/decisions", status=422, params=[(name, value), ("reference", "kept")])
        assert refused["field"] == name
    assert ids(ann, reference="kept") == [decision["id"]]


def test_v2_takes_references_as_a_tensor_and_gives_them_back(people, add_model):
    ann, model = people[0], add_model()

    def infer(references, status=200):
        columns = [("amount", "FP64", [9, 9]), ("plan", "BYTES", ["gold"] * 2), ("reference", "BYTES", references)]
        inputs = [{"name": name, "datatype": kind, "shape": [2], "data": data} for name, kind, data in columns]
        return ann.call("POST", f"/v2/models/{model}/infer", {"inputs": inputs}, status)

    outputs = {tensor["name"]: tensor["data"] for tensor in infer(["V-1", ""])["outputs"]}
    assert outputs["reference"] == ["V-1", ""]
    assert ids(ann, reference="V-1") == outputs["id"][:1]
    assert "reference[1]" in infer(["V-1", "x" * 256], 400)["error"]


def test_the_client_keeps_references_in_step_and_finds_them_once_the_jobs_have_run(client, add_model, server):
    model, references = add_model(), [f"C-{i}" for i in range(4200)]
    made = client.predict(model, [SURE] * 4199 + [UNSURE], references=references)
    assert [each.reference for each in made] == references
    with closing(open_database(server.database)) as database:
        for table in ("segments", "reference_runs WHERE bucket > 1"):
            wait_until(lambda table=table: database.read(lambda tx: tx.one(f"SELECT 1 FROM {table}")))

    listed = list(client.decisions(model, page_size=2000))
    assert [each.id for each in listed] == [each.id for each in reversed(made)]
    newest = listed[0].created_at
    assert len(list(client.decisions(model, since=newest, until=newest + timedelta(microseconds=1)))) == 200
    assert [each.reference for each in client.decisions(model, status="pending")] == ["C-4199"]
    assert client.feedback({"C-7": "bad", "C-x": "bad"}, model=model) == ["C-x"]
    assert [each.feedback for each in client.decisions(reference="C-7")] == ["bad"]
    assert client.erase_by_reference("C-7") == 1
    with pytest.raises(Exception, match=r"references\[1001\]") as refused:
        client.predict(model, [SURE] * 1002, references=[None] * 1001 + ["x" * 256])
    assert isinstance(refused.value.__cause__, InvalidInput)


def test_the_command_sends_a_table_as_people_save_it(people, key_of, add_model, server, demur, tmp_path):
    ann, model = people[0], add_model('feedback = "complete"')
    made = ann.predict(model, [SURE] * 4, references=["007", "Å-2", "3", "4"])

    def send(content, *options, **more):
        (table := tmp_path / "outcomes.csv").write_bytes(content.encode("cp1252"))
        options = options or ("--reference", "Claim no")
        remote = "--url", server.url, "--key", key_of["ann"]
        return demur("feedback", model, table, *options, "--label", "outcome", *remote, **more)

    for rows, message in [
        ("007;bad\r\n3;ugly", 'line 3, column "outcome": unknown class "ugly"'),
        ("007;bad\r\n007;good", '"007" has the label "bad" in line 2 and "good" here'),
        ("7;bad", "dropped leading zeros"),
    ]:
        assert message in send(f"Claim no;Outcome\r\n{rows}", code=2).err
    assert ann.decision(made[0])["feedback"] is None

    said = send("Claim no;Outcome\r\n007;BAD\r\n Å-2 ;good\r\n3;\r\n;bad\r\n007;bad\r\nlost;good\r\n").err
    assert '1 of 3 references name no decision that this key can see: "lost" (line 7)' in said
    send(f"id,outcome\n{made[3]['id']},good", "--id", "id")
    assert [ann.decision(each)["feedback"] for each in made] == ["bad", "good", None, "good"]
    quality = people[3].read(f"/v1/models/{model}/quality")
    assert (quality["feedback"], quality["audited_error_rate"]["errors"]) == ({"received": 3, "awaited": 1}, 1)
    assert [p["audited_error_rate"] for p in quality["series"] if p["audited_error_rate"]] == [
        quality["audited_error_rate"]
    ]
    assert people[3].metric("demur_window_feedback", model=model, state="awaited") == 1
