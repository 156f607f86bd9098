"""The worker in docs/how-to/machines.md, with a real second model for the demo's digits."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import joblib
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

from demur.auth import keys
from demur.client import Client
from demur.db import open_database
from tests.support.server import Server, wait_until

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "how-to" / "machines.md").read_text()


def test_the_worker_answers_where_it_is_sure_and_people_get_the_rest_and_the_audits(tmp_path):
    (settings,), (worker,) = (re.findall(rf"```{kind}\n(.*?)```", PAGE, re.S) for kind in ("toml", "python"))
    pixels, digits = load_digits(return_X_y=True)
    joblib.dump(KNeighborsClassifier().fit(pixels[:1000], digits[:1000]), tmp_path / "second-model.joblib")
    shutil.copytree(ROOT / "models" / "digits", folder := tmp_path / "models" / "digits")
    (folder / "serving.toml").write_text(f"audit_rate = 0\n{settings.replace('0.05', '1')}")
    with closing(open_database(f"sqlite:///{tmp_path}/demur.db")) as database:
        admin_key = database.write(keys.create, "admin", "admin")
        machine_key = database.write(keys.create, "second-model", "reviewer", machine=True)

    with Server(tmp_path) as server, Client(server.url, admin_key) as admin:
        made = admin.predict("digits", pixels[1500:1600], policy={"cost": 0})
        truth = {each.id: str(digit) for each, digit in zip(made, digits[1500:], strict=False) if not each.accepted}
        env = os.environ | {"DEMUR_URL": server.url, "DEMUR_KEY": machine_key}
        with subprocess.Popen([sys.executable, "-c", worker], cwd=tmp_path, env=env) as process:
            try:  # With a chance of 1, each answer comes to people as an audit, as does each case that is passed on.
                wait_until(lambda: process.poll() or admin.queues()[0].available == len(truth), 60)
                assert process.poll() is None
            finally:
                process.kill()

        answers = {event.decision: event.label for event in admin.events()[0] if event.decided_by == "machine"}
        wrong = sum(label != truth[decision] for decision, label in answers.items())
        assert 0.7 * len(truth) < len(answers) < len(truth)
        assert wrong < 0.05 * len(answers)
        api = server.client(admin_key)
        listed = api.read("/v1/decisions", outcome="rejected", status="decided", limit=100)["decisions"]
        assert {each["id"]: (each["label"], each["decided_by"]) for each in listed} == {
            decision: (label, "machine") for decision, label in answers.items()
        }
        sixes = api.read("/v1/decisions", outcome="rejected", label="6")["decisions"]
        assert {each["id"] for each in sixes} == {decision for decision, label in answers.items() if label == "6"}

        for review in admin.claim("digits", limit=100):  # simulated verdicts
            admin.resolve(review, truth[review.id])
        report = admin.quality("digits")
        (row,) = (row for row in report["reviewers"] if row["machine"])
        assert (row["name"], row["error_rate"]["estimate"]) == ("second-model", wrong / len(answers))
        assert report["machine_answers"] == len(answers)
        assert api.metric("demur_machine_error_rate", bound="upper") == row["error_rate"]["upper"]
