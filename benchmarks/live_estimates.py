"""How often the live 95% intervals hold the truth, in simulation: python -m benchmarks.live_estimates"""

import argparse

from tests.support.audit_simulation import SCENARIOS, coverage

RATES = (0.001, 0.005, 0.02, 0.05, 0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    header = ["window", *(f"{rate:.1%}" for rate in RATES), "median width at 2%", "class reject rate, least"]
    print(f"| {' | '.join(header)} |\n" + "| --- " * len(header) + "|")
    for name, parts in SCENARIOS.items():
        errors, classes, widths = zip(*(coverage(parts, rate, trials) for rate in RATES), strict=True)
        cells = [*errors, widths[RATES.index(0.02)], min(classes)]
        print(f"| {name} | {' | '.join(f'{cell:.1%}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
