import numpy as np
import pytest

from demur.bundle.files import to_files
from demur.bundle.folder import add_version, open_model
from demur.bundle.manifest import Calibrator, Manifest, TrainedRule
from demur.bundle.preview import preview
from demur.errors import BundleError
from demur.rejection.calibration import Calibration
from demur.rejection.correction import Correction
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.scores import Scores
from tests.support.bundles import linear, number, write_bundle

RAW = np.array([[9.0, 0], [9, 0], [0, 9], [0, 0.1]])


def write(folder, correction=None, novel=None, **more):
    manifest = Manifest(classes=("a", "b"), link=Link.SOFTMAX, features=[number("a"), number("b")], graph=None, **more)
    rows = Calibration(Scores(Link.SOFTMAX, RAW, correction), np.array([0, 0, 1, 1]), novel=novel)
    add_version(folder, to_files(manifest, None, rows))


@pytest.mark.parametrize(("novel_inputs", "rejected"), [("review", 0.5), ("flag", 0.25)])
def test_the_review_rate_counts_the_policy_novel_inputs_and_audits(tmp_path, novel_inputs, rejected):
    write(tmp_path / "m", novel=np.array([True, False, False, False]))
    (tmp_path / "m" / "serving.toml").write_text(f'audit_rate = 0.2\nnovel_inputs = "{novel_inputs}"')
    expected = preview(open_model(tmp_path / "m"), Policy(cost=0.2)).expected
    assert (expected.reject_rate, expected.review_rate) == (rejected, pytest.approx(rejected + 0.2 * (1 - rejected)))


def test_rebalanced_rows_are_weighted_to_real_traffic(tmp_path):
    write(tmp_path / "m", Correction(np.zeros(2)), class_shares=(0.9, 0.1))
    expected = preview(open_model(tmp_path / "m"), Policy(cost=0.2)).expected
    assert (expected.reject_rate, expected.class_reject_rates) == (pytest.approx(0.05), {"a": 0, "b": 0.5})


@pytest.mark.parametrize(
    "options", [{}, {"link": Link.OVA_HINGE, "trained_rule": TrainedRule(cost=0.2, threshold=0)}], ids=["ce", "hinge"]
)
def test_without_calibration_rows_the_rates_are_unknown_not_zero(tmp_path, options):
    write_bundle(tmp_path / "m", ("a", "b"), [number("p"), number("q")], linear(np.eye(2)), **options)
    shown = preview(open_model(tmp_path / "m"), Policy(cost=0.2))
    assert (shown.expected.rows, shown.expected.reject_rate, shown.expected.review_rate) == (0, None, None)
    assert "no calibration rows" in shown.warnings[0]


@pytest.mark.parametrize(
    "correction",
    [
        None,
        Correction(np.zeros(3)),
        Correction(np.zeros(2), slope=-1.0),
        Correction(np.zeros(2), knots=np.zeros((2, 2))),
        Correction(np.zeros(2), knots=np.array([[1.0, 0], [0, 1]]), heights=np.full((2, 2), 0.5)),
        Correction(np.zeros(2), knots=np.zeros((2, 2)), heights=np.zeros((2, 2))),
    ],
)
def test_a_calibrator_whose_arrays_are_missing_or_unfit_is_never_served(tmp_path, correction):
    with pytest.raises(BundleError, match=r"calibration\.npz"):
        write(tmp_path / "m", correction, calibrator=Calibrator(kind="isotonic"))


def test_live_control_needs_no_guarantee_but_a_requests_own_bound_does(tmp_path):
    write(tmp_path / "m")
    (tmp_path / "m" / "serving.toml").write_text("policy = { max_reject_rate = 0.3 }\nlive = true")
    model = open_model(tmp_path / "m")
    assert not any("guarantee" in warning for warning in preview(model, model.policy).warnings)
    (about,) = (warning for warning in preview(model, Policy(max_reject_rate=0.5)).warnings if "guarantee" in warning)
    assert "A request that brings it gets fixed thresholds" in about
