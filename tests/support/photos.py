"""A bundle for images and texts that needs no download, and whose answers can be worked out by hand."""

import base64

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from demur.bundle.content.arrays import CONTENT, FeatureArrays, content_file
from demur.bundle.files import to_files
from demur.bundle.folder import add_version
from demur.bundle.images.resize import Resize
from demur.bundle.manifest import (
    CONTENT_FORMAT,
    GraphInput,
    GraphSpec,
    ImageEncoderSpec,
    ImageFeature,
    Manifest,
    NgramSpec,
    TextFeature,
)
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores
from tests.support.bundles import linear
from tests.support.images import saved


def noisy(colour, side=100, seed=0):
    """Base64 of a PNG of about 4 × side² characters, whose mean colour is near this one."""
    noise = np.random.default_rng(seed).integers(-30, 30, (side, side, 3))
    return base64.b64encode(saved(Image.fromarray((noise + colour).astype(np.uint8)), compress_level=0)).decode()


def write_photos(folder, with_text=False):
    """The log-odds of "blue" are a tenth of the photo's mean blue minus its mean red. The caption has no effect."""
    spec = ImageEncoderSpec(name="colour", width=3, resize=Resize(width=8, height=8))
    nodes = [
        helper.make_node("Cast", ["pixels"], ["values"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["values", "axes"], ["embedding"], keepdims=0),
    ]
    given = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["rows", 8, 8, 3])
    returned = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["rows", 3])
    graph = helper.make_graph(nodes, "colour", [given], [returned], [numpy_helper.from_array(np.array([1, 2]), "axes")])
    encoder = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    caption = [TextFeature(name="caption", ngrams=NgramSpec(), had_missing=True)] * with_text
    head = GraphInput(name="x", dtype="float32", features=("photo",), takes="embedding")
    manifest = Manifest(
        format=CONTENT_FORMAT,
        classes=("red", "blue"),
        link=Link.SOFTMAX,
        features=[ImageFeature(name="photo", encoder="colour"), *caption],
        encoders=[spec],
        graph=GraphSpec(inputs=[head], output="scores"),
    )
    ngrams = FeatureArrays(np.ones(1, np.uint64), np.ones(1, np.float32), np.zeros((1, 1), np.float32))
    files = {CONTENT: content_file(manifest, {"caption": ngrams}), spec.graph_file: encoder.SerializeToString()}
    rows = Calibration(Scores(Link.SOFTMAX, np.zeros((0, 2))), np.zeros(0, np.int64))
    head_graph = linear([[0.1, 0], [0, 0], [0, 0.1]]).SerializeToString()
    return add_version(folder, to_files(manifest, head_graph, rows, files))
