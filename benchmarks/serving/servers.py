"""Starting the servers, each on the same one core."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.serving import model
from benchmarks.serving.load import Endpoint, by_name, on_the_servers_core
from tests.support import postgres
from tests.support.server import Server, free_port, wait_until

PREDICT = "/v1/models/mlp/predict"
_KEY = "for-the-benchmark-only"


def with_model(folder: Path) -> Path:
    """The defaults, but for a queue that nobody empties."""
    model.write_bundle(folder / "models" / "mlp")
    (folder / "models" / "mlp" / "serving.toml").write_text("max_pending = 1_000_000_000")
    return folder


def demur(folder: Path, database: str | None = None, key: str = "") -> Server:
    env = {"DEMUR_ADMIN_KEY": key}
    return Server(with_model(folder), database=database, env=env, preexec_fn=on_the_servers_core)


def start_beside(stack: ExitStack, scratch: Path, commit: str) -> dict[str, Endpoint]:
    """This checkout and an earlier commit, which runs on this checkout's dependencies."""
    folders = "service", "training"  # The command loads the second through an entry point.
    archive = subprocess.check_output(["git", "archive", commit, *folders], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    env = {"PYTHONPATH": os.pathsep.join(str(scratch / folder) for folder in folders)}
    earlier = Server(with_model(scratch / "earlier"), env=env, preexec_fn=on_the_servers_core)
    servers = {"Demur": demur(scratch / "plain"), commit: earlier}
    return {name: Endpoint(stack.enter_context(server).url + PREDICT) for name, server in servers.items()}


def start_all(stack: ExitStack, scratch: Path) -> dict[str, Endpoint]:
    """By name. The first is Demur as it comes."""
    start = stack.enter_context
    found = {
        "Demur": (plain := Endpoint(start(demur(scratch / "plain")).url + PREDICT)),
        "with a key": Endpoint(start(demur(scratch / "key", key=_KEY)).url + PREDICT, key=_KEY),
        "features by name": Endpoint(plain.url, by_name),
        "through ASGI": Endpoint(plain.url + "?"),  # A URL with a query does not take the adapter.
    }
    if postgres.programs():  # it shares wrk's core
        database = start(postgres.Postgres()).new_database()
        found["on PostgreSQL"] = Endpoint(start(demur(scratch / "postgres", database)).url + PREDICT)
    else:
        print("PostgreSQL is left out: it is not installed.", file=sys.stderr)
    uvicorn = "uvicorn --log-level warning --lifespan off"
    found["plain FastAPI"] = Endpoint(start(running(f"{uvicorn} --factory benchmarks.serving.apps:plain", {})))
    found["uvicorn, doing nothing"] = Endpoint(start(running(f"{uvicorn} benchmarks.serving.apps:empty", {})))
    return found


@contextmanager
def running(command: str, env: dict[str, str]) -> Iterator[str]:
    port = free_port()
    arguments = [sys.executable, "-m", *command.split(), "--host", "127.0.0.1", "--port", str(port)]

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(arguments, env=os.environ | env, preexec_fn=on_the_servers_core) as process:
        try:
            wait_until(listens, 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
