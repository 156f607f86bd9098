"""What references cost a prediction: python -m benchmarks.references

Servers take turns with the same requests, with and without references. Their CPU time is compared, since that sets the
rate of a busy server, and includes the jobs that index the decisions afterwards and PostgreSQL's own work. What an
idle server uses meanwhile is taken off. The model has two features and costs almost nothing, which is the worst case.
"""

import argparse
import asyncio
import json
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil

from tests.support.bundles import write_claims
from tests.support.postgres import Postgres
from tests.support.server import Server

_SURE, _UNSURE = [9, "gold"], [0.5, "gold"]
_WORKLOADS = [(1, 1, 150), (1, 32, 1600), (100, 4, 200), (1000, 2, 30)]  # rows, connections, and requests in a turn
_JOBS_SECONDS = 4


def bodies(rows: int, count: int, references: bool) -> list[bytes]:
    """A tenth of the instances are rejected, and every reference is a new UUID."""
    return [
        json.dumps(
            {"instances": [_SURE if (request * rows + i) % 10 else _UNSURE for i in range(rows)]}
            | ({"references": [str(uuid.uuid4()) for _ in range(rows)]} if references else {})
        ).encode()
        for request in range(count)
    ]


async def send(port: int, waiting: list[bytes], connections: int) -> None:
    async def caller() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while waiting:
            body = waiting.pop()
            writer.write(b"POST /v1/models/m/predict HTTP/1.1\r\nhost: 127.0.0.1\r\n")
            writer.write(b"content-length: %d\r\n\r\n%b" % (len(body), body))
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(answer)
        writer.close()

    await asyncio.gather(*(caller() for _ in range(connections)))


def cpu_seconds(server: Server, postgres: Postgres | None) -> float:
    processes = server.workers()
    if postgres:
        postmaster = psutil.Process(int((postgres.folder / "data" / "postmaster.pid").read_text().split()[0]))
        name = server.database.rpartition("/")[2]
        processes += [each for each in postmaster.children() if f" {name} " in " ".join(each.cmdline())]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def compare(
    store: str, start: Callable[..., Server], postgres: Postgres | None, rounds: int, other: str | None
) -> None:
    servers, idle = {"without": start("without"), "with": start("with")}, [start("idle")] * 2
    if other:
        env = {"PYTHONPATH": f"{other}/service"}
        servers["other"], idle = start("other", env), [*idle, start("other-idle", env)]

    def spent() -> np.ndarray:
        pairs = zip(servers.values(), idle, strict=True)
        return np.array([cpu_seconds(busy, postgres) - cpu_seconds(resting, postgres) for busy, resting in pairs])

    for rows, connections, count in _WORKLOADS:
        before = spent()
        for _ in range(rounds):
            for name, server in servers.items():
                asyncio.run(send(server.port, bodies(rows, count, name == "with"), connections))
        time.sleep(_JOBS_SECONDS)
        plain, referenced, *earlier = (spent() - before) / (rounds * count * rows) * 1e6
        cells = [store, rows, connections, f"{plain:.1f} µs", f"{referenced:.1f} µs", f"{1 - plain / referenced:.0%}"]
        print("|", " | ".join(map(str, cells + [f"{each:.1f} µs" for each in earlier])), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--beside", metavar="FOLDER", help="Another checkout, which gets no references.")
    options = parser.parse_args()
    header = ["store", "rows", "connections", "CPU for a decision", "with references", "rate lost"]
    header += ["the other checkout"] * bool(options.beside)
    print("|", " | ".join(header), "|\n" + "| --- " * len(header) + "|")
    for store in ("SQLite", "PostgreSQL"):
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            postgres = stack.enter_context(Postgres()) if store == "PostgreSQL" else None

            def start(name: str, env: dict[str, str] | None = None, scratch=scratch, postgres=postgres, stack=stack):
                write_claims(scratch / name / "models" / "m", "max_pending = 1_000_000_000")
                database = postgres and postgres.new_database()
                return stack.enter_context(Server(scratch / name, database=database, env=env))

            compare(store, start, postgres, options.rounds, options.beside)


if __name__ == "__main__":
    main()
