"""Callers, simulated reviewers, a follower of the feed and an owner. Each writes what it is told into the record."""

import threading
import time
import uuid
from datetime import datetime
from itertools import count

from tests.support.archives import tar_of
from tests.support.chaos import models
from tests.support.chaos.models import LEARNT, PUSHED
from tests.support.chaos.record import Answer, Lease

_LEASE_SECONDS = 3.0
_PUSH_SECONDS = 45  # Each push starts a Python process for its trial.


class Clients:
    def __init__(self, balancer, record, folder):
        self._balancer, self._call, self._record, self._folder = balancer, balancer.call, record, folder
        self._world = models.World()
        self.stop_asking, self.stop_reviewing, self.stop_following = (threading.Event() for _ in range(3))

    def caller(self, rng):
        """Some requests have no idempotency key, and are never sent again."""
        while not self.stop_asking.wait(rng.uniform(0, 0.5)):
            if rng.random() < 0.7:
                self.predict(rng, PUSHED, rng.randint(1, 3), keyed=rng.random() < 0.6)
            else:
                rows = 110 if rng.random() < 0.04 else rng.randint(1, 12)  # A large one takes a step of live control.
                self._give_feedback(rng, self.predict(rng, LEARNT, rows))

    def predict(self, rng, model=PUSHED, rows=1, keyed=True, only=None):
        """No amount is sent in two requests, so a doubled decision shows."""
        amounts = [rng.uniform(-6, 6) + 2 * models.NOVEL_FROM * (rng.random() < 0.01) for _ in range(rows)]
        question = {"instances": [models.instance(model, amount) for amount in amounts]}
        if by_cost := rng.random() < 0.2:
            question["policy"] = {"cost": models.COST}
        send, headers = (self._call, {"idempotency-key": str(uuid.uuid4())}) if keyed else (self._balancer.attempt, {})
        if not (response := send("POST", f"/v1/models/{model}/predict", question, only, headers=headers)):
            return {}
        answers = {
            decision["id"]: Answer(model, response.json()["version"], amount, by_cost, decision, response.sent_at)
            for amount, decision in zip(amounts, response.json()["decisions"], strict=True)
        }
        self._record.answers.update(answers)
        return answers

    def reviewer(self, rng, name):
        question = {"reviewer": name, "limit": 3, "lease_seconds": _LEASE_SECONDS}
        while not self.stop_reviewing.is_set():
            reviews = self._call("POST", "/v1/reviews/claim", question).json()["reviews"]
            for review, lease in [(review, self._note_lease(review)) for review in reviews]:
                self._review(rng, review, lease)
            if len(reviews) < question["limit"]:
                self.stop_reviewing.wait(rng.uniform(0.3, 1.2))

    def follower(self, _):
        cursor = ""
        while True:
            last = self.stop_following.wait(0.2)
            page = self._call("GET", "/v1/events", params={"cursor": cursor}).json()
            self._record.feed += page["events"]
            cursor = page["next_cursor"]
            if last and not page["events"]:
                return

    def pusher(self, rng, reserved):
        """A push takes longer than most replicas live. So it is often tried on any, and then on one that is spared."""
        for number in count(1):
            slope = round(rng.uniform(0.7, 1.5), 2) + number / 1e3
            files = models.files_with_slope(self._folder / "drafts", slope)
            push = {"method": "POST", "path": f"/v1/models/{PUSHED}/versions", "content": tar_of(files), "timeout": 20}
            if not (response := rng.random() < 0.5 and self._balancer.attempt(**push)):
                with reserved[replica := rng.choice(self._balancer.replicas)]:
                    response = self._call(**push, only=replica)
            self._record.pushes[response.json()["version"]] = slope, files
            if self.stop_asking.wait(_PUSH_SECONDS):
                return

    def promoter(self, rng):
        path = f"/v1/models/{PUSHED}/settings"
        while not self.stop_asking.wait(rng.uniform(1, 4)):
            read = self._call("GET", path).json()
            if others := sorted({1, *self._record.pushes} - {read["settings"]["version"]}):
                change = {"revision": read["revision"], "settings": {"version": (version := rng.choice(others))}}
                if (response := self._call("PATCH", path, change)).is_success:  # Otherwise an earlier attempt was.
                    self._record.promotions[response.json()["revision"]] = version

    def _give_feedback(self, rng, answers):
        """Only for the accepted. Reviewers label the others."""
        accepted = {name: answer for name, answer in answers.items() if answer.decision["label"]}
        if labels := {name: self._world.label(LEARNT, answer.amount, rng) for name, answer in accepted.items()}:
            self._call("POST", "/v1/feedback", {"labels": [{"id": name, "label": labels[name]} for name in labels]})
            self._record.feedback.update(labels)

    def _note_lease(self, review):
        end = _expiry(review)
        self._record.leases[review["id"]].append(lease := Lease(end - _LEASE_SECONDS, end, time.time()))
        return lease

    def _review(self, rng, review, lease):
        def act(action, **more):
            return self._call("POST", f"/v1/reviews/{review['id']}/{action}", {"lease": review["lease"], **more})

        if (habit := rng.random()) < 0.03:
            lease.end = lease.start
            act("release")
            return
        time.sleep(_LEASE_SECONDS + 1 if habit < 0.055 else rng.uniform(0, 0.05))  # Some answer too late.
        if habit > 0.95 and (renewed := act("renew", lease_seconds=_LEASE_SECONDS)).is_success:
            lease.end = _expiry(renewed.json())
        label = self._world.label(review["model"], review["instance"]["amount"], rng)
        if act("resolve", label=label).is_success:
            self._record.verdicts.append((review["id"], review["lease"], label))


def _expiry(answer):
    return datetime.fromisoformat(answer["lease_expires_at"]).timestamp()
