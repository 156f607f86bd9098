"""What the service is asked, both when a folder under stored/ is made and when it is read back.

No reading depends on the date, until the counts leave the longest window of the quality report after ten years.
"""

import hashlib

from demur.bundle.settings import LONGEST_WINDOW_SECONDS
from tests.support.server import wait_until

CLAIM = {"amount": 0.3, "plan": "gold", "urgent": True, "filed": "2025-03-31"}
CLAIMS = [CLAIM | {"amount": amount} for amount in (-3, -0.2, 0, 0.2, 3, None)] + [CLAIM | {"plan": "new"}]
QUESTIONS = {  # By model. Every folder answers these; later folders also store questions of their own.
    "trained": {"instances": CLAIMS},
    "isotonic": {"instances": CLAIMS, "policy": {"max_error_rate": 0.3, "guarantee": 0.9}},
    "one-cost": {"instances": CLAIMS},
    "imported": {"instances": [[-3], [0.1], [3]], "policy": {"cost": 0.1}},
    "scores": {"instances": [[0.99, 0.01], [0.45, 0.55]], "policy": {"max_reject_rate": 0.3}},
}


def answers(api, questions):
    """Each model's decisions, without their ids. A name may go on with a version, as in `desk/versions/2`."""
    asked = {name: api.predict(name, **question, probabilities=True) for name, question in questions.items()}
    return {name: [{k: v for k, v in d.items() if k != "id"} for d in found] for name, found in asked.items()}


def readings(api, ids):
    """What the database holds, as far as time does not change it."""
    quality = page(api, f"/v1/models/trained/quality?window={LONGEST_WINDOW_SECONDS}")
    return {
        "decisions": [api.decision({"id": name}) for name in ids],
        "reviews": {status: api.reviews(status=status) for status in ("pending", "escalated", "resolved", "cancelled")},
        "events": api.events(),
        "quality": {name: quality[name] for name in ("decisions", "reject_rate", "audited_error_rate")},
        "drift": quality["drift"]["decisions"],
    }


def page(api, path):
    """The JSON at a path, or the digest of a file. On a busy machine, a report may time out at first."""
    response = wait_until(lambda: (answer := api.get(path)).status_code != 503 and answer).raise_for_status()
    is_json = response.headers["content-type"] == "application/json"
    return response.json() if is_json else hashlib.sha256(response.content).hexdigest()
