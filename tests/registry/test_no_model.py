"""A version with no model, in the service and in the offline commands."""

import json

import pytest

from demur.bundle.folder import add_version
from demur.bundle.no_model import no_model_files
from tests.support.bundles import write_claims
from tests.support.cli import write_csv
from tests.support.images import encoded, quarters
from tests.support.server import wait_until

TABLE = {"amount": "number", "plan": "category", "sent": "date", "urgent": "boolean", "body": "text"}
ROW = {"amount": 12.5, "plan": "gold", "sent": "2025-03-31", "urgent": True, "body": "my card is lost"}
PROMISE = "policy = { max_error_rate = 0.05 }\nlive = true\n"


def writing(features):
    return lambda folder: add_version(folder, no_model_files(["bad", "good"], features))


def test_everything_goes_to_people_and_no_figure_is_made_up(api, server, add_model, demur, tmp_path):
    model = add_model(PROMISE + 'group_by = ["plan", "amount"]\ncost_range = [0.1, 0.3]', 0.02, writing(TABLE))
    described = api.read(f"/v1/models/{model}")
    assert (described["no_model"], described["score_only"]) == (True, False)
    assert described["features"] == [{"name": name, "type": kind} for name, kind in TABLE.items()]

    decisions = api.predict(model, [ROW, described["example"], dict.fromkeys(TABLE)], probabilities=True)
    decisions += api.predict(model, [ROW], policy={"max_class_reject_rates": {"*": 0.1}, "guarantee": 0.95})
    assert {(d["reason"], d["suggestion"], d["confidence"]) for d in decisions} == {("no_model", None, None)}
    assert "instances[0].amount: expected a number" in api.predict(model, [ROW | {"amount": "x"}], 422)["detail"]
    assert (
        'unknown class "ugly"'
        in api.predict(model, [ROW], 422, policy={"max_class_error_rates": {"ugly": 0.1}})["detail"]
    )
    for review in api.claim(model, limit=4):
        api.act(review, "resolve", label="good")

    quality = api.read(f"/v1/models/{model}/quality")
    assert (quality["reasons"]["no_model"], quality["novel_rate"], quality.get("live")) == (4, 0, None)
    assert (quality["drift"]["status"], quality["audited_error_rate"]) == ("unknown", None)
    assert quality["groups"]["plan"]["gold"]["decisions"] == 2
    preview = api.call("POST", f"/v1/models/{model}/preview", {"max_reject_rate": 0.1})
    assert (preview["expected"]["reject_rate"], preview["expected"]["error_rate"]) == (1, None)
    assert api.read(f"/v1/models/{model}/curve")["points"] == []

    table = write_csv(tmp_path / "rows.csv", [*TABLE, "truth"], [["12%", "new", "2025-04-01", "no", "hello", "bad"]])
    added = demur("examples", "add", model, table, "--label", "truth", "--known-answers", "--url", server.url)
    assert "no category" not in added.err
    (example,) = api.read(f"/v1/models/{model}/examples")["examples"]
    assert (example["instance"]["amount"], example["instance"]["plan"]) == (12, "new")

    folder, report = server.models / model, tmp_path / "report.html"
    assert demur("predict", folder, table, "--probabilities").rows[0]["reason"] == "no_model"
    evaluated = json.loads(demur("evaluate", folder, table, "--label", "truth", "--json", "--report", report).out)
    assert (evaluated["rejections"], evaluated["aurc"]) == ({"no_model": 1}, None)
    replayed = json.loads(demur("replay", folder, "--database", server.database, "--json").out)
    assert replayed["replayed"]["reject_rate"] == 1
    assert not [entry for entry in server.log if entry["level"] == "error" and entry.get("model") == model]


def test_pictures_are_checked_as_a_trained_version_would(api, add_model):
    model, picture = add_model(write=writing({"photo": "image"})), encoded(quarters())
    assert api.predict(model, [picture])[0]["reason"] == "no_model"
    assert "instances[1].photo: the image is damaged" in api.predict(model, [picture, picture[:-60]], 422)["detail"]
    assert "never fetches" in api.predict(model, ["https://example.org/a.png"], 422)["detail"]


@pytest.mark.parametrize(("served", "shadow"), [(1, 2), (2, 1)])
def test_it_can_be_either_side_of_a_comparison(api, add_model, served, shadow):
    def write(folder):
        write_claims(folder)
        described = json.loads((folder / "1/manifest.json").read_text())["features"]
        writing({feature["name"]: feature["type"] for feature in described})(folder)

    model = add_model(PROMISE, 0.02, write)
    revision = api.read(f"/v1/models/{model}/settings")["revision"]
    change = {"revision": revision, "settings": {"version": served, "shadow": shadow}}
    api.call("PATCH", f"/v1/models/{model}/settings", change)
    api.predict(model, [api.read(f"/v1/models/{model}")["example"]] * 5)

    wait_until(lambda: api.read(f"/v1/models/{model}/comparison")["decisions"] == 5)
    comparison = api.read(f"/v1/models/{model}/comparison")
    assert comparison["served" if served == 2 else "shadow"]["reject_rate"] == 1
    assert (comparison["refused"], comparison["last_problem"]) == (0, None)
    assert (api.read(f"/v1/models/{model}/quality").get("live") is None) == (served == 2)
