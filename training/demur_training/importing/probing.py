"""Finds out by trial runs how to call an imported graph, and which class each score is for."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.instances import Instances, Texts
from demur.bundle.manifest import BooleanFeature, Manifest, NumberFeature
from demur.bundle.runtimes.graph import Graph
from demur.bundle.values import tidy
from demur.errors import BundleError, InvalidInput, show_all
from demur_training.importing.graphs import ImportedGraph, size_of
from demur_training.messages import say, warn
from demur_training.tables.features import is_constant

_TRIAL_ROWS = 7
_ROWS_TO_VARY = 100


def graph_classes(
    path: Path, imported: ImportedGraph, named: Sequence[str] | None, present: Sequence[str], earlier: Sequence[str]
) -> list[str]:
    """The classes in the order of the scores: from --classes, else from the graph, else the sorted labels.

    If the labels `present` in the file are only some of an `earlier` version's classes, those are taken.
    """
    scores = size_of(imported.output_shape[imported.is_batched :])
    own = [tidy(name) for name in imported.classes or ()]
    if len(own) < 2 or scores not in (None, len(own)):
        own = []  # these labels belong to an inner model, as in one-vs-rest
    # Boosted trees know their classes only as 0, 1, 2..., which usually stand for the sorted labels.
    numbered = own == list(map(str, range(len(own))))
    if named and not numbered and set(named) == set(own) and list(named) != own:
        raise InvalidInput(f"the graph's own order is {show_all(own)}; leave the option out", "--classes")
    if numbered and not set(present) <= set(own):
        scores, own = len(own) or scores, []
    classes = list(named or own or (earlier if set(present) < set(earlier) and scores == len(earlier) else present))
    if len(classes) < 2 or (scores not in (None, len(classes)) and (scores, len(classes)) != (1, 2)):
        cause = f"gives {scores or 'several'} scores a row, but there are {len(classes)} classes ({show_all(classes)})"
        if not named and len(classes) < max(scores or 0, 2):
            cause += ": the file may have too few rows to hold every class"
        advice = f"name one class per score, in order, with --classes{imported.export_advice}"
        raise InvalidInput(f"{cause}; {advice}", str(path))
    if not (named or own):
        say(f"The scores are taken to be for {show_all(classes)}, in this order; give --classes if they are not.")
    return classes


def working_graph(
    path: Path, imported: ImportedGraph, manifest: Manifest, batch: Instances
) -> tuple[Manifest, bytes, Graph]:
    """The first way of calling the graph that works."""
    spec, classes = manifest.graph, manifest.classes
    assert spec is not None
    failures = []
    for (onnx, rows, final), single in product(_ways(imported), [False, True] if len(classes) == 2 else [False]):
        way = manifest.model_copy(update={"graph": spec.model_copy(update={"rows": rows, "single_score": single})})
        try:
            graph = Graph(onnx, way)
            independent = _rows_are_independent(graph, batch.values, batch.texts)
        except BundleError as error:
            failures.append(str(error))
            continue
        if independent:
            if single:
                say(f"The graph gives one score a row, which is taken to be for {show_all(classes[1:])}.")
            return way, onnx, graph
        if final:  # requests are batched, so one caller's rows must not affect another's
            cause = "scores a row differently alone and among others; export it in evaluation mode"
            raise InvalidInput(cause, str(path))
    raise InvalidInput(failures[0] + imported.export_advice, str(path))


def _ways(imported: ImportedGraph) -> Iterator[tuple[bytes, int | None, bool]]:
    """Yields (graph, rows per call, whether it was exported to be called so), the fastest way first."""
    if imported.is_batched:
        yield imported.for_any_rows(), None, imported.fixed_rows is None
    # An export from one example may have fixed that size inside the graph, whatever its inputs declare.
    yield imported.as_exported(), imported.fixed_rows or 1, True


def _rows_are_independent(graph: Graph, values: Floats, texts: Texts | None) -> bool:
    """Raises `BundleError` if the graph cannot be called this way. Rows that fail alone are reported later."""

    def run(rows: Ints) -> Floats:
        return graph.run(values[rows], None if texts is None else texts[rows])

    trial = np.unique(np.linspace(0, len(values) - 1, _TRIAL_ROWS).astype(np.int64))
    alone = np.vstack([graph.run_or_nan(values[[i]], None if texts is None else texts[[i]]) for i in trial])
    if (working := np.isfinite(alone).all(axis=1)).any():
        trial, alone = trial[working], alone[working]
    return np.allclose(run(np.tile(trial, 2)), np.tile(alone, (2, 1)), rtol=1e-2, atol=1e-3, equal_nan=True)


def with_unused_marked(manifest: Manifest, graph: Graph, batch: Instances) -> Manifest:
    """Any other value of a constant column would be novel. That is right only if the graph uses it, so try others."""
    rows = np.unique(np.linspace(0, len(batch.values) - 1, _ROWS_TO_VARY).astype(np.int64))
    values, texts = batch.values[rows], None if batch.texts is None else batch.texts[rows]
    scores = graph.run_or_nan(values, texts)

    def has_effect(column: int, other: float) -> bool:
        varied = values.copy()
        varied[:, column] = other
        return not np.array_equal(graph.run_or_nan(varied, texts), scores)

    features, used = list(manifest.features), []
    for i, feature in enumerate(manifest.features):
        can_vary = isinstance(feature, NumberFeature | BooleanFeature) and not feature.codes
        if can_vary and is_constant(feature) and len(rows) > 1:
            value = float(values[0, i])
            far = 1000 * (abs(value) + 1)
            others = [1 - value] if isinstance(feature, BooleanFeature) else [value + 1, value - 1, far, -far]
            if any(has_effect(i, other) for other in others):
                used.append(feature.name)
            else:
                features[i] = feature.model_copy(update={"unused": True})
    if unused := [feature.name for feature in features if feature.unused]:
        warn(f"every row has the same {show_all(unused)}, and the graph ignores whatever callers send there")
    if used:
        warn(f"every row has the same {show_all(used)}, so any other value there will be a novel input")
    return manifest.model_copy(update={"features": tuple(features)})
