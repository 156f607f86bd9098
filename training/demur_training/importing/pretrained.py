"""`demur import --pretrained`: turns a Hugging Face text or image classifier into the parts of a bundle."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from onnx import TensorProto, helper
from scipy.special import softmax

from demur.arrays import Floats
from demur.bundle.content.arrays import CONTENT, FeatureArrays, content_file
from demur.bundle.content.embeddings import Embeddings
from demur.bundle.content.text_embedder import TextEmbedder
from demur.bundle.images.decoding import for_model
from demur.bundle.manifest import GraphInput, GraphSpec, ImageEncoderSpec, Manifest, TextEncoderSpec, TextFeature
from demur.bundle.runtimes import load_runtime
from demur.bundle.runtimes.tabular import GRAPH
from demur.errors import InvalidInput, show, show_all
from demur.rejection.links import Link
from demur_training.encoders.embedding import embed
from demur_training.encoders.encoder import PretrainedEncoder, exported
from demur_training.encoders.hub import Pretrained, fetch
from demur_training.encoders.texts import with_windows
from demur_training.familiarity import Seen, with_familiarity
from demur_training.importing.checks import check_order
from demur_training.importing.importer import ImportOptions, corrected
from demur_training.messages import say, warn
from demur_training.publishing import BundleParts
from demur_training.tables.contents import cells_of, read_batch
from demur_training.tables.images import image_feature, with_readable_images
from demur_training.tables.labels import distinct_labels, labelled_rows, read_labels, with_class_spelling
from demur_training.tables.reading import read_table
from demur_training.tables.table import ReadOptions, Table
from demur_training.tables.texts import text_feature

Kind = Literal["text", "image"]

_CHECKED_ROWS = 16
_TOLERANCE = 1e-3


def import_pretrained(
    name: str, kind: Kind, column: str, calibration: Path, options: ImportOptions, reading: ReadOptions
) -> BundleParts:
    label = options.label
    table = read_table(calibration, [label, column], replace(reading, folder_columns=(column, label)))
    table.require([column], f"--{kind}")
    table = with_readable_images(labelled_rows(table, label), [column] if kind == "image" else [])
    feature: Any = (text_feature if kind == "text" else image_feature)(column, table.feature_cells(column))
    if feature is None:
        raise table.source.problem("has no values", column=column)
    model = fetch(name, "--pretrained")
    classes = _classes(model, table, options)
    labels, cells = read_labels(table, label, classes), cells_of(table, feature)

    encoder = _encoder(model, kind)
    if isinstance(feature, TextFeature):
        feature = with_windows(feature, encoder, texts := table.feature_cells(column).to_list())
    embeddings = embed(encoder, feature, cells, as_served=True)
    seen = Seen(labels, embeddings, texts if kind == "text" else None)
    feature, arrays = with_familiarity(feature, FeatureArrays(), classes, seen)
    if feature.familiarity is None:
        warn(f"there are too few rows to learn what a usual {kind} is like, so an unusual one will not be novel")

    graph = GraphSpec(inputs=(GraphInput(name="x", dtype="float32", features=(column,), takes="logits"),), output="y")
    origin = {"import": "pretrained", **model.origin}
    manifest = Manifest(
        classes=classes, link=Link.SOFTMAX, features=(feature,), graph=graph, encoders=(encoder.spec,), origin=origin
    )
    onnx, files = _identity(len(classes)), encoder.files | {CONTENT: content_file(manifest, {column: arrays})}
    batch = replace(read_batch(table, manifest), embeddings={column: embeddings})
    scores, novel = load_runtime(manifest, (files | {GRAPH: onnx}).__getitem__).score(batch)
    _check_against_transformers(model, encoder, cells, embeddings, softmax(scores, axis=1))
    check_order(scores, labels, classes)
    return corrected(BundleParts(manifest, onnx, table, scores, labels, novel=novel, files=files), options.correction)


def _classes(model: Pretrained, table: Table, options: ImportOptions) -> tuple[str, ...]:
    """The user's names; or else the model's; or its class numbers, if the table has those."""
    config = model.settings("config.json")
    if not any("Classification" in name for name in config.get("architectures") or ["Classification"]):
        raise model.problem("is not a classifier; to train one on top of it, give it to `demur train --encoder`")
    names = config.get("id2label") or {i: f"LABEL_{i}" for i in range(config.get("num_labels", 2))}
    own = [str(names[i]).strip() for i in sorted(names, key=int)]
    if len(own) < 2 or config.get("problem_type") in ("regression", "multi_label_classification"):
        raise model.problem("gives one score, or a score for each of several labels; Demur needs one class out of many")
    if options.classes is not None:
        if not len(own) == len(options.classes) == len(set(options.classes) - {""}):
            raise InvalidInput(f"expected {len(own)} different names, for {show_all(own)}", "--classes")
        return tuple(options.classes)
    uses = Counter(own)  # ImageNet has two classes called "crane".
    own = [name if uses[name] == 1 else f"{name} ({i})" for i, name in enumerate(own)]
    found = distinct_labels(with_class_spelling(table, options.label, own), options.label)
    if not (unknown := [name for name in found if name not in own]):
        return tuple(own)
    if set(found) <= set(numbers := tuple(map(str, range(len(own))))):
        say(f"The labels are taken as the numbers of the model's classes: 0 is {show(own[0])}, 1 is {show(own[1])}.")
        return numbers
    cause = f"the model has no class {show_all(unknown)}. Its classes are {show_all(own)}"
    raise table.source.problem(
        f"{cause}; give your names for them, in that order, with --classes", column=options.label
    )


def _encoder(model: Pretrained, kind: Kind) -> PretrainedEncoder:
    """The classifier as an encoder that also gives logits. It is not quantised, since that would change them."""
    from demur_training.networks.image_models import ImageModel, export_image_model, resize_of
    from demur_training.networks.text_models import TextModel, export_text_model

    module: Any = cache(partial((TextModel if kind == "text" else ImageModel).load, model, classifier=True))

    def export() -> dict[str, bytes]:
        if kind == "text":
            return export_text_model(model, module())
        return export_image_model(model, module(), resize_of(model, module().processor))

    files = exported(model, f"{kind}-classifier", export)
    described = {"name": kind, "origin": model.origin, **json.loads(files["sizes"])}
    spec = TextEncoderSpec(**described) if kind == "text" else ImageEncoderSpec(**described)
    bundled = {spec.graph_file: files["graph"]}
    if isinstance(spec, TextEncoderSpec):
        bundled[spec.tokenizer_file] = files["tokenizer"]
    return PretrainedEncoder(spec, bundled, module)


def _identity(width: int) -> bytes:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "logits", [x], [y])
    return bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9).SerializeToString()
    )


def _check_against_transformers(
    model: Pretrained, encoder: PretrainedEncoder, cells: Sequence[Any], embeddings: Embeddings, served: Floats
) -> None:
    """On the least certain rows, where a difference shows most. transformers reads only the start of a long text."""
    from demur_training.networks.classifiers import own_probabilities

    spec, rows = encoder.spec, [row for row in served.max(axis=1).argsort().tolist() if not embeddings.empty[row]]
    cases: list[Any] = []
    if isinstance(spec, TextEncoderSpec):
        embedder = TextEmbedder(spec, encoder.files[spec.graph_file], encoder.files[spec.tokenizer_file])
        needed = embedder.windows_needed([cells[row] for row in rows], 2)
        rows = [row for row, windows in zip(rows, needed, strict=True) if windows == 1][:_CHECKED_ROWS]
        cases = [cells[row] for row in rows]
    else:
        for row in (rows := rows[:_CHECKED_ROWS]):
            with for_model(cells[row], spec.resize) as image:
                cases.append(image.copy())
    if not rows:
        warn("every text is longer than the model reads at once, so none could be checked against transformers")
        return
    assert encoder.module is not None
    difference = float(np.abs(own_probabilities(model, encoder.module(), cases) - served[rows]).max())
    if not difference <= _TOLERANCE:
        raise model.problem(
            f"cannot be imported: a probability differs from transformers' by {difference:.2g}. "
            f"It probably prepares its {spec.type}s in a way that Demur does not know"
        )
    say(f"On the {len(rows)} least certain rows, no probability differs from transformers' by over {difference:.1g}.")
