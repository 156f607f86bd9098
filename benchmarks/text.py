"""The default recipe on Banking77 and CLINC150: python -m benchmarks.text --data FOLDER

Each model comes from `demur train` on the official training rows, in a process of its own, and answers the official
test rows through `demur predict`. CLINC150's validation rows are its calibration rows, and its out-of-scope rows are
only ever predicted. Other options go to `demur train`, as in --encoder none.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.policy_data import parser
from benchmarks.splits import markdown, read

ENDS = {"banking77": (10_003, 10_003), "clinc150": (15_000, 18_000)}  # of the training and the validation rows
WRONG, TO_PEOPLE = 0.02, 0.1


def demur(*arguments: object) -> dict[str, str]:
    """Runs a command, and returns what it cost."""
    started = time.monotonic()
    with subprocess.Popen([sys.executable, "-m", "demur", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"demur {arguments[0]} failed")
    return {
        "seconds": f"{time.monotonic() - started:.0f}",
        "CPU seconds": f"{usage.ru_utime + usage.ru_stime:.0f}",
        "peak GiB": f"{usage.ru_maxrss / 2**20:.2f}",
    }


def answered(decided: pl.DataFrame) -> float:
    """The largest share of rows, taken by confidence, of which at most 2% are wrong. Novel ones are never taken."""
    wrong = decided.filter(~pl.col("novel")).sort("confidence", descending=True)["wrong"].to_numpy()
    taken = np.arange(1, len(wrong) + 1)
    return taken[wrong.cumsum() <= WRONG * taken].max(initial=0) / len(decided)


def caught(inside: pl.DataFrame, outside: pl.DataFrame) -> float:
    """The share of out-of-scope rows sent to people, when the novel and least confident 10% of the others are."""
    sure, other = (np.where(rows["novel"], -1, rows["confidence"]) for rows in (inside, outside))
    return float((other < np.sort(sure)[int(TO_PEOPLE * len(sure))]).mean())


def run(data: Path, name: str, folder: Path, options: list[str]) -> dict[str, str]:
    table, (training, validation) = read(data, name), ENDS[name]
    model, given, held, asked, answers = (folder / f for f in ("model", "train.csv", "held.csv", "test.csv", "out.csv"))
    table[:training].write_csv(given)
    table[validation:].drop("label").write_csv(asked)
    if validation > training:
        table[training:validation].write_csv(held)
        options = [*options, "--calibration", str(held)]
    cost = demur("train", given, "--label", "label", "--text", "text", "--out", model, *options)
    newest = max(model.glob("[0-9]*"), key=lambda version: int(version.name))
    demur("predict", newest, asked, "--policy", '{"cost": 1}', "--out", answers)

    decided = pl.read_csv(answers, infer_schema_length=None).with_columns(truth=table[validation:]["label"])
    decided = decided.with_columns(
        wrong=pl.col("suggestion") != pl.col("truth"), novel=pl.col("reason").eq_missing("novel_input")
    )
    inside, outside = decided.filter(pl.col("truth") != "oos"), decided.filter(pl.col("truth") == "oos")
    shares = {"accuracy": 1 - inside["wrong"].mean(), "answered at 2% wrong": answered(inside)}
    shares["novel"] = inside["novel"].mean()
    if len(outside):
        shares |= {"out of scope: novel": outside["novel"].mean(), "out of scope: to people": caught(inside, outside)}
    return {figure: f"{share:.2%}" for figure, share in shares.items()} | cost


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", default=list(ENDS), choices=list(ENDS))
    options.add_argument("--work", type=Path, help="keep the models here")
    options.add_argument("--cached", action="store_true", help="use the usual cache, as a second training does")
    asked, for_training = options.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in asked.sets:
            (folder := (asked.work or Path(scratch)) / name).mkdir(parents=True, exist_ok=True)
            if not asked.cached:
                os.environ["DEMUR_TRAINING_CACHE"] = str(Path(scratch, f"{name}-cache"))
            figures = run(asked.data, name, folder, for_training)
            print(markdown(["set", *figures], [[name, *figures.values()]]), flush=True)


if __name__ == "__main__":
    main()
