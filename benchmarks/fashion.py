"""The default recipe on Fashion-MNIST, beside two baselines: python -m benchmarks.fashion

It needs Debian's dataset-fashion-mnist. Each method gets the first 10,000 training images, and answers the 10,000 test
images. Demur's model comes from `demur train` on a folder of PNG files, which keeps a fifth of them for calibration.
Each image is embedded once, into the usual cache. Other options go to `demur train`, as in --holdout 0.
"""

import argparse
import gzip
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.splits import markdown
from benchmarks.text import demur
from demur.bundle.folder import open_model
from demur.bundle.instances import Instances
from demur.bundle.manifest import ImageFeature
from demur_training.encoders.embedding import embed
from demur_training.encoders.images import image_encoder
from demur_training.tables.images import ImageFiles

SOURCE = Path("/usr/share/datasets/fashion-mnist")
CLASSES = ("t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle-boot")
ROWS = 10_000


class Split:
    def __init__(self, name, work):
        def content(part, header):
            return np.frombuffer(gzip.decompress((SOURCE / f"{name}-{part}-ubyte.gz").read_bytes())[header:], np.uint8)

        self.pixels, self.labels = content("images-idx3", 16).reshape(-1, 784)[:ROWS], content("labels-idx1", 8)[:ROWS]
        self.folder = work / name
        self.files = ImageFiles([self.folder / CLASSES[label] / f"{i:05}.png" for i, label in enumerate(self.labels)])
        for path, pixels in zip(self.files.places, self.pixels, strict=True):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels.reshape(28, 28)).save(path)

    def embeddings(self):
        encoder = image_encoder(None, "--encoder", [self.files])
        return embed(encoder, ImageFeature(name="image", encoder="image"), self.files, as_served=True)


def with_demur(train, test, options):
    """The test images go through the bundle's own runtime, which is given their embeddings."""
    with tempfile.TemporaryDirectory() as models:
        cost = demur("train", train.folder, "--out", Path(models, "fashion"), *options)
        bundle = open_model(Path(models, "fashion")).bundle
    batch = Instances(np.zeros((ROWS, 1)), contents={"image": test.files}, embeddings={"image": test.embeddings()})
    scored = bundle.score(batch)
    labels = np.array([CLASSES.index(name) for name in bundle.manifest.classes])[scored.scores.top]
    return labels, f"{scored.novel.mean():.1%} novel; training: {cost['CPU seconds']} CPU s, {cost['peak GiB']} GiB"


def with_logistic(train, test, _):
    """C is chosen on a fifth of the training rows, and the head is then fitted on them all."""
    search = GridSearchCV(
        LogisticRegression(max_iter=500), {"C": [0.003, 0.01, 0.03]}, cv=ShuffleSplit(1, test_size=0.2, random_state=0)
    )
    model = make_pipeline(StandardScaler(), search).fit(train.embeddings().vectors, train.labels)
    return model.predict(test.embeddings().vectors), f"C = {search.best_params_['C']}"


def with_svm(train, test, _):
    return SVC(C=10).fit(train.pixels / 255, train.labels).predict(test.pixels / 255), "RBF, C = 10"


METHODS = {"demur": with_demur, "logistic": with_logistic, "svm": with_svm}


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    options.add_argument("--work", type=Path, help="keep the PNG files and each method's answers here")
    asked, for_training = options.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = asked.work or Path(scratch)
        train, test, rows = Split("train", work), Split("t10k", work), []
        for method in asked.methods:
            labels, note = METHODS[method](train, test, for_training)
            np.save(work / f"{method}.npy", labels)
            rows.append([method, f"{(labels == test.labels).mean():.2%}", note])
    print(markdown(["method", "accuracy", "note"], rows))


if __name__ == "__main__":
    main()
