"""Serving texts and pictures, through a real server."""

import base64
import json
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from demur.client import Client
from tests.support.bundles import write_claims
from tests.support.content import photo, text_encoder, tickets, write_photos, write_tickets
from tests.support.server import Server, wait_until

RED, GREEN, BLUE = (base64.b64encode(photo(colour)).decode() for colour in [(240, 9, 9), (9, 240, 9), (9, 9, 240)])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("content"))
    for name in ("tickets", "drifting"):
        write_tickets(server.models / name)
    write_tickets(server.models / "mixed", with_amount=True)
    write_tickets(server.models / "slow", encoder=text_encoder(drag=1500))
    write_tickets(server.models / "shadowed")
    write_tickets(server.models / "shadowed", windows=2, settings="version = 1\nshadow = 2")
    write_photos(server.models / "photos")
    write_claims(server.models / "claims")
    with server:
        yield server


def answers(decisions):
    return [decision["label"] or decision["reason"] for decision in decisions]


def test_a_text_may_be_the_instance_itself(api):
    decisions = api.predict("tickets", ["lost card", {"body": "repay loan"}, ["pin"], "sunny weather", "", [None]])
    assert answers(decisions) == ["card", "loan", "card", "novel_input", "novel_input", "novel_input"]
    assert api.decision(decisions[0])["instance"] == {"body": "lost card"}


def test_a_lone_null_is_an_empty_text(api):
    decisions = api.predict("tickets", [None, "lost card"])
    assert answers(decisions) == ["novel_input", "card"]
    assert api.decision(decisions[0])["instance"] == {"body": None}


def test_a_text_stands_beside_ordinary_columns(api):
    assert answers(api.predict("mixed", [{"body": "card", "amount": a} for a in (0, 20)])) == ["card", "loan"]
    assert "expected an object or a list" in api.predict("mixed", ["card"], 422)["detail"]
    assert "instances[1].body: expected a string, got 7" in api.predict("mixed", [[0, ""], [0, 7]], 422)["detail"]


def test_a_picture_is_base64_or_a_data_url(api):
    decisions = api.predict("photos", [RED, f"data:image/png;base64,{GREEN}", BLUE, {"image": None}])
    assert answers(decisions) == ["card", "loan", "novel_input", "novel_input"]


@pytest.mark.parametrize("bad", ["not base64!", "aGVsbG8=", base64.b64encode(photo((9, 9, 9))[:-30]).decode()])
def test_a_bad_picture_is_named_however_late_it_comes(api, bad):
    assert api.predict("photos", [RED] * 700 + [bad], 422)["detail"].startswith("instances[700].image: ")


@pytest.mark.parametrize("name", ["tickets", "mixed", "photos"])
def test_a_models_example_is_valid(api, name):
    assert len(api.predict(name, [api.read(f"/v1/models/{name}")["example"]])) == 1


def test_the_client_sends_strings(server):
    with Client(server.url) as client:
        assert [decision.label for decision in client.predict("tickets", ["lost card", "loan"])] == ["card", "loan"]


def test_the_client_sends_long_values_a_few_at_a_time(server):
    sent = []

    async def note(request):
        sent.append(len(json.loads(request.content)["instances"]))

    with Client(server.url, event_hooks={"request": [note]}) as client:
        decisions = client.predict("photos", [photo((240, 9, 9), "JPEG")] * 120)
    assert [decision.label for decision in decisions] == ["card"] * 120
    assert sent == [50, 50, 20]


def test_v2_takes_texts_and_raw_picture_files(api):
    assert api.read("/v2/models/photos")["inputs"] == [{"name": "image", "datatype": "BYTES", "shape": [-1]}]

    def infer(model, name, elements):
        raw = b"".join(struct.pack("<I", len(element)) + element for element in elements)
        tensor = {"name": name, "datatype": "BYTES", "shape": [2], "parameters": {"binary_data_size": len(raw)}}
        head = json.dumps({"inputs": [tensor], "outputs": [{"name": "label"}]}).encode()
        headers = {"inference-header-content-length": str(len(head))}
        return api.post(f"/v2/models/{model}/infer", content=head + raw, headers=headers).json()

    assert infer("photos", "image", [photo((9, 240, 9), "JPEG"), RED.encode()])["outputs"][0]["data"] == [
        "loan",
        "card",
    ]
    assert infer("tickets", "body", [b"loan", b"pin"])["outputs"][0]["data"] == ["loan", "card"]
    assert "expected UTF-8" in infer("tickets", "body", [b"loan", b"\xff"])["error"]


def test_a_long_request_holds_up_no_probe_no_other_model_and_no_short_request(server, api):
    with ThreadPoolExecutor(1) as pool:
        long = pool.submit(server.client().predict, "slow", ["card pin lost stolen card pin lost pin"] * 3000)
        rounds = 0
        while not long.done():
            assert api.get("/readyz").is_success
            assert answers(api.predict("claims", [[9, "gold"]]) + api.predict("slow", ["loan"])) == ["good", "loan"]
            rounds += 1
    assert answers(long.result()) == ["card"] * 3000
    assert rounds >= 4


def test_a_shadow_scores_the_same_texts(api):
    api.predict("shadowed", ["lost card", "loan", "rate", "card " * 12])  # Only the shadow reads the last one whole.
    report = wait_until(lambda: (got := api.read("/v1/models/shadowed/comparison"))["decisions"] == 4 and got)
    assert (report["served"]["reject_rate"], report["shadow"]["reject_rate"]) == (0.25, 0)


def test_a_text_bundle_is_pushed_served_and_pulled_whole(server, tmp_path):
    folder = write_tickets(tmp_path / "own")
    with Client(server.url) as client:
        client.push("pushed", folder)
        assert client.predict("pushed", ["repay"])[0].label == "loan"
        client.pull("pushed", tmp_path / "back")
    sent, back = ({file.name: file.read_bytes() for file in f.iterdir()} for f in (folder, tmp_path / "back" / "1"))
    assert back == sent


def test_drift_says_that_texts_are_unlike_the_training_data(api):
    api.predict("drifting", tickets(np.random.default_rng(1), 200)[0] + [f"parcel {i} is late" for i in range(100)])
    drift = wait_until(lambda: (got := api.read("/v1/models/drifting/quality")["drift"])["decisions"] == 300 and got)
    (body,) = drift["features"]
    assert (drift["status"], drift["moved"], body["part"]) == ("drifting", ["body"], "unlike the training data")
    assert body["observed"] == pytest.approx(1 / 3)
    assert "novel inputs" in body["advice"]
