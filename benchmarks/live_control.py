"""Live control beside a fixed threshold, on real and generated streams. Verdicts are simulated from the labels.

    python -m benchmarks.live_control --data FOLDER

On a real stream, LightGBM learns from the first 15% of the rows, the next 5% are the calibration rows, and the rest are
played in order. Audits start at 5%, and every label comes 50 rows after its step of 100.
"""

import argparse
from functools import cache, partial
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier

from benchmarks.journal import Journal
from benchmarks.splits import markdown, read
from demur.rejection.links import Link
from tests.support.streams import Stream, by_class, generated, highest_excess, promise_held, to_people

BOUNDS = {"elec2": 0.15, "weather": 0.10, "occupancy": 0.01}
GENERATED_BOUND, GENERATED_ROWS = 0.05, 20_000
GENERATED = {  # the drift, what it does, and the labels' delay
    "sudden": ("sudden", "overconfidence", 50),
    "gradual": ("gradual", "overconfidence", 50),
    "recurring": ("recurring", "overconfidence", 50),
    "confident errors": ("sudden", "confident errors", 50),
    "sudden, labels 1,000 rows late": ("sudden", "overconfidence", 1000),
    "confident errors, labels 1,000 rows late": ("sudden", "confident errors", 1000),
}


@cache
def real(folder: Path, name: str, shuffle: int | None = None) -> Stream:
    table = read(folder, name)
    if shuffle is not None:
        table = table[np.random.default_rng([9, shuffle]).permutation(len(table))]
    features, truth = table.drop("label").to_numpy(), np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    trained = int(0.15 * len(truth))
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(features[:trained], truth[:trained])
    second = model.booster_.predict(features[trained:], num_threads=1)
    return Stream.of(Link.PROBABILITIES, np.c_[1 - second, second], truth[trained:], int(0.05 * len(truth)))


def error_run(stream: Stream, bound: float, seed: int, delay: int = 50) -> dict[str, float]:
    live, fixed = (stream.play({"max_error_rate": bound}, seed, each, delay) for each in (True, False))
    figures = {"held": promise_held(live, bound), "allowance": live.allowance[0]}
    for name, played in (("live", live), ("fixed", fixed)):
        figures[f"{name} error"] = played.wrong.sum() / max(played.accepted.sum(), 1)
        figures[f"{name} people"], figures[f"{name} excess"] = to_people(played), highest_excess(played, bound)
    return {name: float(value) for name, value in figures.items()}


def error_row(name: str, runs: list[dict[str, float]]) -> list[str]:
    of = {key: np.array([run[key] for run in runs]) for key in runs[0]}
    return [
        name,
        *(f"{of[f'{kind} error'].mean():.2%}; {of[f'{kind} people'].mean():.3f}" for kind in ("fixed", "live")),
        f"{of['live people'].mean() / of['fixed people'].mean():.2f}",
        f"{of['fixed excess'].mean():,.0f}; {of['live excess'].mean():,.0f}",
        f"{(of['live excess'] <= 200).sum()}",
        f"{np.median(of['allowance']):,.0f} ({of['allowance'].max():,.0f})",
        f"{of['held'].sum():.0f}",
    ]


def class_run(stream: Stream, kind: str, bounds: list[float], seed: int) -> list[float]:
    """By how many points the worst class passes its bound: with a fixed threshold, and live."""
    policy = {kind: dict(zip(stream.classes, bounds, strict=True))}
    runs = (stream.play(policy, seed, live) for live in (False, True))
    rates = (by_class(played, played.wrong if "error" in kind else ~played.accepted) for played in runs)
    return [100 * float((each - bounds).max()) for each in rates]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--journal", type=Path, default=Path("build/live_control.jsonl"))
    options = parser.parse_args()
    journal = Journal(options.journal)

    def runs(key, run):
        return [journal.get((*key, seed), partial(run, seed)) for seed in range(options.seeds)]

    def made(drift, harm, classes=2):
        return lambda seed: generated(drift, GENERATED_ROWS, seed, classes, harm)

    def in_order(name):
        return lambda seed: real(options.data, name)

    errors = {f"{name}, {bound:.0%}": (in_order(name), bound, 50) for name, bound in BOUNDS.items()}
    errors |= {f"{name}, shuffled": (partial(real, options.data, name), bound, 50) for name, bound in BOUNDS.items()}
    errors |= {name: (made(drift, harm), GENERATED_BOUND, delay) for name, (drift, harm, delay) in GENERATED.items()}
    header = ["stream", "fixed: wrong; people", "live: wrong; people", "people, live ÷ fixed"]
    header += ["highest excess: fixed; live", "runs with it ≤ 200", "allowance: median (highest)", "runs that held"]
    rows = []
    for name, (stream, bound, delay) in errors.items():
        rows.append(
            error_row(name, runs([name], lambda s, e=(stream, bound, delay): error_run(e[0](s), e[1], s, e[2])))
        )
    print(markdown(header, rows), end="\n\n", flush=True)

    budgets = {name: in_order(name) for name in BOUNDS}
    budgets |= {f"{drift} vagueness": made(drift, "vagueness") for drift in ("sudden", "gradual", "recurring")}
    rows = []
    for name, stream in budgets.items():
        spent = [np.array(runs([name, "budget", live], partial(_budget_run, stream, live))) for live in (False, True)]
        rows.append([name, f"{spent[0].mean():.2%}", f"{spent[1].min():.2%} to {spent[1].max():.2%}"])
    print(markdown(["stream, 10% budget", "fixed", "live"], rows), end="\n\n", flush=True)

    classes = {name: (in_order(name), 2) for name in BOUNDS}
    classes |= {f"sudden {harm}": (made("sudden", harm), 2) for harm in ("class shares", "vagueness")}
    classes |= {"sudden vagueness, 4 classes": (made("sudden", "vagueness", 4), 4)}
    rows = []
    for name, (stream, count) in classes.items():
        row = [name]
        for kind, bounds in (("max_class_reject_rates", [0.1, 0.2]), ("max_class_error_rates", [0.1, 0.05])):
            over = np.array(runs([name, kind], partial(_class_run, stream, kind, bounds * (count // 2))))
            row.append(f"{over[:, 0].mean():+.1f}; {over[:, 1].mean():+.1f} ({over[:, 1].max():+.1f})")
        rows.append(row)
    columns = [f"class {kind} rates, points over: fixed; live (worst run)" for kind in ("reject", "error")]
    print(markdown(["stream", *columns], rows))


def _budget_run(stream, live: bool, seed: int) -> float:
    return float(1 - stream(seed).play({"max_reject_rate": 0.1}, seed, live).accepted.mean())


def _class_run(stream, kind: str, bounds: list[float], seed: int) -> list[float]:
    return class_run(stream(seed), kind, bounds, seed)


if __name__ == "__main__":
    main()
