import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import bundles
from tests.support.cli import write_csv

SURE, UNSURE = [9, "gold"], [0.5, "gold"]


def test_an_answer_has_the_documented_shape(api, add_model):
    model = add_model()
    question = {
        "instances": [{"plan": "gold", "amount": 3}, [-0.5, None]],
        "policy": {"cost": 0.1},
        "probabilities": True,
    }
    answer = api.call("POST", f"/v1/models/{model}/predict", question)
    first, second = (decision.pop("id") for decision in answer["decisions"])
    good, bad = (pytest.approx(1 / (1 + math.exp(-x))) for x in (3, 0.5))
    assert first != second
    assert answer == {
        "model": model,
        "version": 1,
        "policy": {"cost": 0.1},
        "decisions": [
            {"outcome": "accepted", "label": "good", "suggestion": "good", "confidence": good, "reason": None}
            | {"queued": False, "probabilities": [pytest.approx(1 - good.expected), good]},
            {"outcome": "rejected", "label": None, "suggestion": "bad", "confidence": bad, "reason": "policy"}
            | {"queued": True, "probabilities": [bad, pytest.approx(1 - bad.expected)]},
        ],
    }
    assert "probabilities" not in api.predict(model, [SURE])[0]
    assert len(api.predict(model, [api.read(f"/v1/models/{model}")["example"]])) == 1


def test_concurrent_requests_each_get_their_own_rows_and_policy_and_a_bad_one_fails_alone(api, add_model):
    model = add_model()

    def ask(seed):
        rng = np.random.default_rng(seed)
        amounts, cost = rng.normal(0, 3, rng.integers(1, 6)).round(2).tolist(), float(rng.choice([0.05, 0.2, 0.4]))
        if seed % 7 == 0:
            api.predict(model, [SURE, ["forty", "gold"]], status=422)
            return []
        decisions = api.predict(model, [[x, "basic"] for x in amounts], policy={"cost": cost}, probabilities=True)
        for amount, decision in zip(amounts, decisions, strict=True):
            assert decision["probabilities"][1] == pytest.approx(1 / (1 + math.exp(-amount)), abs=1e-6)
            assert (decision["outcome"] == "rejected") == (max(decision["probabilities"]) <= 1 - cost)
        assert api.decision(decisions[-1])["instance"] == {"amount": amounts[-1], "plan": "basic"}
        return decisions

    with ThreadPoolExecutor(24) as pool:
        decisions = [decision for answer in pool.map(ask, range(240)) for decision in answer]
    rejected = {decision["id"] for decision in decisions if decision["queued"]}
    assert {review["id"] for review in api.reviews(model=model)} == rejected
    assert api.metric("demur_decisions_total", model=model) == len(decisions)
    assert api.metric("demur_decisions_total", model=model, outcome="rejected", reason="policy") == len(rejected)
    assert api.metric("demur_reviews_pending", model=model) == len(rejected)
    assert api.metric("demur_reject_rate", model=model) == len(rejected) / len(decisions)


def test_offline_commands_decide_as_the_service_does(server, api, add_model, demur, tmp_path):
    model = add_model("policy = { cost = 0.1 }")
    rng = np.random.default_rng(0)
    plans = rng.choice(["gold", "basic", "east", "?"], 300, p=[0.45, 0.45, 0.05, 0.05]).tolist()
    rows = [[None if i % 40 == 0 else round(rng.normal(0, 3), 3), plan] for i, plan in enumerate(plans)]
    truth = rng.choice(["bad", "good"], 300)
    table = write_csv(tmp_path / "t.csv", ["amount", "plan", "y"], [[*r, y] for r, y in zip(rows, truth, strict=True)])
    for policy in (None, {"cost": 0.3}, {"max_reject_rate": 0.1}, {"max_class_reject_rates": {"bad": 0.1, "*": 0.3}}):
        online = api.predict(model, rows, policy=policy)
        options = [server.models / model, table, *(["--policy", json.dumps(policy)] if policy else [])]
        assert demur("predict", *options).rows == [
            {
                key: "" if d[key] is None else str(d[key])
                for key in ("outcome", "label", "suggestion", "confidence", "reason")
            }
            for d in online
        ]
        rates = json.loads(demur("evaluate", *options, "--label", "y", "--json").out)
        assert rates["reject_rate"] == np.mean([d["queued"] for d in online])
        assert rates["error_rate"] == np.mean(
            [d["label"] != y for d, y in zip(online, truth, strict=True) if d["label"]]
        )


