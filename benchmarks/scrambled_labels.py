"""How often the gate promotes a worse candidate, when 30% of the recent labels are scrambled. Verdicts are simulated.

    python -m benchmarks.scrambled_labels --data FOLDER

The served version has learnt from 1,500 clean examples, and keeps an error bound live. Then a random 30% of the labels
are replaced by a random class: until the first training, or throughout, so that the gate gets them too. A candidate is
worse if, on 2,000 clean rows that the loop never sees, its risk is higher than that of the version it would replace.
"""

import argparse
import io
import tempfile
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.journal import Journal
from benchmarks.splits import markdown, read
from demur.bundle.decisions import decide
from demur.bundle.folder import Model, open_model
from demur.cli import main as demur
from demur.shadow.skill import doubts
from demur_training.evaluation.offline import read_labelled
from demur_training.simulating.learning import Loop, Run, read_examples
from demur_training.simulating.playing import Pace
from demur_training.simulating.versions import Version
from demur_training.tables.contents import read_batch
from demur_training.tables.table import ReadOptions

BOUNDS = {"letter": 0.05, "phoneme": 0.05, "banking77": 0.05}
CLEAN, TEST, TRAFFIC, SCRAMBLED = 1500, 2000, 1900, 0.3


def run(table: pl.DataFrame, bound: float, throughout: bool, seed: int) -> list[dict]:
    """Each candidate's risk as a multiple of the served version's, and whether it was promoted."""
    rng, reading = np.random.default_rng([4, seed]), ReadOptions()
    table = table[rng.permutation(len(table))]
    table = table.filter(pl.col("label").is_in(table[:CLEAN]["label"].unique().to_list()))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, rows in (
            ("clean", table[:CLEAN]),
            ("test", table[-TEST:]),
            ("traffic", table[CLEAN:-TEST][:TRAFFIC]),
        ):
            rows.write_csv(folder / f"{name}.csv")
        options = ["--label", "label", "--out", f"{scratch}/model", "--recipe", "light", "--holdout", "0.1"]
        with suppress(SystemExit), redirect_stdout(io.StringIO()):
            demur(["train", f"{scratch}/clean.csv", *options])
        settings = f"policy = {{ max_error_rate = {bound} }}\nlive = true\naudit_rate = 0.05\n"
        (folder / "model" / "serving.toml").write_text(settings)
        model = open_model(folder / "model")
        traffic, clean = read_labelled(model, folder / "traffic.csv", "label", reading)
        test, truth = read_labelled(model, folder / "test.csv", "label", reading)
        examples = read_examples(model, folder / "clean.csv", "label", reading)
        random_classes = rng.integers(len(model.bundle.manifest.classes), size=len(clean))
        labels, found = np.where(rng.random(len(clean)) < SCRAMBLED, random_classes, clean), {}

        def risk(model: Model) -> float:
            made = decide(model.bundle.score(read_batch(test, model.bundle.manifest)), model.rule(), model.settings)
            doubt = doubts(made.reason, made.confidence)
            return float((np.where(made.suggestion == truth, doubt, 1 - doubt) ** 2).mean())

        risks = {model.version: risk(model)}

        def note(run: Run, version: Version) -> None:
            if run.state == "shadow":
                risks[run.version] = risk(version.model)
                found[run.version] = {"risk": risks[run.version] / risks[run.learnt.base], "promoted": False}
                if not throughout:
                    labels[run.trained_at_row :] = clean[run.trained_at_row :]
            elif run.state == "promoted":
                found[run.version]["promoted"] = True

        loop = Loop(model, folder / "model" / "1", traffic, labels, examples, note)
        loop.play(Pace(delay=50), seed, examples_are_new=False)
    return list(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=BOUNDS, default=list(BOUNDS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--journal", type=Path, default=Path("build/scrambled_labels.jsonl"))
    options = parser.parse_args()
    journal, rows = Journal(options.journal), []
    for name in options.sets:
        for throughout in (False, True):
            one = partial(run, read(options.data, name), BOUNDS[name], throughout)
            with redirect_stderr(io.StringIO()):
                runs = [journal.get((name, throughout, seed), partial(one, seed)) for seed in range(options.seeds)]
            worse = [[each for each in candidates if each["risk"] > 1] for candidates in runs]
            ratio = np.median([each["risk"] for candidates in runs for each in candidates])
            cells = sum(map(len, runs)), sum(map(len, worse)), f"{ratio:.2f}"
            promoted = f"{sum(any(each['promoted'] for each in own) for own in worse)} of {len(runs)}"
            rows.append([name, "throughout" if throughout else "until training", *map(str, cells), promoted])
    header = ["data", "scrambled", "candidates", "worse ones", "median risk ÷ served", "runs that promoted a worse one"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
