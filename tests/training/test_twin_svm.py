import numpy as np
from scipy.optimize import minimize

from benchmarks.ba2.twin_svm import TwinSVM, plane


def test_a_plane_is_the_one_that_the_dual_programme_gives():
    rng = np.random.default_rng(0)
    near, far = np.c_[rng.normal(0, 1, (25, 3)), np.ones(25)], np.c_[rng.normal(1, 1, (15, 3)), np.ones(15)]
    to_plane = -np.linalg.inv(near.T @ near + 0.1 * np.eye(4)) @ far.T
    dual = minimize(lambda a: -a @ far @ to_plane @ a / 2 - a.sum(), np.zeros(15), bounds=[(0, 2)] * 15, tol=1e-14)
    np.testing.assert_allclose(plane(near, far, 2, 0.1), to_plane @ dual.x, atol=1e-3)


def test_it_tells_apart_classes_that_no_line_separates():
    x = np.random.default_rng(0).normal(size=(400, 2))
    y = x[:, 0] * x[:, 1] > 0
    assert (TwinSVM().fit(x[:200], y[:200]).predict(x[200:]) == y[200:]).mean() > 0.9
