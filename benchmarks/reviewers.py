"""What confirmed audits do to the audited error rate, and how soon a careless reviewer stands out, for docs/figures.

python -m benchmarks.reviewers --data FOLDER [--audits 30000] [--runs 1000] [--only audits|standing-out]

FOLDER holds convabuse_ratings.csv.gz, with the columns item, rater and label. Audits go through the service's own
queue, verdicts and report, on SQLite. Reviewers are judged by the report's own code. All verdicts are simulated.
"""

import argparse
import csv
import gzip
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.splits import markdown
from demur.db import open_database
from demur.quality.disputes import audit_noise
from demur.quality.reviewers import Record, Team
from demur.reviews.checks import Source
from tests.support.reviewers import configure, counted, rates_of, team_of, work
from tests.support.store import ACCEPTED, StoredModel

MODEL_ERRS, ORDINARY, CARELESS = 0.01, 0.05, 0.3
BATCH = 1000
Flags = NDArray[np.bool_]


def audited(model_wrong: Flags, slips: Flags, confirm: bool) -> list[str]:
    """`slips` has a row for each audit: whether its first, second and third verdict would differ from the truth."""
    disagrees = slips ^ model_wrong[:, None]
    with tempfile.TemporaryDirectory() as folder, closing(open_database(f"sqlite:///{folder}/demur.db")) as database:
        model, verdicts = StoredModel(database), 0
        configure(model, confirm_audits=confirm)
        for start in range(0, len(slips), BATCH):
            batch = disagrees[start : start + BATCH]
            model.record([ACCEPTED] * len(batch), audit_rate=1, audits_per_day=10**9)
            for turn, opinions in enumerate(batch.T):  # The model says "a".
                done = work(model, f"r{turn}", lambda case, own=opinions: "ab"[int(own[case.instance["x"]])], BATCH)
                verdicts += len(done)
        rate = rates_of(model).audited_error_rate
        noise: Any = audit_noise(rate, counted(model).labels, team_of(model).error_rate(), 1)
    assert rate.audits == len(slips)
    truth, own = model_wrong.mean(), "not measured" if noise.estimate is None else f"{noise.estimate:.2%}"
    measured = [f"{truth:.2%}", f"{rate.estimate:.2%}", f"{100 * (rate.estimate - truth):+.2f}"]
    return [f"{slips.mean():.1%}", "yes" if confirm else "no", *measured, f"{verdicts / len(slips) - 1:.1%}", own]


def real_slips(ratings: Sequence[Flags], audits: int, least_raters: int, rng: np.random.Generator) -> Flags:
    """Three random raters of a random item. The truth is the majority of all its raters; a tie has none."""
    usable = [item for item in ratings if len(item) >= least_raters]
    rows: list[Flags] = []
    while len(rows) < audits:
        item = rng.permutation(usable[rng.integers(len(usable))])
        if (share := item.mean()) != 0.5:
            rows.append(item[:3] != (share > 0.5))
    return np.array(rows)


def audit_rows(data: Path, audits: int) -> Iterator[list[str]]:
    by_item = defaultdict(list)
    with gzip.open(data / "convabuse_ratings.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            by_item[row["item"]].append(row["label"] == "abusive")
    ratings, rng, fewer = list(map(np.array, by_item.values())), np.random.default_rng(0), audits // 5
    scenarios = {
        "independent slips": rng.random((audits, 3)) < ORDINARY,
        "ConvAbuse, items with 3 or more raters": real_slips(ratings, fewer, 3, rng),
        "ConvAbuse, items with 5 or more raters": real_slips(ratings, fewer, 5, rng),
    }
    for name, slips in scenarios.items():
        model_wrong = rng.random(len(slips)) < MODEL_ERRS
        for confirm, size in ((False, fewer), (True, len(slips))):
            yield [name, f"{size:,}", *audited(model_wrong[:size], slips[:size], confirm)]


def ever_stands_out(rates: Sequence[float], known_answers: int, rng: np.random.Generator) -> bool:
    """Whether the first reviewer does, if the report is read each time that everyone has had one more known answer."""
    team = Team({str(i): Record() for i in range(len(rates))})
    for wrong in rng.random((known_answers, len(rates))) < rates:
        for record, error in zip(team.records.values(), wrong.tolist(), strict=True):
            record.checked[Source.KNOWN_ANSWERS] += 1
            record.errors[Source.KNOWN_ANSWERS] += error
        if team.stands_out("0"):
            return True
    return False


def standing_out_rows(runs: int) -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    for size in (2, 3, 5, 10):
        others, cases = (
            [ORDINARY] * (size - 1),
            ((CARELESS, 40, runs), (ORDINARY, 40, runs), (ORDINARY, 400, runs // 5)),
        )
        found = ([ever_stands_out([own, *others], n, rng) for _ in range(times)] for own, n, times in cases)
        yield [str(size), *(f"{np.mean(each):.1%}" for each in found)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--audits", type=int, default=30_000)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", choices=["audits", "standing-out"])
    arguments = parser.parse_args()
    if arguments.only != "standing-out":
        header = ["verdicts", "audits", "one verdict errs", "confirmed", "true rate", "audited", "points off"]
        header += ["more verdicts", "`audit_noise`"]
        print(markdown(header, list(audit_rows(arguments.data, arguments.audits))), end="\n\n", flush=True)
    if arguments.only != "audits":
        header = ["team", "30% wrong, within 40", "5% wrong, within 40", "5% wrong, within 400"]
        print(markdown(header, list(standing_out_rows(arguments.runs))))


if __name__ == "__main__":
    main()
