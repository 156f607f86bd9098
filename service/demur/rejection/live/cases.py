"""What live control keeps of each decision. The layout is stored, so it never changes."""

import numpy as np
from numpy.typing import NDArray

from demur.arrays import Floats, Ints, Mask

CASE = np.dtype(
    [
        ("score", "<f8"),  # what the thresholds are compared with
        ("suggestion", "<i4"),  # -1: none
        ("doubt", "<f4"),  # the model's own chance that the suggestion is wrong
        ("chance", "<f4"),  # of being awaited; 1 for a rejected decision
        ("accepted", "?"),
        ("forced", "?"),  # rejected whatever the thresholds: a novel input or a model error
        ("audited", "?"),
        ("awaited", "?"),  # Its label will count: it was rejected or audited, or feedback is complete.
    ]
)
Cases = NDArray[np.void]


def new_cases(score: Floats, suggestion: Ints, confidence: Floats, accepted: Mask, forced: Mask) -> Cases:
    """The accepted ones are not yet awaited; `set_audits` decides that."""
    cases = np.empty(len(score), CASE)
    cases["score"], cases["suggestion"], cases["accepted"], cases["forced"] = score, suggestion, accepted, forced
    cases["doubt"] = np.fmin(1 - confidence, 1)  # Without a confidence, the suggestion is taken to be wrong.
    cases["chance"], cases["awaited"] = 1, ~accepted
    cases["audited"] = False
    return cases


def set_audits(cases: Cases, accepted: Ints, chances: Floats, audited: Ints, complete: bool = False) -> None:
    """`accepted` and `audited` are places in `cases`, and `chances` has one entry for each accepted place.

    If feedback is `complete`, every label is awaited, and an audit only brings one sooner.
    """
    cases["audited"][audited] = True
    cases["awaited"][accepted if complete else audited] = True
    if not complete:
        cases["chance"][accepted] = chances
