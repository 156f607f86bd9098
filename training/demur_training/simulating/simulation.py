"""One run of `demur simulate`, and its figures."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from demur.arrays import Floats, Mask
from demur.errors import InvalidInput
from demur.rejection.live import sentences
from demur.rejection.live.control import Control
from demur.rejection.live.excess import Excess
from demur.rejection.policy import Policy
from demur_training.evaluation.offline import Evaluation
from demur_training.simulating.learning import Loop, SimulatedRun
from demur_training.simulating.playing import Pace, Played, play, seeded_draw
from demur_training.simulating.versions import steering_of

_PARTS = 10


@dataclass(frozen=True)
class Simulation:
    evaluation: Evaluation
    control: Control | None
    played: Played
    fixed: Played  # The same rows without live control. Without it, this is `played` itself.
    pace: Pace
    seed: int
    runs: list[SimulatedRun] | None = None  # With learning, the trainings in order.
    unlearnt: Played | None = None  # With learning, the same rows without it.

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
            "without_learning": self._whole(self.unlearnt) if self.unlearnt else None,
            "runs": None if self.runs is None else to_jsonable_python(self.runs),
        }

    def _whole(self, played: Played) -> dict[str, Any]:
        excess = self.excess(played)
        highest = None if excess is None else round(max(float(excess.max()), 0), 1)
        return rates(played, self.evaluation.classes, slice(None)) | {"highest_excess": highest}

    def _promise(self, control: Control) -> dict[str, Any]:
        played, last = self.played, self.played.steps[-1]
        assert played.allowance is not None
        governed = slice(max((step.end for step in played.steps if step.state is None), default=0), None)
        running = control.excess.known(played.cases[governed], played.truth[governed])[0].cumsum(axis=0)
        return {
            "promise": sentences.promise(self.policy, control, played.allowance.max()),
            "held": bool((running <= played.allowance).all()),
            "allowance": float(played.allowance.max()),
            "first_allowance": control.first_allowance,
            "state": last.state,
            "thresholds": last.rule.describe(),
        }


def simulate(evaluation: Evaluation, pace: Pace, seed: int, loop: Loop | None = None) -> Simulation:
    """The model's settings say whether it is live. With a `loop`, it learns."""
    model, scored, truth = evaluation.model, evaluation.scored, evaluation.truth
    if not len(truth):
        raise InvalidInput("there is no labelled row to play")
    steering = steering_of(model)
    control = steering if isinstance(steering, Control) else None
    fixed = play(scored, truth, model.settings, evaluation.rule, pace, seeded_draw(seed))
    played = play(scored, truth, model.settings, control, pace, seeded_draw(seed)) if control else fixed
    if loop is None:
        return Simulation(evaluation, control, played, fixed, pace, seed)
    learnt = loop.play(pace, seed)
    control = loop.served.steering if isinstance(loop.served.steering, Control) else None
    return Simulation(evaluation, control, learnt, fixed, pace, seed, loop.runs, played)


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
