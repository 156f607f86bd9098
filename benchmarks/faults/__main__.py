"""The long run under faults: python -m benchmarks.faults, or make soak

It runs in rounds, and a stopped run goes on where it was, unless the product's source has changed.
"""

import argparse
import random
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.faults.plans import Plan, digest_of_source
from benchmarks.journal import Journal
from tests.support import network
from tests.support.chaos.disturbances import OF_NETWORK, OF_POSTGRES, OF_PROCESSES

_KILLS_IN_A_ROUND = {"PostgreSQL": 100, "SQLite": 25}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="with two replicas on PostgreSQL")
    parser.add_argument("--sqlite-kills", type=int, default=50, help="with two workers on SQLite")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="how many rounds run at once")
    parser.add_argument("--work", type=Path, default=Path("build/faults"), help="for the journal and the logs")
    parser.add_argument("--no-network", action="store_true", help="run on loopback, without loss or partitions")
    asked = parser.parse_args()
    if not (asked.no_network or network.is_possible()):
        parser.error(f"{network.NEEDS}; or give --no-network")
    journal, source = Journal(asked.work / "rounds.jsonl"), digest_of_source()

    def play(plan: Plan) -> dict[str, Any]:
        folder = asked.work / f"{plan.part}-{plan.seed}"
        result: dict[str, Any] = journal.get((source, repr(plan)), lambda: plan.play(folder))
        failed = ", ".join(name for name, found in result["violations"].items() if found)
        print(f"{folder.name}: {f'{failed}; the logs are in {folder}' if failed else 'passed'}", flush=True)
        return result

    plans = [*_rounds("PostgreSQL", asked.kills, asked), *_rounds("SQLite", asked.sqlite_kills, asked)]
    plans.append(Plan("sync trace"))
    with ThreadPoolExecutor(asked.jobs) as pool:
        results = list(pool.map(play, plans))
    for part in dict.fromkeys(plan.part for plan in plans):
        _report(part, [result for plan, result in zip(plans, results, strict=True) if plan.part == part])
    sys.exit(any(found for result in results for found in result["violations"].values()))


def _rounds(part: Any, kills: int, asked: argparse.Namespace) -> Iterator[Plan]:
    kinds = OF_PROCESSES + OF_NETWORK * (not asked.no_network) + OF_POSTGRES * (part == "PostgreSQL")
    for number, start in enumerate(range(0, kills, most := _KILLS_IN_A_ROUND[part])):
        shuffled = tuple(random.Random(seed := 1000 * asked.seed + number).sample(kinds, len(kinds)))
        yield Plan(part, min(most, kills - start), shuffled, not asked.no_network, seed)


def _report(part: str, results: list[dict[str, Any]]) -> None:
    done: Counter[str] = Counter()
    recoveries, violations = defaultdict(list), defaultdict(list)
    for result in results:
        done.update(result["done"])
        for whole, name in (recoveries, "recovery"), (violations, "violations"):
            for key, values in result.get(name, {}).items():
                whole[key] += values
    print(f"\n{part}, rounds: {len(results)}")
    for name, count in sorted(done.items()):
        print(f"  {name}: {count:,}")
    for name, seconds in recoveries.items():
        print(f"  recovery from {name}: median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s")
    for name, found in violations.items():
        print(f"  {name}: {len(found):,}", *(each[:300] for each in found[:3]), sep="\n      ")


if __name__ == "__main__":
    main()
