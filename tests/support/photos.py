"""A bundle that takes a photo and perhaps a caption, and whose answers can be worked out by hand."""

import base64

import numpy as np
from PIL import Image

from demur.bundle.content.arrays import CONTENT, FeatureArrays, content_file
from demur.bundle.files import to_files
from demur.bundle.folder import add_version
from demur.bundle.manifest import GraphInput, GraphSpec, ImageFeature, Manifest, NgramSpec, TextFeature
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores
from tests.support.bundles import linear
from tests.support.content import IMAGE_ENCODER, image_encoder
from tests.support.images import saved

PURPLE = (120, 60, 120)  # a toss-up


def noisy(colour, side=100, seed=0):
    """Base64 of a PNG of about 4 × side² characters, whose mean colour is near this one."""
    noise = np.random.default_rng(seed).integers(-30, 30, (side, side, 3))
    return base64.b64encode(saved(Image.fromarray((noise + colour).astype(np.uint8)), compress_level=0)).decode()


def write_red_or_blue(folder, with_text=False):
    """The log-odds of "blue" are a tenth of the photo's mean blue minus its mean red. The caption has no effect."""
    caption = [TextFeature(name="caption", ngrams=NgramSpec(), had_missing=True)] * with_text
    head = GraphInput(name="x", dtype="float32", features=("photo",), takes="embedding")
    manifest = Manifest(
        classes=("red", "blue"),
        link=Link.SOFTMAX,
        features=[ImageFeature(name="photo", encoder=IMAGE_ENCODER.name), *caption],
        encoders=[IMAGE_ENCODER],
        graph=GraphSpec(inputs=[head], output="scores"),
    )
    ngrams = FeatureArrays(np.ones(1, np.uint64), np.ones(1, np.float32), np.zeros((1, 1), np.float32))
    files = {CONTENT: content_file(manifest, {"caption": ngrams}), IMAGE_ENCODER.graph_file: image_encoder()}
    rows = Calibration(Scores(Link.SOFTMAX, np.zeros((0, 2))), np.zeros(0, np.int64))
    head_graph = linear([[25.5, 0], [0, 0], [0, 25.5]]).SerializeToString()
    return add_version(folder, to_files(manifest, head_graph, rows, files))
