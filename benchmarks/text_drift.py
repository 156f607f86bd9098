"""False alarms and detections of drift in text, for docs/figures.

python -m benchmarks.text_drift --data FOLDER --model models/NAME

The model was trained on Banking77's training rows. Traffic is drawn from its test rows, and then changed.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.splits import markdown, read
from benchmarks.text_quantising import SPLITS
from demur.bundle.folder import open_model
from demur.bundle.instances import ContentScores, Instances
from demur.quality.drift import drift_of
from demur.quality.profile import Profile

_ROWS, _TRIALS = 500, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder with banking77.csv.gz and clinc150.csv.gz")
    parser.add_argument("--model", type=Path, required=True)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    bundle = open_model(arguments.model).bundle
    profile = Profile(bundle.manifest, bundle.calibration)
    test = read(arguments.data, "banking77")[SPLITS["banking77"][1]].sample(fraction=1, shuffle=True, seed=0)
    texts = test["text"].to_list()

    def scored(own: list[str]) -> ContentScores:
        return bundle.runtime.read(bundle.runtime.prepare(own))

    def some(scores: ContentScores, rows: int) -> ContentScores:
        return scores[random.choice(len(scores.raw), rows, replace=False)]

    usual, foreign = scored(texts), scored(read(arguments.data, "clinc150")["text"][-1000:].to_list())
    changes = {
        "none": (usual, 0),
        "5% are out of scope": (foreign, 0.05),
        "10% are out of scope": (foreign, 0.1),
        "30% are replaced by texts about top-ups": (usual[np.flatnonzero(test["label"].str.contains("top"))], 0.3),
        "all get a signature": (scored([f"{text} Sent from my phone" for text in texts[:700]]), 1),
        "all are cut to 30 characters": (scored([text[:30] for text in texts[:700]]), 1),
        "10% are empty": (scored([""] * _ROWS), 0.1),
    }
    rows = []
    for name, (changed, share) in changes.items():
        found = Counter()
        for _ in range(_TRIALS):
            count = round(share * _ROWS)
            scores = ContentScores.joined([some(usual, _ROWS - count), some(changed, count)])
            batch = Instances(np.zeros((_ROWS, 1)), scores=scores)
            (shifted,) = drift_of(profile, 1, 0, [profile.summary(batch.watched, bundle.score(batch), _ROWS)]).features
            found.update([f"{shifted.aspect}: {shifted.part}"] * shifted.moved)
        rows.append([name, f"{found.total() / _TRIALS:.0%}", *([part for part, _ in found.most_common(1)] or [""])])
    print(markdown(["change", "the text has moved", "most often reported"], rows))


if __name__ == "__main__":
    main()
