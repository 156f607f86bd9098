"""The first release's own code, taken from git's history, beside this checkout. It runs on today's dependencies."""

import json
import math
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from demur.db import connect
from tests.pins import releases
from tests.support.bundles import write_claims
from tests.support.server import Server

COMMIT = "bbecf07"
HERE = Path(__file__).parent
KEY = "an admin's key for this test"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A folder with the release's sources."""
    command = ["git", "archive", COMMIT, "service", "training"]
    try:
        archive = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        pytest.skip(f"git cannot read the commit {COMMIT} here, as in a shallow clone, so its code is not run")
    subprocess.run(["tar", "-x"], cwd=(folder := tmp_path_factory.mktemp("released")), input=archive, check=True)
    return folder


def python_of(released, *arguments):
    env = os.environ | {"PYTHONPATH": f"{released / 'service'}{os.pathsep}{released / 'training'}"}
    return subprocess.check_output([sys.executable, *map(str, arguments)], cwd=released, env=env)


def test_the_released_client_drives_this_service(released, tmp_path):
    write_claims(tmp_path / "models" / "claims", "audit_rate = 0")
    with Server(tmp_path, env={"DEMUR_ADMIN_KEY": KEY}) as server:
        seen = json.loads(python_of(released, HERE / "old_caller.py", server.url, KEY))
    good = 1 / (1 + math.exp(-0.1))
    assert seen == {
        "source": str(released / "service" / "demur" / "__init__.py"),
        "models": [["claims", ["bad", "good"]]],
        "example": ["amount", "plan"],
        "preview": 0,  # With two classes, a review that costs half an error is never worth it.
        "labels": ["good", "bad", None, None, None, None],
        "probabilities": pytest.approx([1 - good, good], abs=1e-4),
        "repeated": True,
        "claimed": ["c", "d", "e"],
        "final": ["good", "bad", "bad", None, "good", None],
        "statuses": ["decided", "decided", "decided", "pending", "decided", "unanswered"],
        "events": [None, "bad", "good"],
        "unknown": ["nonesuch"],
        "feedback": "bad",
        "erased": None,
        "decisions": 6,
        "refusals": [["InvalidInput", "instances[1].amount"], ["NotFound", None], ["Conflict", None]],
        "stranger": ["Unauthenticated", None],
        "awaited": ["good", "bad"],
    }


def test_the_stored_sqlite_file_holds_what_the_released_backup_command_writes(released, tmp_path):
    def content(tx):
        schema = tx.run("SELECT type, name, sql FROM sqlite_schema ORDER BY name")
        tables = [name for kind, name, _ in schema if kind == "table" and name != "demur_migrations"]
        rows = {table: sorted(tx.run(f"SELECT * FROM {table}"), key=repr) for table in tables}
        return schema, rows, tx.run("SELECT version FROM demur_migrations")

    releases.load(HERE / "stored" / "1", stored := f"sqlite:///{tmp_path}/stored.db")
    python_of(released, "-m", "demur", "backup", tmp_path / "backup.db", "--database", stored)
    with closing(connect(stored)) as original, closing(connect(f"sqlite:///{tmp_path}/backup.db")) as backup:
        assert backup.read(content) == original.read(content)
