"""What quantising the default text encoder costs in accuracy, for docs/figures.

python -m benchmarks.text_quantising --data FOLDER

The head is a logistic one on the encoder alone, since n-grams beside it would hide part of the loss.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.splits import markdown, read
from demur.bundle.manifest import TextFeature
from demur_training.choices import TEXT_ENCODER
from demur_training.encoders.embedding import embed
from demur_training.encoders.encoder import PretrainedEncoder, exported
from demur_training.encoders.hub import fetch
from demur_training.encoders.texts import text_encoder

# The training rows, and the test rows that are in scope.
SPLITS = {"banking77": (slice(10_003), slice(10_003, None)), "clinc150": (slice(15_000), slice(18_000, 22_500))}


def in_float32(encoder: PretrainedEncoder) -> PretrainedEncoder:
    """The default encoder as it is exported, before it is quantised."""
    model = fetch(TEXT_ENCODER)

    def export() -> dict[str, bytes]:
        from demur_training.networks.text_models import TextModel, export_text_model

        return export_text_model(model, TextModel.load(model))

    return replace(encoder, files=encoder.files | {encoder.spec.graph_file: exported(model, "float", export)["graph"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder with banking77.csv.gz and clinc150.csv.gz")
    folder, quantised, rows = parser.parse_args().data, text_encoder(None), []
    encoders, feature = (in_float32(quantised), quantised), TextFeature(name="text", encoder=quantised.spec.name)
    for name, splits in SPLITS.items():
        training, test = (read(folder, name)[split] for split in splits)
        tested, right = [], []
        for encoder in encoders:
            fitted, own = (
                embed(encoder, feature, t["text"].to_list(), as_served=True).vectors for t in (training, test)
            )
            head = LogisticRegression(C=30, max_iter=500).fit(fitted, training["label"])
            right.append(head.predict(own) == test["label"].to_numpy())
            tested.append(own)
        lost = right[0].astype(float) - right[1]
        cost = f"{100 * lost.mean():.2f} ± {196 * lost.std() / len(lost) ** 0.5:.2f}"
        rows.append([name, *(f"{each.mean():.2%}" for each in right), cost, f"{np.prod(tested, 0).sum(1).mean():.4f}"])
    print(markdown(["data", "float32", "8 bits", "points lost, with the 95% interval", "mean cosine"], rows))


if __name__ == "__main__":
    main()
