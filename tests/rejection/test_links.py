"""The inverse links against the losses that they belong to, and against Table 1 of Ni et al."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize

from demur.rejection.links import Link
from demur.rejection.rules import ChowRule
from demur.rejection.scores import LARGEST, Scores, fits
from demur_training.choices import Loss
from demur_training.networks.losses import row_losses

TABLE_1_THRESHOLDS = {
    Link.OVA_LOGISTIC: lambda c: math.log((1 - c) / c),
    Link.OVA_EXPONENTIAL: lambda c: math.log((1 - c) / c) / 2,
    Link.OVA_SQUARED: lambda c: 1 - 2 * c,
    Link.OVA_SQUARED_HINGE: lambda c: 1 - 2 * c,
}


def minimiser(loss, eta):
    """Of the pointwise risk Σ η_y L(g, y), by numerical search over the loss that training uses."""

    def risk(g):
        g = torch.tensor(g, requires_grad=True)
        value = row_losses(loss, g.expand(len(eta), -1), torch.arange(len(eta))) @ torch.tensor(eta)
        value.backward()
        return value.item(), g.grad.numpy()

    return minimize(risk, np.zeros(len(eta)), jac=True, method="BFGS", options={"gtol": 1e-10}).x


@pytest.mark.parametrize("loss", [loss for loss in Loss if loss.link.has_probabilities])
@pytest.mark.parametrize("classes", [2, 3, 8])
def test_the_inverse_link_recovers_eta_from_the_minimiser_of_the_pointwise_risk(loss, classes):
    for eta in np.random.default_rng(classes).dirichlet([0.8] * classes, 8):
        recovered = Scores(loss.link, minimiser(loss, eta)[None]).probabilities[0]
        np.testing.assert_allclose(recovered, eta, atol=1e-6)


@pytest.mark.parametrize("link", TABLE_1_THRESHOLDS)
@pytest.mark.parametrize("cost", [0.01, 0.05, 0.2, 0.4, 0.49, 0.7])
def test_a_cost_rejects_up_to_the_threshold_of_table_1(link, cost):
    theta = TABLE_1_THRESHOLDS[link](cost)
    scores = Scores(link, np.array([[theta - 1e-9, -50], [theta + 1e-9, -50], [theta, -50]]))
    assert ChowRule.for_cost(cost).apply(scores).rejected[:2].tolist() == [True, False]
    assert scores.probabilities[2, 0] == pytest.approx(1 - cost, abs=1e-12)


@pytest.mark.parametrize("percent", range(51))
def test_equality_rejects_for_every_cost_as_it_is_written(percent):
    cost, top = float(f"0.{percent:02}"), float(f"{(100 - percent) / 100:.2f}")
    scores = Scores(Link.PROBABILITIES, np.array([[top, cost], [top + 1e-12, cost]]))
    assert ChowRule.for_cost(cost).apply(scores).rejected.tolist() == [True, percent == 0]


@pytest.mark.parametrize("link", [Link.SOFTMAX, *TABLE_1_THRESHOLDS])
@given(raw=arrays(float, (6, 3), elements=st.floats(-LARGEST, LARGEST)))
def test_no_score_overflows_and_certainty_orders_rows_as_the_top_probability_does(link, raw):
    scores = Scores(link, raw)
    assert ((scores.probabilities >= 0) & (scores.probabilities <= 1)).all()
    assert np.isfinite(scores.certainty).all()
    assert (np.diff(scores.probabilities.max(axis=1)[scores.certainty.argsort()]) >= -1e-12).all()


@pytest.mark.parametrize(
    ("link", "raw"),
    [
        (Link.SOFTMAX, [[0, 50], [0, 60], [0, 900]]),
        (Link.OVA_LOGISTIC, [[0, 50], [0, 60], [0, 900]]),
        (Link.OVA_SQUARED, [[-1, 1.1], [-1, 1.2], [-1, 3]]),
        (Link.PROBABILITIES, [[1e-20, 1], [1e-30, 1], [0, 1]]),
    ],
)
def test_rows_keep_their_order_where_probabilities_have_saturated(link, raw):
    scores = Scores(link, np.array(raw, dtype=float))
    assert (scores.probabilities[:, 1] == 1).all()
    assert (np.diff(scores.certainty) > 0).all()
    assert (np.diff(scores.margin) > 0).all()


def test_only_probabilities_fit_the_link_of_that_name():
    raw = np.array([[0.3, 0.7], [-1.27, 1.27], [0.9, 0.9], [np.nan, 0.5], [np.inf, 0]])
    assert fits(Link.PROBABILITIES, raw).tolist() == [True, False, False, False, False]
    assert fits(Link.SOFTMAX, raw).tolist() == [True, True, True, False, False]


def test_scores_are_read_while_another_thread_is_in_the_middle_of_reading_others():
    entered, released = threading.Event(), threading.Event()

    class Slow(np.ndarray):
        def argmax(self, **options):
            entered.set()
            return released.wait(20)

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(lambda: Scores(Link.SOFTMAX, np.eye(2).view(Slow)).top)
        entered.wait()
        assert Scores(Link.SOFTMAX, np.eye(2)).top.tolist() == [0, 1]
        released.set()
        assert slow.result(), "the second reader had to wait for the first"


def test_rows_that_differ_only_in_the_order_of_their_classes_are_equally_certain():
    raw = np.array(list(permutations([2.0, 0.3, -0.7, 1.1, -1.9, 0.9])))
    assert len(np.unique(Scores(Link.SOFTMAX, raw).certainty)) == 1
