"""Labelled scores for property tests: with ties, saturated scores, tiny classes, and bounds of 0 and 1."""

from itertools import combinations_with_replacement

import numpy as np
from hypothesis import strategies as st

from demur.rejection.calibration import Calibration
from demur.rejection.links import Link
from demur.rejection.policy import Policy
from demur.rejection.rules import Ruling
from demur.rejection.scores import Scores
from demur.rejection.solving import solve

CLASSES = ("bad", "good")
bounds = st.sampled_from([0.0, 1.0, 0.1, 0.25, 1 / 3, 0.5]) | st.floats(0, 1)
margins = st.integers(-4, 4).map(float) | st.floats(-900, 900)  # whole numbers tie; large ones saturate
labelled = st.lists(st.tuples(margins, st.booleans()), max_size=30).map(lambda rows: [(0.0, False), (1.0, True), *rows])


def calibration_of(rows, shares=None):
    """Two classes, from pairs of a margin and whether the row is "good"."""
    margin, positive = map(np.array, zip(*rows, strict=True))
    return Calibration(Scores(Link.SOFTMAX, np.c_[np.zeros(len(rows)), margin]), positive.astype(np.int64), shares)


@st.composite
def many_classes(draw):
    """Three to five classes, each with at least one row. The top score is the certainty."""
    classes, rows = draw(st.integers(3, 5)), draw(st.integers(0, 60))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    labels = np.r_[np.arange(classes), rng.choice(classes, rows, p=rng.dirichlet([0.7] * classes))]
    raw = rng.normal(size=(len(labels), classes)) + draw(st.sampled_from([0, 1, 2])) * np.eye(classes)[labels]
    raw = raw.round(draw(st.sampled_from([0, 6]))) * draw(st.sampled_from([1, 300]))
    return Calibration(Scores(Link.OVA_LOGISTIC, raw), labels)


def names_of(rows):
    return CLASSES if len(rows.counts) == 2 else tuple("abcdefghij"[: len(rows.counts)])


def ruling_of(rows, **policy):
    return solve(Policy.parse(policy), names_of(rows), rows).apply(rows.scores)


def every_band(rows):
    margin = rows.scores.raw[:, 1]
    for t1, t2 in combinations_with_replacement([-np.inf, *np.unique(margin)], 2):
        yield Ruling((margin > t1) & (margin <= t2), (margin > t2).astype(int))


def every_threshold(rows):
    best = rows.scores.raw.max(axis=1)
    for threshold in (-np.inf, *np.unique(best)):
        yield Ruling(best <= threshold, rows.scores.raw.argmax(axis=1))
