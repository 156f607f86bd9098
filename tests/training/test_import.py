import numpy as np
import onnx
import pytest
from onnx import helper
from skl2onnx import to_onnx
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

from demur.bundle.folder import open_model
from tests.support import bundles
from tests.support.cli import write_csv

ROWS = [[3, 0, "b"], [0, 2, "a"], [1, 0, "b"], [0, 4, "a"]]


@pytest.fixture
def run_import(demur, tmp_path):
    def run(graph, *options, header=("p", "q", "label"), rows=ROWS, link="softmax", code=0):
        if isinstance(graph, onnx.ModelProto):
            onnx.save(graph, graph := tmp_path / "graph.onnx")
        table = write_csv(tmp_path / "rows.csv", header, rows)
        fixed = ["--calibration", table, "--label", "label", "--link", link, "--out", tmp_path / "m"]
        return demur("import", *filter(None, [graph]), *fixed, *options, code=code)

    return run


def labels(tmp_path, instances):
    bundle = open_model(tmp_path / "m").bundle
    return [decision["label"] for decision in bundle.decide(instances).as_dicts(bundle.manifest.classes)]


def test_a_graphs_features_are_the_files_columns_in_order_and_its_classes_those_given(run_import, tmp_path):
    run_import(bundles.linear(np.eye(2)), "--classes", "b,a")
    assert labels(tmp_path, [{"q": 0, "p": 3}, [0.1, 2]]) == ["b", "a"]


def test_classes_in_the_wrong_order_get_a_warning(run_import):
    assert "check the order of --classes" in run_import(bundles.linear(np.eye(2))).err


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_forest_exported_with_skl2onnx_defaults_keeps_each_probability_with_its_label(run_import, tmp_path):
    x, target = load_iris(return_X_y=True)
    x, y = x.astype(np.float32), np.array(["zinnia", "aster", "mallow"])[target]
    forest = RandomForestClassifier(20, random_state=0).fit(x[::2], y[::2])
    rows = [[*row, label] for row, label in zip(x[1::2], y[1::2], strict=True)]
    run_import(to_onnx(forest, x[:1]), header=[*"abcd", "label"], rows=rows, link="probabilities")
    bundle = open_model(tmp_path / "m").bundle
    assert list(bundle.manifest.classes) == list(forest.classes_)
    np.testing.assert_allclose(bundle.decide(x.tolist()).probabilities, forest.predict_proba(x), atol=1e-6)


def test_a_graph_exported_for_one_row_serves_many(run_import, tmp_path):
    run_import(bundles.linear(np.eye(2), rows=1), "--classes", "b,a")
    assert labels(tmp_path, [[3, 0], [0, 3], [3, 0]]) == ["b", "a", "b"]


def test_external_weights_are_folded_in(run_import, tmp_path):
    path = tmp_path / "split.onnx"
    onnx.save(bundles.linear(np.eye(2)), path, save_as_external_data=True, location="weights", size_threshold=0)
    run_import(path, "--classes", "b,a")
    (tmp_path / "weights").unlink()
    assert labels(tmp_path, [[3, 0]]) == ["b"]


def test_external_weights_outside_the_graphs_folder_are_refused(run_import, tmp_path):
    path = tmp_path / "split.onnx"
    onnx.save(bundles.linear(np.eye(2)), path, save_as_external_data=True, location="weights", size_threshold=0)
    graph = onnx.load(path, load_external_data=False)
    graph.graph.initializer[0].external_data[0].value = "../weights"
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "g.onnx").write_bytes(graph.SerializeToString())
    assert "cannot be read as an ONNX model" in run_import(tmp_path / "inner" / "g.onnx", code=2).err


def test_scores_alone_make_a_bundle_without_a_graph(run_import, tmp_path):
    run_import(None, header=["b", "a", "label"])
    assert not (tmp_path / "m" / "1" / "model.onnx").exists()
    assert labels(tmp_path, [[5, 0], {"a": 5, "b": 0}, [0, 0]]) == ["b", "a", None]


def batch_centred():
    nodes = [helper.make_node("ReduceMean", ["x"], ["m"], axes=[0]), helper.make_node("Sub", ["x", "m"], ["scores"])]
    return bundles.onnx_model(nodes, {"x": 2}, 2)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (None, {"header": "ab", "rows": [[-1.27, 1.27, "a"], [1, 0, "b"]], "link": "probabilities"}, "not probabilit"),
        (None, {"header": "ab", "rows": [[1, 0, "a"], [1, "", "b"]]}, 'line 3, column "b": a score is missing'),
        (None, {}, 'no column "a", "b" (without a graph'),
        (None, {"header": ["id", "a", "b"], "rows": [[7, *row] for row in ROWS]}, 'no row has "id" as its label'),
        (bundles.linear(np.eye(2)), {"link": "probabilities"}, "line 2: the scores 3.0, 0.0 are not probabilities"),
        (bundles.linear(np.ones((3, 2))), {}, "takes 3 features"),
        (bundles.linear(np.ones((2, 3))), {}, "gives 3 scores a row, but there are 2 classes"),
        (bundles.logarithm(2), {}, "line 2: the model gives no finite scores"),
        (batch_centred(), {}, "differently alone and among others"),
        ("absent.onnx", {}, "cannot be read as an ONNX model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_imported_exits_2_with_the_cause(run_import, tmp_path, graph, options, message):
    options = options | {"header": [*options.get("header", "pq"), "label"]}
    assert message in run_import(graph, code=2, **options).err
    assert not (tmp_path / "m").exists()
