"""Uses a running service so that its database fills up. The verdicts are simulated.

Nothing is left that time would change: no lease is held, no audit waits for its confirmation, and each case with a
deadline is settled or escalated.
"""

import base64
from contextlib import closing

import numpy as np
from PIL import Image

from demur.db import connect
from tests.pins.making.models import RED, YELLOW, demur
from tests.pins.readings import CLAIM, CLAIMS, readings
from tests.support import archives, content, images
from tests.support.learning import Learning
from tests.support.server import wait_until

SURE, UNSURE = [9, "gold"], [0.5, "gold"]


def use(server):
    """Returns the keys, and some decisions' ids."""
    _learn(server)  # while no key is needed
    keys = _create_keys(server)
    api = server.client(keys["a"])
    _push_and_create(api, server.folder)
    _compare(api)
    _promise(api)
    ids = _attach(api) + _work_at_the_desk(api, {name: server.client(key) for name, key in keys.items()})
    ids += _review(api)
    _fill_a_segment(api, server.database)
    return keys, ids


def _create_keys(server):
    options = {
        "a": "--role admin",
        "b": "--role admin",
        "shop": "--role caller --model desk",
        "french": "--role reviewer --model desk --queue fr",
        "second": "--role reviewer --model desk",
        "machine": "--role reviewer --model desk --machine",
        "owner": "--role owner --model desk --model pushed",
    }
    database = ("--database", server.database)
    keys = {name: demur("keys", "create", name, *own.split(), *database) for name, own in options.items()}
    demur("keys", "revoke", "b", *database)
    revoked = server.client(keys["b"])
    wait_until(lambda: revoked.get("/v1/models").status_code == 401)
    return keys


def _learn(server):
    model = Learning(server, "learnt")
    model.traffic(120, good_from=3)
    model.learn()
    model.trial(90, good_from=3)
    model.learn()
    assert model.states() == [(2, "promoted")], model.runs()


def _push_and_create(api, scratch):
    archive = archives.tar_of(archives.files_in(content.write_tickets(scratch / "to-push")))
    query = {"promote": True, "note": "from a pipeline"}
    api.post("/v1/models/pushed/versions", content=archive, params=query).raise_for_status()
    features = [{"name": "photo", "type": "image"}]
    api.call("POST", "/v1/models", {"name": "created-by-api", "classes": ["whole", "broken"], "features": features})
    api.predict("created-by-api", [[RED]])


def _compare(api):
    """The shadow accepts what version 1 rejects. Two of those cases stay without a label."""
    api.predict("shadowed", 6 * [UNSURE] + 3 * [SURE])
    for review in api.claim("shadowed", limit=4):
        api.act(review, "resolve", label="good")
    api.act(*api.claim("shadowed"), "release", note="skipped")

    def counted():
        found = api.read("/v1/models/shadowed/comparison")
        return (found["decisions"], found["labels"]["open"]) == (9, 2)

    wait_until(counted)


def _promise(api):
    """The model is too sure, so the promise moves its threshold."""
    rng = np.random.default_rng(0)
    for _ in range(2):
        amounts = rng.normal(0, 4, 100).clip(-9, 9).round(2)
        truth = np.where(rng.random(100) < 1 / (1 + np.exp(-0.4 * amounts)), "good", "bad")
        made = api.predict("promised", [[amount, "gold"] for amount in amounts.tolist()])
        labels = [{"id": each["id"], "label": label} for each, label in zip(made, truth, strict=True)]
        api.call("POST", "/v1/feedback", {"labels": labels})
        api.read("/v1/models/promised/quality")  # Reading it counts the labels that wait.


def _attach(api):
    """A text and an image that are too large to be stored with their request, and an image that is not."""
    large = images.saved(Image.new("RGB", (80, 80), (120, 120, 15)), compress_level=0)
    made = api.predict("photos", [[base64.b64encode(large).decode()], [YELLOW]])
    made += api.predict("encoded-text", [[0, "card loan " * 2000 + "ü"]])
    return [each["id"] for each in made]


