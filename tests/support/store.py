"""A model that exists only in the database."""

import time

from pydantic_core import to_json

from demur.auth.scopes import DEFAULT_QUEUE, EVERYTHING
from demur.bundle.settings import Settings
from demur.decisions import reading, retention
from demur.predict import recording
from demur.predict.recording import NewRequest, StoredRule
from demur.records import results
from demur.records.ids import decision_id
from demur.registry import bundles
from demur.registry.review_settings import ReviewSettings, save_settings
from demur.reviews import claiming, leases

CLASSES = ("a", "b", "c")
ACCEPTED, REJECTED = (0, 0, 0.9, False), (1, 0, 0.5, False)  # each suggests "a"


def new_request(caller, rule, made, instances, contexts=None, **more):
    """`made` has a reason, suggestion, confidence and novelty for each instance."""
    instances, contexts = list(map(to_json, instances)), contexts and list(map(to_json, contexts))
    return NewRequest(caller, rule, results.pack(*zip(*made, strict=True)), instances, contexts, **more)


def remove_old_requests(database, bundle, age_seconds):
    """Retention works in short parts, and on a busy machine a part may end after one request."""
    after = ""
    while (reached := database.write(retention.remove_requests, bundle, age_seconds, after, 100)) != after:
        after = reached


class StoredModel:
    def __init__(self, database, name="m", webhooks=()):
        self.database, self.name = database, name
        self.bundle = database.write(bundles.register_bundle, name, 1, "digest", CLASSES, [{"name": "x"}], False)
        database.write(save_settings, name, ReviewSettings(), webhooks)

    def request(self, made, **more):
        rule = StoredRule.of(self.bundle.id, '{"cost":0.2}', "{}")
        return new_request("caller", rule, made, [[i] for i in range(len(made))], **more)

    def record_batch(self, requests, age=0, auditor=None, **settings):
        return self.database.write(
            recording.record,
            self.bundle,
            Settings(**{"audit_rate": 0} | settings),
            requests,
            time.time() - age,
            0,
            auditor,
        )

    def record(self, made, priority=0, contexts=None, queue=DEFAULT_QUEUE, request_due=None, **settings):
        """Returns the decisions' ids. `request_due` is the request's own `due_seconds`."""
        request = self.request(made, priority=priority, contexts=contexts, queue=queue, due_seconds=request_due)
        (recorded,) = self.record_batch([request], **settings)
        return [decision_id(recorded.request, i) for i in range(len(made))]

    def claim(self, reviewer="r1", limit=1, seconds=None):
        return self.database.write(claiming.claim, EVERYTHING, reviewer, self.name, limit, seconds)

    def resolve(self, claimed, label, note=None):
        return self.database.write(
            leases.give_verdict, leases.Lease(claimed.id, claimed.lease, EVERYTHING), label, note
        )[0]

    def read(self, decision):
        return self.database.read(reading.read, decision, EVERYTHING, True)
