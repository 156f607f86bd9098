"""One run of `demur simulate`, and its figures."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from demur.arrays import Floats, Mask
from demur.bundle.live import control_of
from demur.errors import InvalidInput
from demur.rejection.live import sentences
from demur.rejection.live.control import Control
from demur.rejection.live.excess import Excess
from demur.rejection.policy import Policy
from demur_training.evaluation.offline import Evaluation
from demur_training.simulating.playing import Pace, Played, play, seeded_draw

_PARTS = 10


@dataclass(frozen=True)
class Simulation:
    evaluation: Evaluation
    control: Control | None
    played: Played
    fixed: Played  # The same rows without live control. Without it, this is `played` itself.
    pace: Pace
    seed: int

    @property
    def policy(self) -> Policy:
        return self.evaluation.policy

    def excess(self, played: Played) -> Floats | None:
        """After each row, by how many cases the bound has been passed so far, for the worst class. None for a cost."""
        if self.policy.cost is not None:
            return None
        sums = Excess(self.policy, self.evaluation.classes)
        return np.asarray(sums.known(played.cases, played.truth)[0].cumsum(axis=0).max(axis=1))

    def as_json(self) -> dict[str, Any]:
        classes, rows, model = self.evaluation.classes, len(self.played.truth), self.evaluation.model
        ends = np.linspace(0, rows, _PARTS + 1).round().astype(int).tolist()
        return {
            "model": model.name,
            "version": model.version,
            "policy": self.policy.as_dict(),
            "seed": self.seed,
            "delay": self.pace.delay,
            **self._whole(self.played),
            "series": [rates(self.played, classes, slice(*part)) for part in pairwise(ends)],
            "live": self._promise(self.control) if self.control else None,
            "fixed": self._whole(self.fixed) if self.control else None,
        }

    def _whole(self, played: Played) -> dict[str, Any]:
        excess = self.excess(played)
        highest = None if excess is None else round(max(float(excess.max()), 0), 1)
        return rates(played, self.evaluation.classes, slice(None)) | {"highest_excess": highest}

    def _promise(self, control: Control) -> dict[str, Any]:
        played, last = self.played, self.played.steps[-1]
        assert played.allowance is not None
        running = control.excess.known(played.cases, played.truth)[0].cumsum(axis=0)
        return {
            "promise": sentences.promise(self.policy, control, played.allowance.max()),
            "held": bool((running <= played.allowance).all()),
            "allowance": float(played.allowance.max()),
            "first_allowance": control.first_allowance,
            "state": last.state,
            "thresholds": last.rule.describe(),
        }


def simulate(evaluation: Evaluation, live: bool, pace: Pace, seed: int) -> Simulation:
    model, scored, truth = evaluation.model, evaluation.scored, evaluation.truth
    if not len(truth):
        raise InvalidInput("there is no labelled row to play")
    control = control_of(model.bundle, evaluation.policy, model.settings) if live else None
    fixed = play(scored, truth, model.settings, evaluation.rule, pace, seeded_draw(seed))
    played = play(scored, truth, model.settings, control, pace, seeded_draw(seed)) if control else fixed
    return Simulation(evaluation, control, played, fixed, pace, seed)


def rates(played: Played, classes: tuple[str, ...], part: slice) -> dict[str, Any]:
    """A rate of no rows is None."""
    accepted, wrong, truth = played.accepted[part], played.wrong[part], played.truth[part]

    def by_class(counted: Mask) -> dict[str, float | None]:
        return {name: _mean(counted[truth == k]) for k, name in enumerate(classes)}

    return {
        "rows": len(truth),
        "reject_rate": _mean(~accepted),
        "review_rate": _mean(~accepted | played.audited[part]),
        "error_rate": _mean(wrong[accepted]),
        "class_reject_rates": by_class(~accepted),
        "class_error_rates": by_class(wrong),
    }


def _mean(flags: Mask) -> float | None:
    return float(flags.mean()) if len(flags) else None
