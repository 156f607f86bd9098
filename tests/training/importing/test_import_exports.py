"""Real exports of other libraries. The expected scores are always the original model's."""

import subprocess
import sys

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pytest
import torch
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType as BoostedInput
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, Int64TensorType, StringTensorType
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from demur.bundle.folder import open_model
from demur.bundle.instances import joined
from tests.support.bundles import decisions_of
from tests.support.cli import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)).round(2).astype(np.float32)
CODES = (X[:, :3] + RNG.normal(0, 0.4, (300, 3))).argmax(axis=1)
NAMES = np.array(["aster", "mallow", "zinnia"])


@pytest.fixture
def imported(demur, tmp_path):
    def run(graph, rows=X, labels=NAMES[CODES], *options, header="abcd", link="probabilities", code=0):
        if isinstance(graph, onnx.ModelProto):
            onnx.save(graph, graph := tmp_path / "graph.onnx")
        rows = [[*row, label] for row, label in zip(rows, labels, strict=True)]
        run.table = write_csv(tmp_path / "rows.csv", [*header, "label"], rows)
        fixed = ["--calibration", run.table, "--label", "label", "--link", link, "--out", tmp_path / "m"]
        run.err = demur("import", graph, *fixed, *options, code=code).err
        return None if code else open_model(tmp_path / "m").bundle

    return run


def assert_scores(bundle, instances, expected, tolerance=1e-5):
    np.testing.assert_allclose(decisions_of(bundle, instances).probabilities, expected, atol=tolerance)


def test_a_forest_exported_with_skl2onnx_defaults_keeps_each_probability_with_its_label(imported):
    labels = np.array(["zinnia", "aster", "mallow"])[CODES]
    forest = RandomForestClassifier(10, random_state=0).fit(X, labels)
    bundle = imported(to_onnx(forest, X[:1]), X, labels)
    assert list(bundle.manifest.classes) == list(forest.classes_)
    assert_scores(bundle, X.tolist(), forest.predict_proba(X))
    imported(to_onnx(forest, X[:1]), X, labels, "--classes", "zinnia,aster,mallow", code=2)
    assert 'own order is "aster", "mallow", "zinnia"' in imported.err


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_an_input_may_take_doubles_or_integers_and_the_graph_need_not_have_zipmap(imported, dtype):
    x = (X * 10).astype(dtype)
    model = OneVsRestClassifier(LogisticRegression()).fit(x, NAMES[CODES])
    assert_scores(imported(to_onnx(model, x[:1], options={"zipmap": False}), x), x.tolist(), model.predict_proba(x))


@pytest.fixture(scope="module")
def pipeline():
    """As trained on a file with a space after each comma, and with a rare town that no calibration row has."""
    plans = np.array([" gold", " basic", " ?"])[CODES]
    towns = ["Aarau", *(f"town {i % 130}" for i in range(299))]
    rows = np.array([*zip(X[:, 0].tolist(), RNG.integers(18, 80, 300).tolist(), plans, towns, strict=True)], object)
    columns = make_column_transformer((StandardScaler(), [0, 1]), (OneHotEncoder(handle_unknown="ignore"), [2, 3]))
    model = make_pipeline(columns, LogisticRegression()).fit(rows, NAMES[CODES])
    kinds = (FloatTensorType, Int64TensorType, StringTensorType, StringTensorType)
    inputs = [(name, kind([None, 1])) for name, kind in zip(["amount", "age", "plan", "home-town"], kinds, strict=True)]
    return model, to_onnx(model, initial_types=inputs), rows


def test_a_pipeline_gets_each_column_by_name_and_every_string_as_it_knows_it(imported, pipeline, demur, tmp_path):
    model, graph, rows = pipeline
    shuffled = [[town, i, plan, age, amount] for i, (amount, age, plan, town) in enumerate(rows[1:])]
    bundle = imported(graph, shuffled, NAMES[CODES[1:]], header=["home-town", "id", "plan", "age", "amount"])
    assert [f.type for f in bundle.manifest.features] == ["category", "category", "number", "number"]
    assert 'no input for "id"' in imported.err

    asked = np.vstack([rows, np.array([[0.5, 30, "platinum", "Atlantis"]], object)])
    instances = [dict(zip(["amount", "age", "plan", "home-town"], row, strict=True)) for row in asked]
    assert_scores(bundle, instances, model.predict_proba(asked))
    assert np.flatnonzero(decisions_of(bundle, instances).novel).tolist() == [300]
    together = bundle.score(joined([bundle.runtime.prepare(part) for part in (instances[:2], instances[2:])]))
    np.testing.assert_allclose(together.scores.probabilities, model.predict_proba(asked), atol=1e-5)
    offline = demur("predict", tmp_path / "m", imported.table, "--probabilities").rows
    np.testing.assert_allclose(
        [float(row["p_aster"]) for row in offline], model.predict_proba(rows[1:])[:, 0], atol=1e-5
    )


def test_an_integer_input_never_gets_a_fraction_or_a_gap(imported, pipeline):
    _, graph, rows = pipeline
    header = ["amount", "age", "plan", "home-town"]
    bundle = imported(graph, rows, header=header)
    decisions = decisions_of(bundle, [[0, age, "gold", "Aarau"] for age in (30, 30.5, None)])
    assert [d["reason"] == "model_error" for d in decisions.as_dicts(tuple(NAMES))] == [False, True, True]
    imported(graph, [[0, "", "gold", "Aarau"], *rows[1:]], header=header, code=2)
    assert 'line 2, column "age": the graph takes a whole number' in imported.err
    imported(graph, rows, header=["amount", "age", "tariff", "home-town"], code=2)
    assert 'no column "plan" (an input of the graph)' in imported.err


