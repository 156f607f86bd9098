"""Two models under a live promise.

One has audits, and an owner pushes and promotes its versions. The other has complete feedback, and the learner does.
"""

from itertools import count

from scipy.special import expit

from tests.support.archives import files_in
from tests.support.bundles import write_claims
from tests.support.learning import write_imported

PUSHED, LEARNT = MODELS = "pushed", "learnt"
ERROR_BOUND = 0.1
COST = 0.2  # Some requests bring this as their policy.
FIRST_SLOPE = 1.0
NOVEL_FROM = 100.0  # Both models know amounts from -10 to 10.

_SETTINGS = f"""version = 1
live = true
policy = {{ max_error_rate = {ERROR_BOUND} }}
"""
_AUDITS = "audit_rate = 0.3\naudits_per_day = 10_000_000\n"
_LEARNING = 'audit_rate = 0\nfeedback = "complete"\n[learning]\nevery_labels = 150\npromote = "auto"\n'
_DRIFT_LABELS = 1000


def write(folder, webhooks):
    write_claims(folder / PUSHED, _SETTINGS + _AUDITS + webhooks, FIRST_SLOPE)
    write_imported(folder / LEARNT)
    (folder / LEARNT / "serving.toml").write_text(_SETTINGS + _LEARNING + webhooks)


def files_with_slope(folder, slope):
    """A version of the pushed model. Its log-odds of "good" are the amount times the slope."""
    return files_in(folder / str(write_claims(folder, slope=slope)))


def instance(model, amount):
    return [amount, "gold"] if model == PUSHED else [amount]


class World:
    """The learnt model's true boundary is far from its first version's, and moves, so there is always more to learn."""

    def __init__(self):
        self._labels = count()

    def label(self, model, amount, rng):
        if model == PUSHED:
            return "good" if rng.random() < expit(amount) else "bad"
        boundary = -2 if next(self._labels) // _DRIFT_LABELS % 2 else 2
        return "good" if amount > boundary else "bad"
