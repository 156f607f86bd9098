"""Singling out one worker among others."""

import numpy as np
import pytest
from scipy.stats import fisher_exact

from demur.stats.peers import Errors, errs_more, fisher_p_value, median


@pytest.mark.parametrize(("own", "others"), [((7, 40), (8, 160)), ((52, 97), (0, 97)), ((5, 10), (900, 5000))])
def test_the_p_value_is_fishers(own, others):
    table = [[errors, cases - errors] for errors, cases in (own, others)]
    expected = fisher_exact(table, alternative="greater").pvalue
    assert fisher_p_value(Errors(*own), Errors(*others)) == pytest.approx(expected)


@pytest.mark.parametrize(("rate", "cases", "least", "most"), [(0.3, 40, 0.9, 1), (0.05, 200, 0, 0.05)])
def test_looking_after_every_case_finds_the_careless_and_spares_the_ordinary(rate, cases, least, most):
    rng, flagged = np.random.default_rng(0), []
    for _ in range(300):
        own, others = (rng.random(cases) < rate).cumsum(), rng.binomial(7, 0.05, cases).cumsum()
        flagged.append(any(errs_more(Errors(own[n], n + 1), Errors(others[n], 7 * (n + 1))) for n in range(cases)))
    assert least <= np.mean(flagged) <= most


def test_the_median_of_counted_values():
    assert [median(counts) for counts in ({}, {9: 1, 1: 2, 4: 2}, {1: 1, 2: 9})] == [None, 4, 2]