def test_a_text_model_gets_sentences_that_it_never_saw(imported):
    texts = [f"{NAMES[code]} in bed {i}" for i, code in enumerate(CODES)]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, NAMES[CODES])
    graph = to_onnx(model, initial_types=[("input", StringTensorType([None]))])
    bundle, fresh = imported(graph, [[text] for text in texts], header=["note"]), ["One ZINNIA", "aster or mallow"]
    assert_scores(bundle, [[text] for text in fresh], model.predict_proba(fresh))
    assert not decisions_of(bundle, [[text] for text in fresh]).novel.any()
    assert [feature.type for feature in bundle.manifest.features] == ["text"]
    assert decisions_of(bundle, ["", "Wo ist mein Paket?", "aster " * 5000]).novel.all()


def test_only_the_input_that_a_graph_splits_into_words_is_text(imported, demur, tmp_path):
    rows = np.array([[("north", "south")[i % 2], f"{NAMES[code]} seeds"] for i, code in enumerate(CODES)], object)
    columns = ColumnTransformer([("bed", OneHotEncoder(), [0]), ("note", CountVectorizer(), 1)])
    model = make_pipeline(columns, LogisticRegression()).fit(rows, NAMES[CODES])
    graph = to_onnx(model, initial_types=[(name, StringTensorType([None, 1])) for name in ("bed", "note")])
    bundle = imported(graph, rows.tolist(), header=["bed", "note"])
    assert [feature.type for feature in bundle.manifest.features] == ["category", "text"]
    assert_scores(bundle, rows.tolist(), model.predict_proba(rows))
    assert [row["label"] for row in demur("predict", tmp_path / "m", imported.table).rows] == NAMES[CODES].tolist()


def test_a_column_of_booleans_reaches_a_graph_as_zeros_and_ones(imported):
    x = np.c_[X[:, 0], X[:, 1] > 0].astype(float)
    model = LogisticRegression().fit(x, CODES == 1)
    rows = [[value, bool(flag)] for value, flag in x.tolist()]
    bundle = imported(to_onnx(model, initial_types=[("x", DoubleTensorType([None, 2]))]), rows, CODES == 1, header="ab")
    assert (bundle.manifest.classes, bundle.manifest.features[1].type) == (("False", "True"), "boolean")
    assert_scores(bundle, rows, model.predict_proba(x))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_boosted_trees_keep_their_scores_with_missing_values_and_encoded_labels(imported, library, classes):
    x, codes = np.where(RNG.random(X.shape) < 0.1, np.nan, X), CODES.clip(0, classes - 1)
    if library == "lightgbm":
        model = lightgbm.LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1).fit(x, codes)
    else:
        model = xgboost.XGBClassifier(n_estimators=10, n_jobs=1).fit(x, codes)
    graph = getattr(onnxmltools, f"convert_{library}")(model, initial_types=[("input", BoostedInput([1, 4]))])
    bundle = imported(graph, x, NAMES[codes])
    assert (bundle.manifest.classes, bundle.manifest.graph.rows) == (tuple(NAMES[:classes]), None)
    assert_scores(bundle, np.where(np.isnan(x), None, x).tolist(), model.predict_proba(x))
    assert "order of --classes" not in imported.err


class Network(torch.nn.Module):
    def __init__(self, outputs, forward):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.steps = torch.nn.Linear(4, outputs), forward

    def forward(self, x):
        return self.steps(self.layer, x)


@pytest.mark.parametrize(
    ("outputs", "forward", "shape", "dtype", "rows"),
    [
        (3, lambda layer, x: layer(x), (1, 4), torch.float64, None),
        (3, lambda layer, x: layer(x.view(x.shape[0], -1)), (5, 1, 2, 2), torch.float16, 5),
        (3, lambda layer, x: layer(x), (4,), torch.float32, 1),
        (1, lambda layer, x: layer(x).squeeze(-1), (2, 4), torch.float32, None),
    ],
    ids=["one row of doubles", "a fixed batch of half-precision images", "no batch", "one logit"],
)
def test_a_torch_network_imports_whatever_its_input(imported, tmp_path, outputs, forward, shape, dtype, rows):
    network = Network(outputs, forward).to(dtype).eval()
    torch.onnx.export(network, (torch.zeros(shape, dtype=dtype),), tmp_path / "net.onnx", verbose=False)
    bundle = imported(tmp_path / "net.onnx", X, NAMES[CODES.clip(0, max(outputs - 1, 1))], link="softmax")
    logits = network.layer(torch.tensor(X[:13], dtype=dtype)).double().detach()
    expected = logits.softmax(1) if outputs > 1 else torch.hstack([(-logits).sigmoid(), logits.sigmoid()])
    assert_scores(bundle, X[:13].tolist(), expected, 2e-3 if dtype == torch.float16 else 1e-5)
    assert bundle.manifest.graph.rows == rows
    assert b".py" not in (tmp_path / "m" / "1" / "model.onnx").read_bytes()


def test_importing_needs_neither_torch_nor_the_library_that_made_the_model(imported, tmp_path):
    imported(to_onnx(LogisticRegression().fit(X, NAMES[CODES]), X[:1]))
    program = "import atexit, sys, demur.cli; atexit.register(lambda: print(*sys.modules)); demur.cli.main()"
    options = ["--calibration", imported.table, "--label", "label", "--link", "probabilities", "--calibrator", "auto"]
    command = [sys.executable, "-c", program, "import", tmp_path / "graph.onnx", *options, "--out", tmp_path / "m"]
    printed = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert {str(tmp_path / "m" / "2"), "onnx"} <= printed
    assert not printed & {"torch", "sklearn"}
