import numpy as np
import pytest
from scipy.special import softmax

from demur_training.networks.floor import choose_floor, floored


def validation(classes, errors):
    """Each of 1,000 rows gives one class the score 10, and the others 0."""
    top = np.arange(1000) % classes
    return 10.0 * np.eye(classes)[top], np.where(np.arange(1000) < errors, (top + 1) % classes, top), np.ones(1000)


def test_the_best_of_classes_that_all_fit_badly_loses_its_confidence_but_stays_the_best():
    floor = choose_floor(*validation(50, errors=20))
    usual = 10.0 * np.eye(50)[[7]]
    fitting, unfitting = softmax(floored(np.vstack([usual, usual - 6]), floor), axis=1)
    assert fitting[7] == pytest.approx(softmax(usual)[0, 7] - 0.01, abs=1e-3)  # half of the 2% of errors
    assert unfitting[7] < 0.5
    assert unfitting.argmax() == 7


@pytest.mark.parametrize(("classes", "errors"), [(3, 20), (50, 0)])
def test_a_model_with_few_classes_or_no_errors_keeps_its_scores(classes, errors):
    assert choose_floor(*validation(classes, errors)) is None
