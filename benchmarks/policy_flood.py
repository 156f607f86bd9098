"""Whether a caller who sends a new policy with every request grows the service or stalls other callers.

    python -m benchmarks.policy_flood [--rows 10000] [--seconds 30]

A bystander sends one request at a time under the model's own bound: alone, beside a caller who repeats one policy, and
twice beside a caller whose every policy is new. That caller keeps four requests in flight, from a process of its own.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from benchmarks.policy_speed import CASES, simulated
from tests.support.bundles import number, write_bundle
from tests.support.server import Client, Server

CONNECTIONS = 4
INSTANCES = [[0.0, 50.0]]


def new_policy(rng: np.random.Generator) -> dict:
    """Of every kind in turn, including one that is refused."""
    policy = dict(rng.choice([policy for _, classes, policy in CASES if classes == 2]))
    kind, factor = next(iter(policy)), rng.uniform(0.5, 1.5)
    policy[kind] = {"*": policy[kind]["*"] * factor} if isinstance(policy[kind], dict) else policy[kind] * factor
    return policy


def flood(url: str, seconds: float, repeat: bool) -> int:
    """Returns how many requests were answered."""

    def send(_: int) -> int:
        rng, sent, end = np.random.default_rng(), 0, time.monotonic() + seconds
        with Client(url) as client:
            while time.monotonic() < end:
                body = {"instances": INSTANCES, "policy": {"max_reject_rate": 0.2} if repeat else new_policy(rng)}
                answer = client.post("/v1/models/m/predict", json=body)
                assert answer.status_code in (200, 422), answer.text
                sent += 1
        return sent

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        return sum(pool.map(send, range(CONNECTIONS)))


def latencies(client: Client, seconds: float) -> np.ndarray:
    times, end = [], time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        client.predict("m", INSTANCES)
        times.append(1000 * (time.monotonic() - start))
        time.sleep(0.005)
    return np.array(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000, help="calibration rows")
    parser.add_argument("--seconds", type=float, default=30, help="of each flood; the two controls take a third")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as other:
        server = Server(Path(folder))
        write_bundle(
            server.models / "m", ("0", "1"), [number("0"), number("1")], calibration=simulated(options.rows, 2, 2.0)
        )
        (server.models / "m" / "serving.toml").write_text("policy = { max_error_rate = 0.05 }\naudit_rate = 0\n")
        print("| the other caller | its requests | bystander's median | p99 | slowest | service's memory |")
        print("| --- " * 6 + "|")
        with server:
            for name, repeat in [
                ("none", None),
                ("one policy", True),
                ("new policies", False),
                ("more of them", False),
            ]:
                seconds = options.seconds if repeat is False else options.seconds / 3
                flooding = None if repeat is None else other.submit(flood, server.url, seconds, repeat)
                times = np.percentile(latencies(server.api, seconds), [50, 99, 100])
                cells = [name, f"{flooding.result() if flooding else 0:,}", *(f"{t:.1f} ms" for t in times)]
                memory = psutil.Process(server.process.pid).memory_info().rss / 2**20
                print("|", " | ".join([*cells, f"{memory:.0f} MiB"]), "|", flush=True)


if __name__ == "__main__":
    main()
