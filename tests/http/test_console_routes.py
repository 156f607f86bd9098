"""The routes that tell a client who it is, what waits, and what a version's features are."""

import shutil

from tests.support.bundles import write_claims
from tests.support.server import Server, wait_until

SURE, UNSURE = [9, "gold"], [0.5, "gold"]


def test_a_version_is_described_even_after_its_folder_is_gone(server, api, add_model):
    model = add_model()
    served = api.read(f"/v1/models/{model}")
    shutil.rmtree(server.models / model)
    wait_until(lambda: api.get(f"/v1/models/{model}").status_code == 404)
    stored = api.read(f"/v1/models/{model}/versions/1")
    assert stored == {key: served[key] for key in ("name", "version", "classes", "features", "score_only")}
    assert stored["features"] == [
        {"name": "amount", "type": "number", "minimum": -10, "maximum": 10, "median": 1, "usual": [1, 1]},
        {"name": "plan", "type": "category", "categories": ["gold", "basic"], "shares": [1 / 3, 1 / 3]},
    ]
    for path, status in [(f"{model}/versions/2", 404), ("%00/versions/1", 404), (f"{model}/versions/{2**70}", 422)]:
        api.read(f"/v1/models/{path}", status)


def test_a_queues_length_counts_audits_with_reviews_and_escalated_cases_apart(api, add_model):
    model = add_model(audit_rate=1)
    api.predict(model, [SURE, SURE, UNSURE, UNSURE])
    first, _ = api.claim(model, limit=2)
    api.act(first, "escalate")
    assert {"model": model, "pending": 3, "escalated": 1, "available": 2} in api.read("/v1/queues")["queues"]


def test_a_review_that_is_released_with_keep_place_is_its_reviewers_next(api, add_model):
    model = add_model()
    ids = [decision["id"] for decision in api.predict(model, [UNSURE] * 2)]
    seen = []
    for keep_place in (True, False, False):
        (review,) = api.claim(model)
        seen.append(ids.index(review["id"]))
        for _ in range(2):
            api.act(review, "release", keep_place=keep_place)
    assert seen == [0, 0, 1]


def test_an_open_service_says_so_and_trusts_a_browser_behind_a_proxy_only_if_it_takes_any_host(api, tmp_path):
    anyone = {"name": None, "role": "admin", "models": None, "queues": None, "machine": False, "open": True}
    assert api.read("/v1/me") == anyone
    proxied = {"origin": "https://tools.example", "sec-fetch-site": "same-origin"}
    api.call("GET", "/v1/me", headers=proxied, status=403)
    write_claims(tmp_path / "models" / "claims")
    with Server(tmp_path, "--allow-anonymous") as anonymous:
        anonymous.api.call("GET", "/v1/me", headers=proxied)
        anonymous.api.call("GET", "/v1/me", headers=proxied | {"sec-fetch-site": "cross-site"}, status=403)
