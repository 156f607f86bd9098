"""The pages of the API that a folder under stored/ keeps, less the fields that move with the clock."""

from demur.bundle.settings import LONGEST_WINDOW_SECONDS
from tests.pins.readings import page

_QUALITY = [
    "decisions",
    "accepted",
    "rejected",
    "reasons",
    "reject_rate",
    "audited_error_rate",
    "class_error_rates",
    "class_reject_rates",
    "audits",
    "audit_noise",
    "feedback",
    "groups",
    "live",
    "machine_answers",
    "reviewers",
    "versions",
]
_LEARNING = ["enabled", "every_labels", "labels", "new_labels", "runs"]
# These are worded or worked out when they are read, so a later release may do better.
_NOT_STORED = {"warnings", "action", "unmeasured", "lacking", "example", "lower", "upper", "at_most"}


def pages(server, keys, ids):
    """By the name of a key, and then by path."""
    admin = server.client(keys["a"])
    found = {name: {"/v1/me": page(server.client(key), "/v1/me")} for name, key in keys.items() if name != "b"}
    paths = [
        "/v1/models",
        "/v1/decisions?reference=order-1",
        "/v1/decisions?reference=order-ü",
        "/v1/decisions?model=desk&caller=shop&label=fraud",
        "/v1/reviews?queue=de&status=escalated",
        f"/v1/decisions/{ids[0]}/image",
        "/v1/models/desk/examples",
        "/v1/models/desk/examples/counts",
        "/v1/models/desk/guidelines",
        "/v1/models/desk/guidelines?revision=1",
        "/v1/models/desk/versions/1",
        "/v1/models/shadowed/comparison",
        *(f"/v1/models/{model}/settings" for model in ("desk", "promised", "shadowed", "learnt", "created")),
        *(f"/v1/models/{model}/revisions" for model in ("desk", "learnt", "pushed", "created-by-api")),
        *(f"/v1/models/{model}/versions" for model in ("desk", "learnt", "pushed", "created-by-api")),
    ]
    found["a"] |= {path: page(admin, path) for path in paths}
    parts = {"/v1/models/learnt/learning": _LEARNING}
    parts |= {f"/v1/models/{name}/quality?window={LONGEST_WINDOW_SECONDS}": _QUALITY for name in ("desk", "promised")}
    for path, fields in parts.items():
        whole = page(admin, path)
        found["a"][path] = {field: whole[field] for field in fields}
        if live := whole.get("live"):
            del live["series"][-1]["at"]  # The last point is the present.
    return _stored_part(found)


def _stored_part(value):
    if isinstance(value, dict):
        if value.get("source") == "folder":  # Such a version has the time of its files.
            value = {key: each for key, each in value.items() if key != "at"}
        return {key: _stored_part(each) for key, each in value.items() if key not in _NOT_STORED}
    return [_stored_part(each) for each in value] if isinstance(value, list) else value
