"""Adding a class to a model that is being served."""

import json

import pytest

from demur.bundle.folder import add_version
from demur.bundle.no_model import no_model_files
from demur.client import Client
from demur.errors import Conflict, ManagedByFile, StaleRevision
from tests.support.bundles import write_claims, write_scores
from tests.support.cli import write_csv
from tests.support.server import wait_until

SURE, UNSURE = [9, "gold"], [0.1, "gold"]


@pytest.fixture
def client(server):
    with Client(server.url) as connected:
        yield connected


def test_a_waiting_case_can_get_the_new_class_and_the_promise_goes_on(api, client, add_model, demur, tmp_path):
    model = add_model("policy = { max_error_rate = 0.05 }\nlive = true", audit_rate=0.02)
    retry = {"headers": {"idempotency-key": model}, "probabilities": True}
    waiting, other = api.predict(model, [UNSURE, UNSURE], **retry)
    (before,) = api.predict(model, [SURE], probabilities=True)
    wait_until(lambda: client.quality(model)["live"]["decisions"] == 3)
    promise = client.quality(model)["live"]

    added = client.add_class(model, " fraud ", note="seen twice")
    assert (added.version, added.classes, added.settings["version"]) == (2, ["bad", "good", "fraud"], 2)
    assert "learning is off" in added.warnings[0]
    assert client.revisions(model)[0].note == 'Added the class "fraud": seen twice'
    assert client.model(model).unlearnt_classes == ("fraud",)
    old = api.read(f"/v1/models/{model}/versions/1")
    assert (old["classes"], old["later_classes"]) == (["bad", "good"], ["fraud"])

    review = next(each for each in api.claim(model, limit=5) if each["id"] == waiting["id"])
    assert review["classes"] == ["bad", "good", "fraud"]
    api.act(review, "resolve", label="fraud")
    assert api.decision(waiting)["label"] == "fraud"
    api.call("DELETE", f"/v1/decisions/{other['id']}")
    again = api.predict(model, [UNSURE, UNSURE], **retry)
    assert [each["probabilities"] for each in again] == [waiting["probabilities"], None]

    (after,) = api.predict(model, [SURE], probabilities=True)
    assert (after["label"], after["probabilities"]) == (before["label"], [*before["probabilities"], 0])
    wait_until(lambda: client.quality(model)["live"]["decisions"] == 4)
    assert client.quality(model)["live"]["since"] == promise["since"]
    assert "fraud" in client.quality(model)["class_reject_rates"]

    # If every other answer is dearer than the new class, a rule that knew of it would give it.
    dear = {"cost": 5, "error_costs": {"bad": {"good": 50, "fraud": 1}, "good": {"bad": 50}}}
    assert api.predict(model, [UNSURE], policy=dear)[0]["outcome"] == "rejected"
    warnings = client.preview(model, {"max_class_reject_rates": {"*": 0.2}})["warnings"]
    assert any('has not learnt "fraud"' in warning for warning in warnings)

    folder, names = client.pull(model, tmp_path / model), [feature["name"] for feature in old["features"]]
    rows = [[*SURE, "fraud"], [*SURE, "good"], [*UNSURE, "bad"]]
    table = write_csv(tmp_path / "rows.csv", [*names, "truth"], rows)
    evaluated = demur("evaluate", folder, table, "--label", "truth", "--json", "--report", tmp_path / "report.html")
    assert json.loads(evaluated.out)["class_error_rates"]["fraud"] == 1


def test_a_version_with_no_model_gains_the_class_and_keeps_its_origin(client, add_model, tmp_path):
    files = no_model_files(["a", "b"], {"body": "text"}, {"encoder": "none"})
    model = add_model("[learning]", write=lambda folder: add_version(folder, files))
    assert client.add_class(model, "c").warnings == []
    manifest = json.loads((client.pull(model, tmp_path / model) / "manifest.json").read_text())
    assert (manifest["classes"], manifest["no_model"], manifest["origin"]) == (list("abc"), True, {"encoder": "none"})


@pytest.mark.parametrize(
    ("settings", "write", "asked", "error", "cause"),
    [
        ("", write_claims, {"name": "Good"}, Conflict, 'already has the class "good"'),
        ("", write_claims, {"revision": 7}, StaleRevision, "not 7"),
        ("", write_scores, {}, Conflict, "demur import"),
        ('managed_by = "file"', write_claims, {}, ManagedByFile, "managed by"),
        ("policy.max_class_reject_rates = { bad = 0.2, good = 0.2 }", write_claims, {}, Conflict, 'use "\\*"'),
        ('live = true\npolicy.max_class_reject_rates."*" = 0.2', write_claims, {}, Conflict, "set live = false"),
    ],
)
def test_a_class_that_cannot_work_is_refused_with_the_way_out(client, add_model, settings, write, asked, error, cause):
    model = add_model(settings, 0.02, write)
    with pytest.raises(error, match=cause):
        client.add_class(model, **{"name": "fraud"} | asked)
    assert (len(client.versions(model)), len(client.revisions(model))) == (1, 1)
