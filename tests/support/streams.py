"""Generated traffic whose drift is known, and live control played on it."""

from typing import NamedTuple

import numpy as np

from demur.bundle.decisions import Scored
from demur.bundle.settings import Settings
from demur.rejection.calibration import Calibration
from demur.rejection.correction import softmax
from demur.rejection.links import Link
from demur.rejection.live.control import Control
from demur.rejection.policy import Policy
from demur.rejection.scores import Scores
from demur.rejection.solving import solve
from demur_training.simulating.playing import Pace, play, seeded_draw


class Stream(NamedTuple):
    calibration: Calibration
    scored: Scored
    truth: np.ndarray

    @classmethod
    def of(cls, link, raw, truth, calibration_rows):
        scores, fine = Scores(link, raw), np.zeros(len(truth) - calibration_rows, bool)
        calibration = Calibration(scores[:calibration_rows], truth[:calibration_rows])
        return cls(calibration, Scored(scores[calibration_rows:], fine, fine), truth[calibration_rows:])

    @property
    def classes(self):
        return [str(k) for k in range(self.scored.scores.raw.shape[1])]

    def play(self, policy, seed=0, live=True, delay=50, step_rows=100, **settings):
        policy, settings = Policy.parse(policy), Settings(**{"audit_rate": 0.05} | settings)
        if live:
            labelled = 1 if settings.feedback == "complete" else settings.audit_rate
            steering = Control(policy, self.classes, self.calibration, labelled)
        else:
            steering = solve(policy, self.classes, self.calibration)
        return play(self.scored, self.truth, settings, steering, Pace(delay, None, step_rows), seeded_draw(seed))


# How far each drift has gone, from 0 to 1, at a time from 0 to 1.
DRIFTS = {
    "calm": np.zeros_like,
    "sudden": lambda time: 1.0 * (time > 0.3),
    "gradual": lambda time: time,
    "recurring": lambda time: 1.0 * (time * 6 % 2 > 1),
    "passing": lambda time: 1.0 * ((time > 0.1) & (time < 0.35)),
}


def generated(drift, rows, seed, classes=2, harm="overconfidence", calibration_rows=2000):
    """The model is calibrated until the drift. Then, by `harm`:

    - overconfidence: the true log-odds are 0.45 of the model's
    - confident errors: 15% of the labels of cases with a probability above 0.9 are another class
    - class shares: the first class becomes five times as frequent against the others, and each class looks the same
    - vagueness: the model stays calibrated, and its scores shrink to 0.4
    """
    rng = np.random.default_rng([7, seed])
    level = np.r_[np.zeros(calibration_rows), DRIFTS[drift](np.linspace(0, 1, rows))][:, None]
    shares = np.ones((len(level), classes))
    shares[:, :1] += 4 * level * (harm == "class shares")
    truth, apart = _pick(shares, rng), 1.9 + 0.5 * np.log(classes - 1)
    apart = apart * (1 - 0.6 * level * (harm == "vagueness"))
    logits = apart * (rng.normal(size=shares.shape) + apart * np.eye(classes)[truth])
    if harm == "overconfidence":
        truth = _pick(softmax(logits * (1 - 0.55 * level)), rng)
    if harm == "confident errors":
        changed = (softmax(logits).max(axis=1) > 0.9) & (rng.random(len(truth)) < 0.15 * level[:, 0])
        truth = (truth + changed) % classes
    return Stream.of(Link.SOFTMAX, logits, truth, calibration_rows)


def highest_excess(played, bound):
    return (played.wrong - bound * played.accepted).cumsum().max()


def promise_held(played, bound):
    """At the end of every step, against the allowance that was shown then. And at every row, against the last one."""
    excess = (played.wrong - bound * played.accepted).cumsum()
    shown = all(excess[step.end - 1] <= step.allowance[0] for step in played.steps)
    return shown and excess.max() <= played.allowance[0]


def to_people(played):
    return (~played.accepted | played.audited).mean()


def by_class(played, counted):
    return np.bincount(played.truth, counted) / np.bincount(played.truth)


def _pick(weights, rng):
    ends = weights.cumsum(axis=1)
    return (ends < rng.random((len(ends), 1)) * ends[:, -1:]).sum(axis=1)