def test_a_graph_that_yields_nan_sends_the_case_to_a_person(api, add_model):
    features = [bundles.number("p"), bundles.number("q")]
    model = add_model(write=lambda folder: bundles.write_bundle(folder, ("a", "b"), features, bundles.logarithm(2)))
    good, failed = api.predict(model, [[9, 1], [9, -1]], policy={"cost": 1}, probabilities=True)
    assert good["label"] == "a"
    assert [failed[key] for key in ("label", "suggestion", "confidence", "probabilities")] == [None] * 4
    assert api.decision(failed)["reason"] == "model_error"
    assert api.act(api.claim(model)[0], "resolve", label="b")["id"] == failed["id"]


def nested(levels):
    return "[" * levels + "]" * levels


BAD_BODIES = [
    ('{"instances": [{"amount": 1}]}', "instances[0].plan: is required"),
    ('{"instances": [{"amount": 1, "plan": "gold", "age": 3}]}', "instances[0].age: unknown feature"),
    ('{"instances": [[0, "gold"], ["forty", "gold"]]}', 'instances[1].amount: expected a number, got "forty"'),
    ('{"instances": [["41", "gold"]]}', "instances[0].amount"),
    ('{"instances": [[true, "gold"]]}', "instances[0].amount"),
    ('{"instances": [[NaN, "gold"]]}', "instances[0].amount: expected a finite number"),
    ('{"instances": [[-Infinity, "gold"]]}', "instances[0].amount"),
    ('{"instances": [[1e39, "gold"]]}', "instances[0].amount"),
    ('{"instances": [[1e999, "gold"]]}', "instances[0].amount"),
    ('{"instances": [[' + "9" * 400 + ', "gold"]]}', "instances[0].amount"),
    ('{"instances": [[0, NaN]]}', "instances[0].plan"),
    ('{"instances": [[0, ["gold"]]]}', "instances[0].plan: expected text"),
    ('{"instances": [[0]]}', "instances[0]: expected 2 values"),
    ('{"instances": [0, "gold"]}', "instances[0]: expected an object or a list"),
    ('{"instances": []}', "instances: "),
    ('{"instances": [' + ",".join(['[0,"gold"]'] * 10_001) + "]}", "instances: list should have at most 10000"),
    ('{"instance": [[0, "gold"]]}', "instance: is not a known key"),
    (json.dumps({"instances": [UNSURE]} | {f"k{i}": 0 for i in range(400_000)}), "k0: is not a known key"),
    ("{}", "instances: is required"),
    ("[]", "body: expected an object"),
    ("", "body: is not JSON"),
    ('{"instances": [[0, "gold"]', "body: is not JSON"),
    ('{"instances": [[0, "\\ud800"]]}', "body: is not JSON"),
    (nested(100_000), "body: is nested more than 32"),
    *[
        (f'{{"instances": [[0, "gold"]], {more}}}', message)
        for more, message in [
            ('"policy": {"cost": 1.5}', "policy.cost"),
            ('"policy": {"cost": NaN}', "policy.cost"),
            ('"policy": {"cost": 0.1, "max_reject_rate": 0.1}', "policy: "),
            ('"policy": {"max_class_reject_rates": {"ugly": 0.1, "*": 0.1}}', "policy.max_class_reject_rates"),
            ('"policy": 0.1', "policy: expected an object"),
            ('"priority": 1e30', "priority"),
            ('"probabilities": "yes"', "probabilities"),
            ('"context": [1, 2]', "context: expected one per instance"),
            ('"context": [{"a": [NaN]}]', "context[0]: holds NaN"),
            (f'"context": ["{"x" * 65536}"]', "context[0]: is 65538 bytes"),
            (f'"context": [{nested(33)}]', "context[0]: is nested more than 32"),
        ]
    ],
]


