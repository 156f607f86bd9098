"""Large values in the service: stored once, kept out of lists, shown, exported, replayed and erased."""

import base64
import csv
import json
from contextlib import closing
from functools import partial
from io import BytesIO

import pytest
from PIL import Image

from demur.auth import keys
from demur.client import Client
from demur.db import open_database
from demur.registry.bundles import bundles_of
from tests.support.images import BLUE, RED, quarters, saved
from tests.support.photos import PURPLE, noisy, write_red_or_blue
from tests.support.server import wait_until
from tests.support.store import remove_old_requests

SURE, UNSURE = noisy(BLUE), noisy(PURPLE)
LETTER = "Dear reviewer, " + "ü" * 20_000 + " the end"


@pytest.fixture(scope="module")
def store(server):
    with closing(open_database(server.database)) as database:
        yield database


@pytest.fixture(scope="module")
def by(server, store):
    roles = {"admin": "admin", "caller": "caller", "other": "caller", "r1": "reviewer", "r2": "reviewer"}
    made = {name: store.write(keys.create, name, role) for name, role in roles.items()}
    wait_until(lambda: server.api.get("/v1/me").status_code == 401)
    return {name: server.client(key) for name, key in made.items()}


@pytest.fixture
def photos(add_model):
    return add_model(write=partial(write_red_or_blue, with_text=True))


def copies_of(store, value):
    return store.read(lambda tx: tx.value("SELECT count(*) FROM attachments WHERE value = ?", value.encode()))


def test_a_large_value_is_whole_in_its_case_and_decision_and_only_its_size_is_listed(by, photos):
    small = noisy(PURPLE, side=9)
    first, _ = by["caller"].predict(photos, [[UNSURE, LETTER], [small, "short"]])
    image, text = {"characters": len(UNSURE)}, {"characters": len(LETTER), "start": LETTER[:200]}
    listed = [review["instance"] for review in by["admin"].reviews(model=photos)]
    assert listed == [{"photo": image, "caption": text}, {"photo": small, "caption": "short"}]
    assert by["caller"].decision(first)["instance"] == {"photo": UNSURE, "caption": LETTER}
    assert by["caller"].decision(first, images=False)["instance"] == {"photo": image, "caption": LETTER}
    assert by["r1"].claim(photos)[0]["instance"] == {"photo": UNSURE, "caption": LETTER}
    (light,) = by["r1"].claim(photos, images=False)
    assert light["instance"] == {"photo": {"characters": len(small)}, "caption": "short"}


def test_an_image_is_shown_upright_to_its_caller_and_to_the_reviewer_who_holds_it(server, by, photos):
    sideways = saved(quarters(600, 400).rotate(90, expand=True), "TIFF", orientation=6)
    key = by["caller"].headers["authorization"].removeprefix("Bearer ")
    with Client(server.url, key) as client:
        (decision,) = client.predict(photos, [[sideways, None]], policy={"cost": 0})
        shown = Image.open(BytesIO(client.image(decision.id, size=300)))
    assert (shown.size, shown.getpixel((9, 9))) == ((300, 200), pytest.approx(RED, abs=5))

    of_decision, of_review = f"/v1/decisions/{decision.id}/image", f"/v1/reviews/{decision.id}/image"
    assert by["r1"].get(of_review).status_code == 404
    (review,) = by["r1"].claim(photos)
    assert [by[name].get(of_review).status_code for name in ("r1", "r2")] == [200, 404]
    assert [by[name].get(of_decision).status_code for name in ("admin", "other", "r1")] == [200, 404, 403]
    assert "no image feature" in by["caller"].read(of_decision, 404, feature="caption")["detail"]
    by["r1"].act(review, "resolve", label="red")
    assert by["r1"].get(of_review).status_code == 404


def test_erasure_and_retention_remove_large_values_but_not_those_of_an_open_review(by, photos, store):
    erased, old, waiting = noisy(PURPLE, seed=1), noisy(BLUE, seed=2), noisy(PURPLE, seed=3)
    first, _, third = by["caller"].predict(photos, [[erased, LETTER + "!"], [old, None], [waiting, None]])
    values = (erased, LETTER + "!", old, waiting)
    assert [copies_of(store, value) for value in values] == [1, 1, 1, 1]
    by["caller"].call("DELETE", f"/v1/decisions/{first['id']}")
    assert [copies_of(store, value) for value in values] == [0, 0, 1, 1]
    assert "erased" in by["caller"].read(f"/v1/decisions/{first['id']}/image", 404)["detail"]

    expire = partial(remove_old_requests, store, store.read(bundles_of, photos)[0].id, -1)
    expire()
    assert [copies_of(store, value) for value in values] == [0, 0, 0, 1]
    assert by["caller"].decision(third)["instance"]["photo"] == waiting
    by["caller"].call("POST", f"/v1/decisions/{third['id']}/cancel")
    expire()
    assert copies_of(store, waiting) == 0


def test_an_export_writes_image_files_that_the_offline_commands_read(server, by, photos, demur, tmp_path):
    inline = f"data:image/png;base64,{noisy(RED, side=9)}"
    decisions = by["caller"].predict(photos, [[SURE, LETTER], [inline, "=1+1"], [None, "none"]])
    labels = [{"id": each["id"], "label": label} for each, label in zip(decisions, ("blue", "red", "red"), strict=True)]
    by["caller"].call("POST", "/v1/feedback", {"labels": labels})
    export, out = partial(demur, "export-labels", photos, "--database", server.database, "--out"), tmp_path / "out.csv"
    export(out)
    first, _, third = csv.DictReader(out.read_text().splitlines())
    assert (tmp_path / first["photo"]).read_bytes() == base64.b64decode(SURE)
    assert (first["caption"], third["photo"]) == (LETTER, "")
    (tmp_path / "piped.csv").write_text(export("-").out)
    for table in (out, tmp_path / "piped.csv"):
        decided = demur("predict", server.models / photos, table).rows
        assert [row["suggestion"] for row in decided[:2]] == ["blue", "red"]

    replayed = json.loads(demur("replay", server.models / photos, "--database", server.database, "--json").out)
    assert [replayed[key] for key in ("decisions", "skipped", "newly_rejected", "relabelled")] == [3, {}, 0, 0]
    by["caller"].call("DELETE", f"/v1/decisions/{decisions[0]['id']}")
    export(out)
    assert [path.suffix for path in (tmp_path / "out-images").iterdir()] == [".png"]
    assert not (tmp_path / first["photo"]).exists()


def test_a_shadow_scores_large_images(server, by, photos):
    write_red_or_blue(server.models / photos, with_text=True)
    (server.models / photos / "serving.toml").write_text("version = 1\nshadow = 2\naudit_rate = 0")

    def compared():
        by["caller"].predict(photos, [[SURE, LETTER]])
        answer = by["admin"].get(f"/v1/models/{photos}/comparison").json()
        return answer.get("decisions") and answer

    assert wait_until(compared)["agreement"] == 1


def test_the_largest_photos_get_through_and_a_claim_takes_only_as_many_as_fit(by, photos):
    largest = base64.b64encode(saved(Image.new("RGB", (9, 9), PURPLE), "JPEG").ljust(24 << 20, b"\0")).decode()
    for photo in (largest, UNSURE):
        by["caller"].predict(photos, [[photo, None]])
    assert [len(by["r1"].claim(photos, limit=5, images=False)) for _ in range(2)] == [1, 1]
    refusal = by["caller"].predict(photos, [[UNSURE, None], [largest + "AAAA", None]], 422)
    assert (refusal["field"], "24 MiB" in refusal["detail"]) == ("instances[1].photo", True)
