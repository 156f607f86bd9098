"""Verdicts a second from 50 simulated reviewers on PostgreSQL: python -m benchmarks.verdicts

Only the verdicts are timed; the reviews are claimed before. PostgreSQL's commit_delay stands in for a slow disk or a
synchronous standby.
"""

import http.client
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from tests.support.bundles import write_claims
from tests.support.postgres import Postgres
from tests.support.server import Server

REVIEWERS = 50
EACH = 10
ROUNDS = 5
CASES = ((0, 1), (10, 1), (10, 2))  # milliseconds added to a commit, and replicas


def measure(folder: Path, url: str, replicas: int) -> list[float]:
    """Each round's rate. Raises unless the feed has one event for each verdict."""
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(folder, database=url)) for _ in range(replicas)]
        api, rates, judged = servers[0].api, [], []
        for _ in range(ROUNDS):
            api.predict("claims", [[0.5, "gold"]] * REVIEWERS * EACH)
            claimed = [api.claim("claims", f"r{number}", limit=EACH) for number in range(REVIEWERS)]
            judged += [case["id"] for own in claimed for case in own]
            rates.append(rate_of([server.port for server in servers], claimed))
        assert sorted(event["decision"] for event in api.events()) == sorted(judged)
        return rates


def rate_of(ports: list[int], claimed: list[list[dict[str, str]]]) -> float:
    def review(number: int) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", ports[number % len(ports)])) as connection:
            for case in claimed[number]:
                body = json.dumps({"lease": case["lease"], "label": "bad"}).encode()
                headers = {"content-type": "application/json"}
                connection.request("POST", f"/v1/reviews/{case['id']}/resolve", body, headers)
                response = connection.getresponse()
                answer = response.read()
                assert response.status == 200, answer

    started = time.perf_counter()
    with ThreadPoolExecutor(REVIEWERS) as pool:
        list(pool.map(review, range(REVIEWERS)))
    return sum(map(len, claimed)) / (time.perf_counter() - started)


def main() -> None:
    print("| added to a commit | replicas | verdicts a second | lowest and highest |\n" + "| --- " * 4 + "|")
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres:
        write_claims(Path(scratch, "models", "claims"), "audit_rate = 0")
        for delay, replicas in CASES:
            url = f"{postgres.new_database()}?options=-ccommit_siblings%3D0%20-ccommit_delay%3D{delay * 1000}"
            rates = measure(Path(scratch), url, replicas)
            print(f"| {delay} ms | {replicas} | {median(rates):.0f} | {min(rates):.0f}, {max(rates):.0f} |", flush=True)


if __name__ == "__main__":
    main()
