"""What one round does. Each is played in a process of its own, whose program is this module."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tests.support import forking
from tests.support.chaos import rounds, syncs
from tests.support.server import Server

ROOT = Path(__file__).parents[2]
SOURCES = ("service", "training")

# A replica is forked from a process that has done these imports and nothing else. They are most of the cost of a start.
_IMPORTED = (
    rounds.__name__,
    syncs.__name__,
    "demur.learning.learner",
    "demur.events.webhooks",
    "demur_training.commands",
    "scipy.optimize",
    "onnxruntime",
    "httpcore",
    "anyio._backends._asyncio",
    "encodings.idna",
)
_TRACED_CASES = 60


class Plan(NamedTuple):
    part: Literal["PostgreSQL", "SQLite", "sync trace"]
    kills: int = 0
    disturbances: tuple[str, ...] = ()
    namespaces: bool = False
    seed: int = 0

    def play(self, folder: Path, build: Path = ROOT) -> dict[str, Any]:
        """`build` holds the product's source. The folder is kept, with the logs, only if something went wrong."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        paths = os.pathsep.join(map(str, [*(build.absolute() / source for source in SOURCES), ROOT]))
        env = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-m", __name__, str(folder.absolute()), json.dumps(self)]
        result: dict[str, Any] = json.loads(subprocess.check_output(command, env=env))
        if not any(result["violations"].values()):
            shutil.rmtree(folder)
        return result


def digest_of_source() -> str:
    """A result in a journal counts only for the code that gave it."""
    files = sorted(path for source in SOURCES for kind in ("*.py", "*.sql") for path in (ROOT / source).rglob(kind))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def _play_here(plan: Plan, folder: Path) -> dict[str, Any]:
    if plan.part == "sync trace":
        return syncs.run(folder, _TRACED_CASES, workers=2)
    Server.may_fork = True
    forking.preload(*_IMPORTED)
    return rounds.run(folder, plan.part == "PostgreSQL", plan.kills, plan.disturbances, plan.seed, plan.namespaces)


if __name__ == "__main__":
    print(json.dumps(_play_here(Plan(*json.loads(sys.argv[2])), Path(sys.argv[1]))))
