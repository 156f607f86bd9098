"""A model that learns in a running service, with simulated verdicts."""

import os
import subprocess
import sys

import numpy as np

from tests.support.bundles import linear, number, write_bundle
from tests.support.server import wait_until


def write_imported(folder):
    """It takes "good" to begin at an amount of 0."""
    margin = np.random.default_rng(0).normal(0, 3, 400)
    calibration = np.c_[0 * margin, margin], margin > 0
    graph, origin = linear([[0, 1]]), {"import": "graph"}
    write_bundle(folder, ("bad", "good"), [number("amount")], graph, calibration=calibration, origin=origin)


class Learning:
    def __init__(self, server, model):
        self.server, self.api, self.model = server, server.api, model
        self.rng, self._path = np.random.default_rng(1), f"/v1/models/{model}"

    def traffic(self, rows, good_from, answer=True):
        """In truth, "good" begins at this amount."""
        decisions = self.api.predict(self.model, self.rng.uniform(-6, 6, (rows, 1)).round(2).tolist())
        while answer and (reviews := self.api.claim(self.model, limit=50)):
            for review in reviews:
                self.api.act(review, "resolve", label="good" if review["instance"]["amount"] > good_from else "bad")
        return decisions

    def trial(self, rows, good_from):
        """Traffic, once the service has a shadow, and until that has scored it."""
        wait_until(lambda: self.runs()[0]["gate"])
        before = self.api.read(f"{self._path}/comparison")["decisions"]
        decisions = self.traffic(rows, good_from)
        wait_until(lambda: self.api.read(f"{self._path}/comparison")["decisions"] >= before + rows)
        return decisions

    def runs(self):
        return self.api.read(f"{self._path}/learning")["runs"]

    def states(self):
        return [(run["version"], run["state"]) for run in self.runs()]

    def settings(self):
        return self.api.read(f"{self._path}/settings")["settings"]

    def change(self, **settings):
        revision = self.api.read(f"{self._path}/settings")["revision"]
        self.api.call("PATCH", f"{self._path}/settings", {"revision": revision, "settings": settings})

    def steps(self):
        """The changes that the learner made to the settings, oldest first."""
        revisions = self.api.read(f"{self._path}/revisions")["revisions"]
        return [each["changes"] for each in reversed(revisions) if each["by"] == "demur learn"]

    def start(self, **env):
        command = [sys.executable, "-m", "demur", "learn", self.server.models, "--once"]
        env = os.environ | {"DEMUR_DATABASE": self.server.database, "TMPDIR": str(self.server.folder)} | env
        return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)

    def learn(self, code=0, **env):
        with self.start(**env) as learner:
            log = learner.communicate()[1]
        assert learner.returncode == code, log
        return log
