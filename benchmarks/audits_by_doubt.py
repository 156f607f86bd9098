"""What audits that follow doubt save on real models' scores, and how often their interval holds, for docs/figures.

python -m benchmarks.audits_by_doubt --data FOLDER [--seeds 50] [--audits 500]
python -m benchmarks.audits_by_doubt --coverage

It uses the service's own auditor and estimate, without a database. The verdicts are simulated from the sets' labels.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import brentq, isotonic_regression
from scipy.stats import beta, binom

from benchmarks import real_scores
from benchmarks.splits import markdown
from demur.bundle.settings import Settings
from demur.quality.doubts import CALIBRATION_WORTH
from demur.reviews.audits import Auditor
from demur.stats.assisted import TILTS, Evidence
from tests.support import doubt_simulation

ERROR_RATES = (0.005, 0.02, 0.05, 1)  # The last one accepts everything.
DAILY, BATCHES, LEAST_ACCEPTED = 25_000, 5, 0.2


def even_width(audits: float, rate: float) -> float:
    """The mean width of Clopper and Pearson's interval."""
    audits = round(audits)
    errors = np.arange(*np.add(binom.interval(1 - 1e-6, audits, rate), (0, 1)))
    lower, upper = beta.ppf(0.025, errors, audits - errors + 1), beta.ppf(0.975, errors + 1, audits - errors)
    return float(binom.pmf(errors, audits, rate) @ (np.nan_to_num(upper, nan=1) - np.nan_to_num(lower)))


def two_days(seed, doubts, wrong, prior, audits):
    """Each day's interval width, and whether it held that day's true rate. The first day starts without history."""
    rng, settings = np.random.default_rng(seed), Settings(audits_per_day=100 * audits)
    auditor, recent = Auditor(prior, rng), []
    for day in range(2):
        today, floor = rng.integers(len(doubts), size=(BATCHES, DAILY // BATCHES)), 1
        for i, rows in enumerate(today):
            before = DAILY - len(rows) if day else i * len(rows)
            plan = auditor.chances(doubts[rows], audits / DAILY, settings, 0, before)
            chances, floor = plan.of(doubts[rows]), min(floor, plan.floor)
            drawn = auditor.draw(chances)
            recent = [*recent[1 - BATCHES :], (doubts[rows[drawn]], wrong[rows[drawn]], chances[drawn])]
            own, errors, chances = map(np.concatenate, zip(*recent, strict=True))
            auditor.learn(Evidence.of(own, errors, 1 / chances, len(own)))
        found = doubt_simulation.interval(own, errors, chances, doubts[today].mean(), floor)
        yield found.upper - found.lower, found.lower <= wrong[today].mean() <= found.upper


def best_possible(wrong) -> float:
    """The share of the audits that Neyman's allocation needs, with no floor and each doubt's error rate known."""
    rates = isotonic_regression(wrong.astype(float)).x
    return np.sqrt(rates * (1 - rates)).mean() ** 2 / wrong.var()


def cases(scored):
    """The surest decisions, in the order of their doubt, up to each error rate; and the calibration rows below that."""
    order = np.argsort(scored.doubts, kind="stable")
    doubts, wrong = scored.doubts[order], scored.wrong[order]
    so_far = wrong.cumsum() / np.arange(1, len(wrong) + 1)
    for size in sorted({np.flatnonzero(so_far <= rate).max(initial=0) + 1 for rate in ERROR_RATES}):
        if size >= LEAST_ACCEPTED * len(wrong) and wrong[:size].any():
            rows = scored.calibration_doubts <= doubts[size - 1]
            own = scored.calibration_doubts[rows], scored.calibration_wrong[rows], np.ones(rows.sum())
            yield doubts[:size], wrong[:size], Evidence.of(*own, min(rows.sum(), CALIBRATION_WORTH))


def savings(options) -> None:
    print(markdown(["set", "model", "error", "first day", "width", "audits needed", "best possible", "held"], []))
    for name, model in product(real_scores.SHUFFLED + real_scores.STREAMS, real_scores.MODELS):
        for doubts, wrong, prior in cases(real_scores.scored(options.data, name, model, options.cache)):
            runs = np.array([list(two_days(s, doubts, wrong, prior, options.audits)) for s in range(options.seeds)])
            rate, widths = wrong.mean(), runs[:, :, 0].mean(axis=0)
            alike = brentq(lambda n, r=rate, w=widths[1]: even_width(n, r) - w, 5, 100 * options.audits, xtol=1)
            cells = [*widths / even_width(options.audits, rate), options.audits / alike, best_possible(wrong)]
            row = [name, model, f"{rate:.1%}", *(f"{cell:.2f}" for cell in cells), f"{runs[:, :, 1].mean():.0%}"]
            print(f"| {' | '.join(row)} |", flush=True)


def coverage(trials: int) -> None:
    """The least coverage over the numbers of audits and the tilts, which here are forced and not chosen."""
    rng, rates, rows = np.random.default_rng(0), (0.005, 0.02, 0.05, 0.15), []
    for model in doubt_simulation.MODELS:
        rows.append([model])
        for rate in rates:
            doubts, wrong = doubt_simulation.population(rng, model, rate)
            plans = product((100, 500, 2000), (TILTS[3], TILTS[-1]))
            rows[-1].append(f"{min(doubt_simulation.coverage(rng, doubts, wrong, *p, trials) for p in plans):.1%}")
    print(markdown(["model", *(f"{rate:.1%}" for rate in rates)], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--data", type=Path, help="the folder with NAME.csv.gz for each data set")
    what.add_argument("--coverage", action="store_true", help="measure coverage on badly calibrated models")
    parser.add_argument("--cache", type=Path, default=Path("build/scores"), help="where the models' scores are kept")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--audits", type=int, default=500, help="in a day")
    parser.add_argument("--trials", type=int, default=2000)
    options = parser.parse_args()
    coverage(options.trials) if options.coverage else savings(options)


if __name__ == "__main__":
    main()
