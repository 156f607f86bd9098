import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from scipy.special import softmax

from demur.rejection.links import Link
from demur.rejection.scores import Scores
from demur_training.networks import export
from demur_training.networks.network import Network
from demur_training.networks.tree_group import TreeGroup
from demur_training.tables.splitting import validation_folds
from demur_training.trees import boosting, forest
from demur_training.trees.configs import Boosting, Forest, tree_configs
from demur_training.trees.fitting import tree_fits
from demur_training.trees.model import TreeRows

KINDS = ["shallow boosting", "deep boosting", "extra trees"]


def rows_of(x, labels, weights=None, classes=None):
    weights = np.ones(len(x)) if weights is None else weights
    folds = validation_folds(labels, 2, 0.25, seed=0)
    return TreeRows(x.astype(np.float32), labels, weights, folds, 2, classes or int(labels.max()) + 1)


def fitted(kind, rows, seed=0):
    return tree_fits(rows, seed)[kind](lambda share: None)


def graph_of(model, width, link=Link.SOFTMAX):
    graph = export.to_onnx(Network(torch.nn.Identity(), [TreeGroup("", model, link)], [1.0]), width)
    onnx.checker.check_model(graph, full_check=True)
    return graph


def run(graph, x):
    return onnxruntime.InferenceSession(graph).run(None, {"x": x})[0].astype(float)


def noisy_table(classes):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(300, 2)), rng.random(300) < 0.3])
    return x, (2 * x[:, :classes] + rng.gumbel(size=(300, classes))).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_the_graph_equals_the_library_at_each_threshold_and_far_from_the_data(kind, classes):
    rows = rows_of(*noisy_table(classes))
    model, _ = fitted(kind, rows)
    near = np.concatenate([tree.thresholds[:3] for tree in model.trees[:40]]).astype(np.float32)
    values = np.concatenate([near, np.nextafter(near, np.float32(9)), np.nextafter(near, np.float32(-9))])
    x = np.vstack([rows.x, np.repeat(np.float32([*values, 0, 3e38, -3e38])[:, None], 3, axis=1)])
    np.testing.assert_allclose(run(graph_of(model, 3), x), model.logits(model.output(x)), atol=1e-4)


@pytest.mark.parametrize("link", [Link.OVA_LOGISTIC, Link.OVA_EXPONENTIAL, Link.OVA_SQUARED, Link.OVA_SQUARED_HINGE])
def test_under_each_loss_the_service_reads_the_probabilities_that_the_trees_gave(link):
    rows = rows_of(*noisy_table(3))
    model, _ = fitted("shallow boosting", rows)
    expected = softmax(model.output(rows.x), axis=1)
    for scores in (run(graph_of(model, 3, link), rows.x), TreeGroup("", model, link)(torch.tensor(rows.x)).numpy()):
        np.testing.assert_allclose(Scores(link, scores).probabilities, expected, atol=2e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_count_even_where_no_split_is_possible_and_a_class_has_no_rows(kind):
    labels = np.repeat([0, 2], 200)
    rows = rows_of(np.zeros((400, 1)), labels, np.where(labels, 1.8, 0.2), classes=3)
    model, _ = fitted(kind, rows)
    np.testing.assert_allclose(softmax(run(graph_of(model, 1), rows.x[:1])[0]), [0.1, 0, 0.9], atol=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_validation_rows_are_scored_by_trees_that_never_saw_them(kind):
    """A validation row's label must not move its own fold's scores, unless through the round that boosting stops at."""
    x, labels = noisy_table(2)
    rows = rows_of(x, labels)
    flipped = replace(rows, labels=np.where(rows.folds == 0, 1 - labels, labels))
    config = next(config for config in tree_configs(300, 3, 2, 2) if config.name == kind)
    fit, config = (
        (forest.fit_forest, config) if kind == "extra trees" else (boosting.fit_boosting, replace(config, rounds=1))
    )
    first, second = (fit(each, config, 0, lambda share: None)[1] for each in (rows, flipped))
    own = rows.folds[rows.folds >= 0] == 0
    assert (first[own] == second[own]).all()
    assert (first[~own] != second[~own]).any()


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_trees(kind):
    rows = rows_of(*noisy_table(2))
    first, again, other = (graph_of(fitted(kind, rows, seed)[0], 3) for seed in (1, 1, 2**40))
    assert first == again != other


def test_trees_beyond_the_budget_are_not_exported(monkeypatch):
    monkeypatch.setattr(boosting, "_MOST_TREES", 1)
    monkeypatch.setattr(forest, "_MOST_VALUES", 2)
    rows = rows_of(*noisy_table(2))
    assert [fitted(kind, rows)[0].members for kind in KINDS] == [1, 1, 2]


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "folds", "kinds"),
    [
        (1_000, 60, 2, 10, {Boosting, Forest}),
        (20_000, 16, 26, 5, {Boosting, Forest}),
        (20_000, 16, 90, 5, {Forest}),
        (20_000, 16, 500, 5, set()),
        (1_000_000, 50, 2, 2, {Boosting}),
        (1_000_000, 2_000, 10, 2, set()),
    ],
)
def test_kinds_that_would_cost_too_much_are_left_out(rows, columns, classes, folds, kinds):
    assert set(map(type, tree_configs(rows, columns, classes, folds))) == kinds


def test_if_lightgbm_cannot_load_training_says_so_and_goes_on(monkeypatch, tmp_path, capsys):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libomp.dylib: no such file')")
    monkeypatch.syspath_prepend(tmp_path)
    for module in ("lightgbm", boosting.__name__):
        monkeypatch.delitem(sys.modules, module)
    assert list(tree_fits(rows_of(*noisy_table(2)), 0)) == ["extra trees"]
    assert "libomp.dylib" in capsys.readouterr().err
