import numpy as np
import pytest

from demur.bundle.curve import curve
from demur.bundle.files import to_files
from demur.bundle.folder import add_version, open_model
from demur.bundle.manifest import Manifest, TrainedRule
from demur.bundle.preview import preview
from demur.rejection.calibration import Calibration
from demur.rejection.correction import Correction
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.scores import Scores
from tests.support.bundles import number


def model_of(folder, margins, labels, novel=None, link=Link.SOFTMAX, **more):
    manifest = Manifest(classes=("a", "b"), link=link, features=[number("a"), number("b")], graph=None, **more)
    correction = Correction(np.array([1.0, -1.0])) if manifest.is_corrected else None
    scores = Scores(link, np.c_[np.zeros(len(margins)), margins], correction)
    add_version(folder, to_files(manifest, None, Calibration(scores, np.array(labels, dtype=np.int64), novel=novel)))
    return open_model(folder)


def test_the_surest_rows_are_accepted_first_and_equal_ones_together(tmp_path):
    points = curve(model_of(tmp_path / "m", [3, -2, 2, 1], [1, 0, 0, 1])).points
    assert [(p.coverage, p.error_rate) for p in points] == [(0.25, 0), (0.75, 1 / 3), (1, 0.25)]


@pytest.mark.parametrize("shares", [None, (0.9, 0.1)])
def test_each_points_cost_previews_as_that_point_with_class_shares_and_novel_rows(tmp_path, shares):
    rng = np.random.default_rng(0)
    margins = rng.normal(0, 2, 3000)
    labels = rng.random(3000) < 1 / (1 + np.exp(-margins))
    model = model_of(tmp_path / "m", margins, labels, rng.random(3000) < 0.05, class_shares=shares)
    points = curve(model).points
    assert 200 <= len(points) <= 400
    assert 0.9 < points[-1].coverage < 0.98
    for point in points[::9]:
        expected = preview(model, Policy(cost=point.cost)).expected
        assert (1 - expected.reject_rate, expected.error_rate) == pytest.approx((point.coverage, point.error_rate))


def test_without_rows_there_is_no_curve_and_without_probabilities_no_cost(tmp_path):
    assert curve(model_of(tmp_path / "empty", [], [])).points == []
    rule = TrainedRule(cost=0.2, threshold=0)
    hinge = model_of(tmp_path / "hinge", [1, 2], [1, 0], link=Link.OVA_HINGE, trained_rule=rule)
    assert [(p.error_rate, p.cost) for p in curve(hinge).points] == [(1, None), (0.5, None)]
