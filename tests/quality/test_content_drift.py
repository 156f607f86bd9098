"""Drift of texts and pictures names what moved, and what to do about it."""

import base64

import numpy as np
import pytest

from demur.bundle.files import read_bundle
from demur.quality.drift import drift_of
from demur.quality.profile import Profile
from tests.support.content import photo, tickets, write_ngram_tickets, write_photos, write_tickets


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return read_bundle(write_tickets(tmp_path_factory.mktemp("tickets"), windows=4))


def shift_of(bundle, instances):
    batch, profile = bundle.runtime.prepare(instances), Profile(bundle.manifest, bundle.calibration)
    batch.scores = bundle.runtime.read(batch)
    drift = drift_of(profile, 1, 0, [profile.summary(batch.watched, bundle.score(batch), len(instances))])
    (shifted,) = drift.features
    assert drift.moved == [shifted.name] * shifted.moved
    return shifted


def usual(rows=600, **options):
    return tickets(np.random.default_rng(1), rows, **options)[0]


def test_usual_texts_do_not_move(bundle):
    shifted = shift_of(bundle, usual())
    assert (shifted.moved, shifted.advice) == (False, None)


def test_a_topic_that_grew_is_named_by_its_words(bundle):
    shifted = shift_of(bundle, usual(loans=0.85))
    assert (shifted.moved, shifted.aspect) == (True, "topic")
    assert set(shifted.part.removeprefix("about ").split(", ")) < {"loan", "rate", "borrow", "repay"}
    assert (shifted.expected, shifted.observed) == pytest.approx((0.5, 0.85), abs=0.06)
    assert "mix of known topics" in shifted.advice


def test_texts_that_became_longer_are_told_from_new_topics(bundle):
    shifted = shift_of(bundle, [f"{text} " * 4 for text in usual()])
    assert (shifted.moved, shifted.aspect) == (True, "length")
    assert shifted.part.startswith("above ")
    assert "signature" in shifted.advice


def test_texts_that_went_missing_are_called_empty(bundle):
    shifted = shift_of(bundle, usual() + [""] * 200)
    assert (shifted.moved, shifted.part, shifted.observed) == (True, "empty", 0.25)
    assert "still sends" in shifted.advice


def test_ngrams_alone_notice_new_words(tmp_path):
    shifted = shift_of(
        read_bundle(write_ngram_tickets(tmp_path)), usual() + [f"parcel {i} is late" for i in range(200)]
    )
    assert (shifted.moved, shifted.part, shifted.observed) == (True, "unlike the training data", 0.25)
    assert "new class" in shifted.advice


def test_pictures_unlike_the_training_ones_move(tmp_path):
    blues = [base64.b64encode(photo((i, i, 255))).decode() for i in range(60)]
    shifted = shift_of(read_bundle(write_photos(tmp_path)), blues)
    assert (shifted.moved, shifted.part, shifted.observed) == (True, "unlike the training data", 1)
