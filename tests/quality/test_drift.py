"""Drift, from rows to words, without a server."""

from dataclasses import replace

import numpy as np
import pytest

from demur.bundle.decisions import Scored
from demur.bundle.manifest import CategoryFeature, DateFeature, Histogram, Manifest
from demur.quality.drift import drift_of
from demur.quality.profile import Profile
from demur.quality.sample import Sample
from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.scores import Scores
from tests.support.world import number_like

TOWNS = np.full(60, 1 / 60)


def rows(rng, count, towns=TOWNS):
    """Six numbers, of which the first is the score, and a town."""
    return np.c_[rng.normal(size=(count, 6)), rng.choice(len(towns), count, p=towns)]


def scored(values):
    none = np.zeros(len(values), dtype=bool)
    return Scored(Scores(Link.SOFTMAX, np.c_[0 * values[:, 0], values[:, 0]]), none, none)


def profile_of(values, shares=None, change=lambda features: features):
    counts = (*np.bincount(values[:, 6].astype(int), minlength=60).tolist(), 0)
    names, histogram = tuple(map(str, range(60))), Histogram(counts=counts, missing=0)
    town = CategoryFeature(name="town", categories=names, had_rare=False, had_missing=False, histogram=histogram)
    features = change([*(number_like(f"x{i}", values[:, i]) for i in range(6)), town])
    manifest = Manifest.model_construct(classes=("a", "b"), link=Link.SOFTMAX, features=features)
    return Profile(manifest, Calibration(scored(values).scores, (values[:, 0] > 0).astype(int), shares))


def drift(profile, *parts):
    return drift_of(profile, 1, 0, [profile.summary(values, scored(values), len(values)) for values in parts])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("reference", [30, 300, 10_000])
def test_unshifted_traffic_is_stable_at_any_volume(rng, reference):
    for volume, trials in ((20, 10), (300, 10), (50_000, 2)):
        for _ in range(trials):
            assert drift(profile_of(rows(rng, reference)), rows(rng, volume)).status == "stable"


def test_a_trifle_is_no_drift_however_certain(rng):
    values = rows(rng, 100_000)
    values[:, 3] += 0.1
    assert drift(profile_of(rows(rng, 100_000)), values).status == "stable"


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda x: x + 0.5, "above 0."),
        (lambda x: x * 2, "1."),
        (lambda x: np.where(np.arange(len(x)) % 10, x, np.nan), "missing"),
        (lambda x: np.where(np.arange(len(x)) % 6, x, 0.1), " and at most 0."),
    ],
)
def test_a_shifted_feature_is_named_and_no_other(rng, change, part):
    values = rows(rng, 2000)
    values[:, 3] = change(values[:, 3])
    found = drift(profile_of(rows(rng, 2000)), values)
    assert (found.status, found.moved) == ("drifting", ["x3"])
    assert part in found.features[0].part


def test_a_shift_that_is_spread_over_many_categories_is_found(rng):
    found = drift(profile_of(rows(rng, 3000)), rows(rng, 3000, np.tile([1.5, 0.5], 30) / 60))
    assert found.moved == ["town"]
    assert found.features[0].shift == pytest.approx(0.25, abs=0.04)


def test_cases_that_are_sent_again_are_no_new_evidence_but_a_stuck_caller_is_drift(rng):
    profile = profile_of(rows(rng, 5000))
    for _ in range(10):
        assert drift(profile, *[rows(rng, 100)] * 50).status == "stable"
    assert drift(profile, rows(rng, 1).repeat(500, axis=0)).status == "drifting"


def test_too_little_traffic_is_unknown(rng):
    assert drift(profile_of(rows(rng, 1000)), rows(rng, 10) + np.eye(7)[0] * 9).status == "unknown"


def test_rebalanced_calibration_rows_are_weighted_to_real_traffic(rng):
    values = rows(rng, 20_000)
    real = values[(values[:, 0] <= 0) | (rng.random(len(values)) < 1 / 9)]
    assert drift(profile_of(rows(rng, 2000)), real).classes.moved
    assert not drift(profile_of(rows(rng, 2000), np.array([0.9, 0.1])), real).classes.moved


def test_dates_are_not_watched(rng):
    def dated(features):
        return [*features[:3], DateFeature(**features[3].model_dump(exclude={"type"})), *features[4:]]

    found = drift(profile_of(rows(rng, 1000), change=dated), rows(rng, 1000) + np.eye(7)[3] * 9)
    assert (found.status, len(found.features)) == ("stable", 6)


def test_a_histogram_that_does_not_fit_its_edges_is_not_watched(rng):
    def spoilt(features):
        return [features[0].model_copy(update={"histogram": Histogram(counts=(50, 50), missing=0)}), *features[1:]]

    found = drift(profile_of(rows(rng, 1000), change=spoilt), rows(rng, 1000))
    assert (found.status, len(found.features)) == ("stable", 6)


def test_a_sample_stays_small_and_favours_no_part_of_the_traffic():
    sample, at = Sample(32), 0
    for size in [1] * 20_000 + [10_000] * 4 + [100] * 200:
        values = np.arange(at, at := at + size, dtype=float)[:, None]
        sample.add((values, values, values[:, 0] < 0, values[:, 0] < 0))
    kept = sample.rows()[0][:, 0]
    assert (sample.seen, len(set(kept))) == (80_000, len(kept))
    assert 2000 <= len(kept) <= 4096
    assert np.bincount((kept // 20_000).astype(int)) / len(kept) == pytest.approx([0.25] * 4, abs=0.05)


def test_copies_of_audited_calibration_rows_are_no_evidence(rng):
    values = np.repeat(rows(rng, 25), 40, axis=0)
    manifest = Manifest.model_construct(classes=("a", "b"), link=Link.SOFTMAX, features=[])
    plain = Calibration(scored(values).scores, (values[:, 0] > 0).astype(int))
    marked, traffic = replace(plain, repeated=np.arange(1000) % 40 > 0), rows(rng, 5000)
    assert drift(Profile(manifest, plain), traffic).status == "drifting"
    assert drift(Profile(manifest, marked), traffic).status == "stable"
