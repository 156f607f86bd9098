from demur.client import Client
from tests.support.console import change_settings
from tests.support.server import wait_until

UNSURE = [0.5, "gold"]
SETTINGS = '''guidelines = """
# Claims
Ask *twice*."""
verdicts_needed = 2
[class_notes]
bad = "Fraud"
'''


def verdict_revisions(api, decision):
    history = api.decision(decision)["history"]
    return [entry.get("guidelines_revision") for entry in history if entry["action"] == "verdict"]


def test_a_verdict_records_the_revision_that_came_with_its_claim(api, add_model):
    model = add_model(SETTINGS)
    decision, later = api.predict(model, [UNSURE] * 2)
    change_settings(api, model, lease_seconds=100)
    (first,) = api.claim(model)
    change_settings(api, model, class_notes={"good": "Honest"})
    api.act(first, "resolve", label="bad")
    (second,) = api.claim(model, reviewer="r2")
    api.act(second, "resolve", label="bad")
    assert [first["guidelines_revision"], second["guidelines_revision"]] == verdict_revisions(api, decision) == [1, 3]

    api.act(*api.claim(model), "release", keep_place=True)
    change_settings(api, model, guidelines=None, class_notes=None)
    (without,) = api.claim(model)
    api.act(without, "resolve", label="good")
    assert ("guidelines_revision" in without, verdict_revisions(api, later)) == (False, [None])


def test_the_client_reads_any_revision_and_previews_a_draft(server, add_model):
    model = add_model(SETTINGS)
    with Client(server.url) as client:
        client.change_settings(model, {"guidelines": "Ask once.\0", "class_notes": {"bad": None, "good": "Honest"}})
        client.predict(model, [UNSURE])
        (review,) = client.claim(model, reviewer="me")
        first, now = client.guidelines(model, 1), client.guidelines(model)
        assert (first.guidelines, first.class_notes) == ("# Claims\nAsk *twice*.", {"bad": "Fraud"})
        assert (now.revision, review.guidelines_revision, now.class_notes) == (2, 2, {"good": "Honest"})
        assert (
            client.preview_guidelines(model, "# Claims") == first.blocks[:1] == [{"tag": "h1", "children": ["Claims"]}]
        )
        client.restore(model, 1)
        assert client.guidelines(model) == first.model_copy(update={"revision": 3})
    server.api.read(f"/v1/models/{model}/guidelines", 404, revision=4)


def test_an_edit_of_one_note_in_the_file_keeps_those_from_the_api(server, api, add_model):
    model = add_model(SETTINGS)
    change_settings(api, model, class_notes={"good": "Honest"})
    file = server.models / model / "serving.toml"
    file.write_text(file.read_text().replace("Fraud", "Suspect"))
    wait_until(lambda: api.read(f"/v1/models/{model}/guidelines")["revision"] == 3)
    assert api.read(f"/v1/models/{model}/guidelines")["class_notes"] == {"bad": "Suspect", "good": "Honest"}


def test_a_note_for_no_class_and_a_text_past_its_limit_are_refused_by_name(api, add_model):
    path = f"/v1/models/{add_model()}/settings"
    for settings, named in (
        ({"class_notes": {"bda": "Fraud"}}, '"bda"'),
        ({"class_notes": {"bad": "x" * 2001}}, "class_notes.bad"),
        ({"class_notes": {str(i): "x" * 2000 for i in range(101)}}, "200,000"),
        ({"class_notes": "Fraud"}, "class_notes"),
        ({"guidelines": "x" * 50_001}, "50000"),
    ):
        assert named in api.call("PATCH", path, {"revision": 1, "settings": settings}, 422)["detail"]
    lone_surrogate = b'{"revision": 1, "settings": {"guidelines": "\\ud800"}}'
    assert api.patch(path, content=lone_surrogate).status_code == 422
    assert api.read(path.replace("settings", "guidelines")) == {
        "revision": 0,
        "guidelines": "",
        "blocks": [],
        "class_notes": {},
    }
