"""How long `demur train` takes on its defaults, and how fast its graph scores.

python -m benchmarks.training_speed --data FOLDER [--sets letter covtype] [--split]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.policy_data import parser
from benchmarks.splits import read, split
from demur.bundle.bundle import Bundle
from demur.bundle.folder import open_model
from demur.bundle.instances import Instances
from demur.bundle.runtimes.tabular import GRAPH


def train(table: Path, model: Path, *options: str) -> str:
    started = time.monotonic()
    command = [sys.executable, "-m", "demur", "train", table, "--label", "label", "--out", model, *options]
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(process.returncode)
    seconds, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    size = (model / "1" / GRAPH).stat().st_size
    return f"{seconds:.0f} s ({cpu:.0f} s of CPU), {usage.ru_maxrss / 2**20:.2f} GiB, a graph of {size / 1e6:.1f} MB"


def rows_a_second(bundle: Bundle, values: np.ndarray) -> float:
    """The median of 21 calls, on one thread."""
    times = []
    for _ in range(21):
        started = time.perf_counter()
        bundle.score(Instances(values))
        times.append(time.perf_counter() - started)
    return len(values) / float(np.median(times))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=["letter", "covtype"], help="every row of each is given to train")
    options.add_argument("--split", action="store_true", help="train as model_quality does on its first split instead")
    asked = options.parse_args()
    for name in asked.sets:
        with tempfile.TemporaryDirectory() as scratch:
            table = split(asked.data, name, 0)[0] if asked.split else read(asked.data, name)
            table.write_csv(given := Path(scratch, "table.csv"))
            trained = train(given, Path(scratch, name), *(("--holdout", "0") if asked.split else ()))
            bundle = open_model(Path(scratch, name)).bundle
            values = bundle.runtime.prepare(table.drop("label").head(4_096).rows()).values
            many, one = rows_a_second(bundle, values), rows_a_second(bundle, values[:1])
            print(f"{name}, {len(table):,} rows: {trained}; {many:,.0f} rows/s, {1e3 / one:.2f} ms for one", flush=True)


if __name__ == "__main__":
    main()
