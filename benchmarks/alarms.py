"""How often a model that is exactly at its target raises an alarm, and how soon a breach does, for docs/figures.

python -m benchmarks.alarms [--months 200] [--breaches 21] [--only PATTERN]
"""

import argparse
import re

import numpy as np

from benchmarks.splits import markdown
from tests.support.alarm_simulation import SCENARIOS, STEP, first_alarms

FACTORS = (1.5, 2, 4)


def hours(steps: float) -> str:
    return f"{steps * STEP / 3600:.{int(steps < 60)}f} h" if np.isfinite(steps) else "over a month"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=200)
    parser.add_argument("--breaches", type=int, default=21)
    parser.add_argument("--only", default="", help="a pattern for the names of the targets")
    options = parser.parse_args()
    print(markdown(["target", "a first month", "a later month", *(f"{factor} × target" for factor in FACTORS)], []))
    for name, scenario in SCENARIOS.items():
        if not re.search(options.only, name):
            continue
        rng, target = np.random.default_rng(0), scenario.target
        cells = [name]
        for new in (True, False):
            months = [first_alarms(rng, scenario, target, target, new=new) for _ in range(options.months)]
            plain, tested = np.isfinite(months).mean(axis=0)
            cells.append(f"{tested:.1%} ({plain:.0%})")
        for factor in FACTORS:
            runs = [first_alarms(rng, scenario, 0.8 * target, factor * target) for _ in range(options.breaches)]
            plain, tested = np.median(runs, axis=0)
            cells.append(f"{hours(tested)} ({hours(plain)})")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
