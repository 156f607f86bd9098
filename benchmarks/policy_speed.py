"""How long a policy that was never seen before takes to solve.

    python -m benchmarks.policy_speed [--sizes 10000 1000000]

Every solve starts from the raw scores, so it includes the inverse link, which a served bundle computes only once.
Scores are simulated and all distinct. "Noise" scores say nothing of the class, which is the worst case for a search.
"""

import argparse
import statistics
import time
from contextlib import suppress

import numpy as np

from demur.errors import InvalidInput
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.scores import Scores
from demur.rejection.solving import solve

COSTS = {"1": {"0": 5}}
BA2, MISSES = {"max_class_reject_rates": {"*": 0.2}}, {"max_class_error_rates": {"*": 0.05}}
SURE = {"guarantee": 0.95}
CASES = [
    ("cost with error_costs, by ROC", 2, {"cost": 0.3, "error_costs": COSTS, "method": "roc"}),
    ("max_reject_rate", 2, {"max_reject_rate": 0.1, "error_costs": COSTS}),
    ("max_reject_rate, guaranteed", 2, {"max_reject_rate": 0.1} | SURE),
    ("max_error_rate", 2, {"max_error_rate": 0.05}),
    ("max_error_rate, guaranteed", 2, {"max_error_rate": 0.05} | SURE),
    ("max_error_rate, refused", 2, {"max_error_rate": 1e-6} | SURE),
    ("BA2", 2, BA2),
    ("BA2, hull walk", 2, BA2 | {"method": "hull_walk"}),
    ("BA2, guaranteed", 2, BA2 | SURE),
    ("max_class_error_rates", 2, MISSES),
    ("max_class_error_rates, guaranteed", 2, MISSES | SURE),
    ("max_reject_rate", 10, {"max_reject_rate": 0.1, "error_costs": COSTS}),
    ("max_error_rate, guaranteed", 10, {"max_error_rate": 0.05} | SURE),
    ("max_class_reject_rates", 10, BA2),
    ("max_class_reject_rates, guaranteed", 10, BA2 | SURE),
    ("max_class_error_rates", 10, MISSES),
    ("max_class_error_rates, guaranteed", 10, MISSES | SURE),
    ("max_class_reject_rates", 26, BA2),
]


def simulated(rows: int, classes: int, separation: float) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    labels = rng.choice(classes, rows, p=(shares := np.linspace(3, 1, classes)) / shares.sum())
    logits = rng.normal(size=(rows, classes))
    logits[np.arange(rows), labels] += separation
    return 2 * logits, labels


def milliseconds(policy: Policy, logits: np.ndarray, labels: np.ndarray) -> float:
    classes = [str(k) for k in range(logits.shape[1])]
    start = time.perf_counter()
    with suppress(InvalidInput):  # a refusal works out what can be certified, and that is timed too
        solve(policy, classes, Calibration(Scores(Link.SOFTMAX, logits), labels))
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 1_000_000])
    sizes = parser.parse_args().sizes
    print("Milliseconds, median of 3: useful scores / noise.\n")
    print("| policy | classes |", *(f"{rows:,} rows |" for rows in sizes))
    print("| --- " * (len(sizes) + 2) + "|")
    for name, classes, policy in CASES:
        cells = []
        for rows in sizes:
            samples = (simulated(rows, classes, separation) for separation in (2.0, 0.0))
            times = (statistics.median(milliseconds(Policy.parse(policy), *s) for _ in range(3)) for s in samples)
            cells.append(" / ".join(f"{t:,.0f}" for t in times))
        print("|", " | ".join([name, str(classes), *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