def test_bad_input_gets_a_problem_that_names_the_field_and_nothing_is_stored(api, add_model):
    model = add_model()
    for body, message in [*BAD_BODIES, (" " * (16 << 20) + "{}", "body: is larger than 16 MiB")]:
        response = api.post(f"/v1/models/{model}/predict", content=body)
        assert response.headers["content-type"] == "application/problem+json"
        assert response.status_code == response.json()["status"] == (413 if "MiB" in message else 422), message
        assert response.json()["detail"].startswith(message)
    assert api.reviews(model=model) == []
    assert api.metric("demur_decisions_total", model=model) == 0
    assert api.metric("demur_reject_rate", model=model) is None


def test_a_request_at_the_limits_is_taken(api, add_model):
    context = [json.loads(nested(32)), "x" * 65534, *[None] * 9998]
    decisions = api.predict(add_model(), [UNSURE] * 10_000, context=context)
    assert [api.decision(decisions[i])["context"] for i in (0, 1, -1)] == [*context[:2], None]


def test_each_decision_of_a_large_request_is_read_and_erased_by_itself(api, add_model):
    decisions = api.predict(add_model(), [[5 + i / 1000, "gold"] for i in range(600)])
    api.call("DELETE", f"/v1/decisions/{decisions[256]['id']}")
    amounts = [(api.decision(decisions[i])["instance"] or {}).get("amount") for i in (0, 255, 256, 257, 599)]
    assert amounts == [5, 5.255, None, 5.257, 5.599]


def test_unknown_models_versions_routes_and_methods_are_problems_and_make_no_metric_labels(api, add_model):
    model = add_model()
    assert model in api.predict("no-such-zebra", [SURE], status=404)["detail"]
    for version in ("2", "0", "zebra"):
        api.predict(f"{model}/versions/{version}", [SURE], status=404)
    assert api.read("/v1/zebra", 404)["title"] == "Not Found"
    api.read(f"/v1/models/{model}/predict", 405)
    api.decision({"id": "zebra%00"}, 404)
    assert "zebra" not in api.get("/metrics").text
    assert api.metric("demur_request_duration_seconds_count", route="/v1/decisions/{id}", status="404") >= 1
    assert api.metric("demur_request_duration_seconds_count", route="/v1/models/{name}/predict", status="404") >= 1


def test_a_models_owner_can_limit_what_requests_ask_for(api, add_model):
    ranged, fixed = add_model("cost_range = [0.1, 0.3]"), add_model("allow_request_policy = false")
    assert api.predict(ranged, [SURE], policy={"cost": 0.3})
    assert api.predict(ranged, [SURE], policy={"cost": 0.31}, status=422)["field"] == "policy.cost"
    assert api.predict(fixed, [SURE], policy={"cost": 0.2}, status=422)["field"] == "policy"


def test_a_full_queue_refuses_or_abstains_and_never_accepts_instead(api, add_model):
    refusing, abstaining = add_model("max_pending = 2"), add_model('max_pending = 2\nwhen_full = "abstain"')
    for model in (refusing, abstaining):
        assert all(decision["queued"] for decision in api.predict(model, [UNSURE] * 2))

    response = api.post(f"/v1/models/{refusing}/predict", json={"instances": [SURE, UNSURE]})
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    assert api.predict(refusing, [SURE])[0]["label"] == "good"
    api.act(api.claim(refusing)[0], "resolve", label="bad")
    assert api.predict(refusing, [UNSURE])[0]["queued"]

    (decision,) = api.predict(abstaining, [UNSURE])
    assert (decision["outcome"], decision["label"], decision["queued"]) == ("rejected", None, False)
    assert api.decision(decision)["status"] == "unanswered"


def test_the_examples_in_the_openapi_document_work(api, add_model):
    add_model()
    spec = api.read("/openapi.json")
    for path in (path for path in spec["paths"] if path.endswith(("/predict", "/preview"))):
        operation = spec["paths"][path]["post"]
        examples = {parameter["name"]: parameter.get("example") for parameter in operation["parameters"]}
        body = operation["requestBody"]["content"]["application/json"]["example"]
        assert api.call("POST", path.format(**examples), body).keys() & {"decisions", "rule", "blocks"}
    assert "reviews" in api.call(
        "POST", "/v1/reviews/claim", spec["components"]["schemas"]["ClaimQuestion"]["examples"][0]
    )
    assert api.get("/", follow_redirects=True).url.path == "/review"
