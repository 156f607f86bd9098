"""Shows that each check of the long run can fail: python -m benchmarks.faults.broken

Each build is a copy of the source with one patch. The command fails if a check does not catch its build's fault.
"""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.faults.breaks import BREAKS, Break
from benchmarks.faults.plans import ROOT, SOURCES, digest_of_source
from benchmarks.journal import Journal
from tests.support import network

_MOST_ROUNDS = 3  # A fault may need a kill or an outage at the right moment.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a part of the names of the checks to try")
    parser.add_argument("--jobs", type=int, default=1, help="how many builds run at once")
    parser.add_argument("--work", type=Path, default=Path("build/faults"), help="for the journal and the copies")
    asked = parser.parse_args()
    if not network.is_possible():
        parser.error(network.NEEDS)
    if not (chosen := [each for each in BREAKS if asked.only in each.check]):
        parser.error(f"no check has {asked.only!r} in its name")
    trial = partial(_is_caught, Journal(asked.work / "broken.jsonl"), digest_of_source(), asked.work)
    with ThreadPoolExecutor(asked.jobs) as pool:
        caught = list(pool.map(trial, chosen))
    print(f"{sum(caught)} of {len(caught)} broken builds were caught by their checks.")
    sys.exit(not all(caught))


def patched(broken: Break) -> str:
    text = (ROOT / "service/demur" / broken.file).read_text()
    assert text.count(broken.old) == 1, f"{broken.file} has changed: write the patch again by which {broken.fault}"
    return text.replace(broken.old, broken.new)


def _is_caught(journal: Journal, source: str, work: Path, broken: Break) -> bool:
    for seed in range(_MOST_ROUNDS):
        folder = work / f"broken-{BREAKS.index(broken)}"
        found = journal.get((source, repr(broken), seed), partial(_violations, broken, seed, folder))
        if found[broken.check]:
            print(f"{broken.check}: {found[broken.check]} in round {seed + 1}, where {broken.fault}", flush=True)
            return True
    print(f"{broken.check}: MISSED in {_MOST_ROUNDS} rounds that {broken.fault}", flush=True)
    return False


def _violations(broken: Break, seed: int, folder: Path) -> dict[str, int]:
    shutil.rmtree(folder, ignore_errors=True)
    for source in SOURCES:
        shutil.copytree(ROOT / source, folder / source)
    (folder / "service/demur" / broken.file).write_text(patched(broken))
    result = broken.plan._replace(seed=seed).play(folder / "round", build=folder)
    shutil.rmtree(folder)
    return {name: len(found) for name, found in result["violations"].items()}


if __name__ == "__main__":
    main()
