"""Makes what users would have stored with this release: python -m tests.pins.releases tests/pins/stored/NUMBER

Run it when a format gets a new version, and never over an old folder. The data is made up, and the verdicts simulated.
"""

import csv
import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from demur.bundle.settings import LONGEST_WINDOW_SECONDS
from demur.db import connect
from tests.support import bundles, postgres
from tests.support.server import Server, wait_until

SETTINGS = """\
version = 1
policy = { max_class_reject_rates = { "*" = 0.3 } }
allow_request_policy = true
cost_range = [0.0, 0.9]
novel_inputs = "review"
review_everything = false
audit_rate = 0.5
audits_per_day = 1000
lease_seconds = 600
verdicts_needed = 1
show_suggestion = true
review_ttl_seconds = 1e10
max_pending = 5000
when_full = "abstain"
retain_days = 100000

[targets]
max_error_rate = 0.2
max_reject_rate = 0.4
max_class_reject_rates = { "*" = 0.5 }
max_class_error_rates = { bad = 0.3 }
max_wait_seconds = 3600
window_seconds = 600
"""
CLAIM = {"amount": 0.3, "plan": "gold", "urgent": True, "filed": "2025-03-31"}
CLAIMS = [CLAIM | {"amount": amount} for amount in (-3, -0.2, 0, 0.2, 3, None)] + [CLAIM | {"plan": "new"}]
QUESTIONS = {  # by model
    "trained": {"instances": CLAIMS},
    "isotonic": {"instances": CLAIMS, "policy": {"max_error_rate": 0.3, "guarantee": 0.9}},
    "one-cost": {"instances": CLAIMS},
    "imported": {"instances": [[-3], [0.1], [3]], "policy": {"cost": 0.1}},
    "scores": {"instances": [[0.99, 0.01], [0.45, 0.55]], "policy": {"max_reject_rate": 0.3}},
}


def answers(api):
    """Each model's decisions, without their ids."""
    asked = {name: api.predict(name, **question, probabilities=True) for name, question in QUESTIONS.items()}
    return {name: [{k: v for k, v in d.items() if k != "id"} for d in found] for name, found in asked.items()}


def readings(api, ids):
    """What the database holds, as far as time does not change it."""
    quality = api.read("/v1/models/trained/quality", window=LONGEST_WINDOW_SECONDS)
    return {
        "decisions": [api.decision({"id": name}) for name in ids],
        "reviews": {status: api.reviews(status=status) for status in ("pending", "escalated", "resolved", "cancelled")},
        "events": api.events(),
        "quality": {name: quality[name] for name in ("decisions", "reject_rate", "audited_error_rate")},
        "drift": quality["drift"]["decisions"],
    }


def load(release, url):
    """Fills an empty database with what the release stored in that kind of store. Returns the store's name."""
    store = url.partition(":")[0]
    content = gzip.decompress((release / f"{store}.gz").read_bytes())
    if store == "sqlite":
        Path(url.removeprefix("sqlite:///")).write_bytes(content)
    else:
        command = [postgres.programs() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(command, input=content, check=True, stdout=subprocess.DEVNULL)
    return store


def _demur(*arguments):
    return subprocess.check_output([sys.executable, "-m", "demur", *map(str, arguments)], text=True).strip()


def _write_models(models, scratch):
    rng = np.random.default_rng(0)
    amounts = rng.normal(0, 2, 600).round(2)
    good = 1 / (1 + np.exp(-amounts))
    labels = np.where(rng.random(600) < good, "good", "bad")

    def table(name, **columns):
        with (scratch / name).open("w", newline="") as file:
            csv.writer(file).writerows([[*columns, "label"], *zip(*columns.values(), labels, strict=True)])
        return scratch / name

    claims = table(
        "claims.csv",
        amount=np.where(rng.random(600) < 0.05, "", amounts.astype(str)),
        plan=rng.choice(["gold", "basic"], 600),
        urgent=rng.choice(["true", "false"], 600),
        filed=np.datetime64("2024-01-01") + rng.integers(0, 700, 600),
    )
    for name, options in {
        "trained": "--calibrator temperature --class-shares bad=0.3,good=0.7",
        "isotonic": "--loss ova-logistic --calibrator isotonic",
        "one-cost": "--loss apc-logistic --cost 0.2",
    }.items():
        _demur("train", claims, "--label", "label", "--recipe", "paper", "--out", models / name, *options.split())
    (models / "trained" / "serving.toml").write_text(SETTINGS)
    (graph := scratch / "model.onnx").write_bytes(bundles.linear([[0, 1]]).SerializeToString())
    importing = ("import", "--label", "label", "--classes", "bad,good", "--calibration")
    _demur(*importing, table("x.csv", amount=amounts), graph, "--link", "softmax", "--out", models / "imported")
    _demur(*importing, table("p.csv", bad=1 - good, good=good), "--link", "probabilities", "--out", models / "scores")


def _use(server):
    """Leaves rows in every table but the webhooks'. Returns the keys and some decisions' ids."""
    keys = {name: _demur("keys", "create", name, "--role", "admin", "--database", server.database) for name in "ab"}
    _demur("keys", "revoke", "b", "--database", server.database)
    api = server.client(keys["a"])
    wait_until(lambda: server.api.get("/v1/models").status_code == 401)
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
    return keys, [each["id"] for each in (made[0], made[-1], first, second, third, *waiting)]


def make(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary, postgres.Postgres() as postgresql:
        scratch, expected = Path(temporary), {}
        _write_models(folder / "models", scratch)
        shutil.copytree(folder / "models", scratch / "models")
        url = postgresql.new_database()
        for store, database in (("sqlite", None), ("postgresql", url)):
            with Server(scratch, database=database) as server:
                keys, ids = _use(server)
                expected[store] = {"keys": keys, "ids": ids, "readings": readings(server.client(keys["a"]), ids)}
        with Server(scratch, database=f"sqlite:///{scratch}/other.db") as server:
            expected["answers"] = answers(server.api)
        with closing(connect(f"sqlite:///{scratch}/demur.db")) as sqlite:
            sqlite.seal()
        dump = subprocess.check_output([postgres.programs() / "pg_dump", "--no-owner", url])
        dump = re.sub(rb"(?m)^\\(un)?restrict .*", b"", dump)  # an older psql would stop at these
        (folder / "sqlite.gz").write_bytes(gzip.compress((scratch / "demur.db").read_bytes(), mtime=0))
        (folder / "postgresql.gz").write_bytes(gzip.compress(dump, mtime=0))
        (folder / "expected.json").write_text(json.dumps(expected, separators=",:") + "\n")


if __name__ == "__main__":
    make(Path(sys.argv[1]))