def _work_at_the_desk(api, by):
    path = "/v1/models/desk"

    def predict(instance, reference, queue, region, **more):
        context = [{"customer": {"region": region}}]
        return by["shop"].predict("desk", [instance], references=[reference], queue=queue, context=context, **more)[0]

    def answer_all(name, label):
        while reviews := by[name].claim("desk", reviewer=None):
            by[name].act(reviews[0], "resolve", label=label)

    by["owner"].call("POST", f"{path}/examples", {"instances": [[4, "basic"]], "labels": ["good"], "copies": [3]})
    known = {"instances": [[-4, "gold"], [-5, "basic"]], "labels": ["bad", "bad"], "context": ["ü", None]}
    by["owner"].call("POST", f"{path}/examples", known | {"known_answers": True})

    made = [predict(UNSURE, "order-1", "fr", "north")]
    answer_all("machine", "good")  # This label is audited, and people overturn it.

    made += [predict([5 + i, "basic"], f"order-{2 + i}", "fr", "south") for i in range(4)]
    answer_all("french", "bad")  # These audits differ from the model, so each needs a second verdict.
    answer_all("second", "bad")
    api.call("POST", f"/v1/decisions/{made[-1]['id']}/known-answer")

    change = {"revision": api.read(f"{path}/settings")["revision"], "note": "Photos count too."}
    change["settings"] = {"guidelines": "A photo of the *receipt* will do.", "known_answer_rate": 0, "audit_rate": 0}
    by["owner"].call("PATCH", f"{path}/settings", change)
    by["owner"].call("POST", f"{path}/classes", {"name": "fraud", "note": "seen twice"})
    made.append(predict(UNSURE, "order-1", "fr", "north"))
    by["machine"].act(*by["machine"].claim("desk", reviewer=None), "release", note="not sure")
    answer_all("second", "fraud")

    made.append(predict(UNSURE, "order-9", "fr", "north"))
    answer_all("machine", "good")
    assert api.decision(made[-1])["decided_by"] == "machine"

    made.append(late := predict(UNSURE, "order-ü", "de", None, due_seconds=0.01))
    wait_until(lambda: late["id"] in [each["id"] for each in api.reviews(status="escalated")])
    return [each["id"] for each in made]


def _fill_a_segment(api, url):
    """Decisions are indexed only once there are thousands. The one after them stays outside the index."""
    for _ in range(4):
        api.predict("busy", 1000 * [SURE])
    with closing(connect(url)) as database:
        wait_until(lambda: database.read(lambda tx: tx.one("SELECT 1 FROM segments")))
    api.predict("busy", [[-9, "gold"]])


def _review(api):
    """What the first release could do. The last of the ids is the only case of this model that waits."""
    contexts = [{"number": i, "text": "ü\x00"} for i in range(5 * len(CLAIMS))]  # enough for two parts
    made = api.predict("trained", 5 * CLAIMS, context=contexts, priority=2, headers={"idempotency-key": "once"})
    first, second, third = api.claim("trained", limit=3)
    api.act(first, "resolve", label="good", note="plain")
    api.act(second, "escalate", note="hard")
    api.call("POST", f"/v1/decisions/{first['id']}/correct", {"label": "bad"})
    api.request("DELETE", f"/v1/decisions/{third['id']}").raise_for_status()
    for review in api.claim("trained", limit=100):
        api.act(review, "resolve", label="good")
    api.call("POST", "/v1/feedback", {"labels": [{"id": made[0]["id"], "label": "bad"}]})
    waiting = api.predict("trained", [CLAIM | {"plan": "new"}], context=["waits"])
    wait_until(lambda: readings(api, [])["drift"] == len(made) + 1)
    return [each["id"] for each in (made[0], made[-1], first, second, third, *waiting)]
