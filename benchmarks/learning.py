"""The learning loop, by `demur simulate --learn`. Verdicts are simulated from the labels.

    python -m benchmarks.learning --data FOLDER

Audits start at 5%, every label comes 50 rows after its step of 100, and the learner has its defaults. A cold start
plays the whole data set, shuffled. On a stream, `demur train` gets the first 15% of the rows and calibrates on the next
5%. The rest are played in order, and the first 20% are the learner's examples.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.journal import Journal
from benchmarks.splits import markdown, read

COLD = {"banking77": 0.03, "letter": 0.01}
STREAMS = {"elec2": 0.15, "weather": 0.10, "occupancy": 0.01}


def demur(*arguments: object) -> str:
    done = subprocess.run([sys.executable, "-m", "demur", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def simulate(folder: Path, table: pl.DataFrame, bound: float, seed: int, *options: object) -> dict:
    settings = f"policy = {{ max_error_rate = {bound} }}\nlive = true\naudit_rate = 0.05\n"
    (folder / "model" / "serving.toml").write_text(settings)
    table.write_csv(data := folder / "traffic.csv")
    flags = ("--label", "label", "--learn", "--delay", 50, "--seed", seed, "--json", *options)
    return json.loads(demur("simulate", folder / "model", data, *flags))


def cold_start(table: pl.DataFrame, bound: float, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder, features = Path(scratch), table.drop("label").schema.items()
        (folder / "classes.txt").write_text("\n".join(table["label"].cast(pl.String).unique().sort()))
        kinds = [part for name, kind in features for part in ("--number" if kind.is_numeric() else "--text", name)]
        demur("create", folder / "model", "--classes-file", folder / "classes.txt", *kinds)
        return simulate(folder, table[np.random.default_rng([3, seed]).permutation(len(table))], bound, seed)


def stream(table: pl.DataFrame, bound: float, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder, trained, known = Path(scratch), int(0.15 * len(table)), int(0.2 * len(table))
        for name, rows in (("train", table[:trained]), ("calibration", table[trained:known]), ("known", table[:known])):
            rows.write_csv(folder / f"{name}.csv")
        options = ("--calibration", folder / "calibration.csv", "--recipe", "light", "--seed", seed)
        demur("train", folder / "train.csv", "--label", "label", "--out", folder / "model", *options)
        return simulate(folder, table[known:], bound, seed, "--examples", folder / "known.csv")


def row(name: str, bound: float, runs: list[dict]) -> list[str]:
    def spread(values: list[float], form: str) -> str:
        return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"

    states = Counter(each["state"] for run in runs for each in run["runs"])
    alone = [np.mean([run["without_learning"][rate] for run in runs]) for rate in ("error_rate", "review_rate")]
    return [
        f"{name}, {bound:.0%}",
        spread([run["error_rate"] for run in runs], ".2%"),
        spread([run["review_rate"] for run in runs], ".1%"),
        spread([np.mean([part["review_rate"] for part in run["series"][-2:]]) for run in runs], ".1%"),
        f"{alone[0]:.2%}; {alone[1]:.1%}",
        f"{max(run['highest_excess'] for run in runs):,.0f}; {min(run['live']['allowance'] for run in runs):,.0f}",
        f"{sum(run['live']['held'] for run in runs)} of {len(runs)}",
        "; ".join(f"{states[state] / len(runs):.1f}" for state in ("promoted", "dropped", "rolled_back", "failed")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=[*COLD, *STREAMS], default=[*COLD, *STREAMS])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--journal", type=Path, default=Path("build/learning.jsonl"))
    options = parser.parse_args()
    journal, rows = Journal(options.journal), []
    for name in options.sets:
        bound, table = (COLD | STREAMS)[name], read(options.data, name)
        run = partial(cold_start if name in COLD else stream, table, bound)
        rows.append(row(name, bound, [journal.get((name, seed), partial(run, seed)) for seed in range(options.seeds)]))
    header = ["data, bound", "wrong", "to people", "in the last fifth", "without learning: wrong; people"]
    header += ["highest excess; lowest allowance", "held", "promoted; dropped; rolled back; failed"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
