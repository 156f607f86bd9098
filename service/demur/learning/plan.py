"""The gate, and when to train: what the learner does next for one model, and why."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from demur.bundle.settings import Learning
from demur.shadow.skill import MARGIN, Claim, Skill

State = Literal["training", "shadow", "ready", "promoted", "dropped", "rolled_back", "failed"]

_VAGUER = 1.25  # A version that expects this many times the other's risk must also be more often right.
_LEAST_PATIENCE = 300  # labels that a candidate may wait for before a newer one takes its place
_WATCHED = 200  # labels, or `every_labels` if that is less, before a promoted version's watch may end
_MANY_LOST = 0.1


@dataclass(frozen=True)
class Trial:
    """A run whose version is being compared: as the shadow, or once it is promoted, as the served one."""

    state: State
    recalibrated: bool
    labels_since: int  # how many the model has gained since this comparison began, also for older decisions
    skill: Skill
    objection: str | None = None  # Why the shadow cannot serve, however good a model it is.
    idle: bool = False  # There has been no traffic to judge on.


class Step(NamedTuple):
    """A trial's new state. `promoted` for one that was promoted already means that it is watched no longer."""

    state: State
    reason: str


def is_due(learning: Learning, new_labels: int) -> bool:
    return new_labels >= learning.every_labels


def next_step(trial: Trial, learning: Learning, new_labels: int) -> Step | None:
    """`new_labels` came since the last training began. There is no new training until the trial has ended."""
    skill, every, due = trial.skill, learning.every_labels, is_due(learning, new_labels)
    if trial.state == "promoted":
        if Claim.SHADOW_BETTER in skill.proven and _is_more_than_vague(trial):
            return Step("rolled_back", f"It did worse in service than the version before: {_risks(skill, 0)}.")
        watched = min(every, _WATCHED)
        if due and trial.labels_since >= watched and (skill.labels >= watched / 2 or trial.idle):
            kept = "It passed the gate, and was kept after serving with the version before as its shadow"
            return Step("promoted", f"{kept}: {_risks(skill, 0)}.")
        return None
    if Claim.SERVED_BETTER in skill.proven:
        return Step("dropped", f"It was worse than the served version: {_risks(skill, 1)}.")
    if trial.state == "ready" and learning.promote == "ask":
        return None
    if not (lacking := what_is_lacking(trial)):
        return Step("promoted" if learning.promote == "auto" else "ready", f"It passed the gate: {_risks(skill, 1)}.")
    # With a backlog, the labels that come are of older decisions, and a newer candidate would wait just as long.
    patience = max(every, _LEAST_PATIENCE) if _looks_better(skill) else every
    if due and (skill.labels >= patience or (trial.idle and trial.labels_since >= every)):
        return Step("dropped", f"A newer candidate took its place. {lacking}")
    return None


def what_is_lacking(trial: Trial) -> str | None:
    """Why a shadow does not pass the gate, or None if it does."""
    skill = trial.skill
    if not skill.labels:
        return "No decision that it has scored has a label yet."
    if not _looks_better(skill):
        return f"It does not look better than the served version: {_risks(skill, 1)}."
    if Claim.SHADOW_NOT_WORSE not in skill.proven:
        many_lost = skill.lost > _MANY_LOST * skill.labels
        lost = f" {skill.lost:,} cases ended without a label, and count against it." if many_lost else ""
        return f"It looks better, but could still be {MARGIN:.0%} worse: {_risks(skill, 1)}.{lost}"
    if not _is_more_than_vague(trial):
        return f"It is less sure than the served version, and not shown to be more often right: {_risks(skill, 1)}."
    return trial.objection


def _looks_better(skill: Skill) -> bool:
    return skill.risks is not None and skill.risks[1] < skill.risks[0]


def _is_more_than_vague(trial: Trial) -> bool:
    """Careless labels favour a version that doubts everything. They do not make it more often right.

    A recalibration changes little but the doubt, so it is not asked for more.
    """
    served, shadow = trial.skill.expected or (0, 0)
    return trial.recalibrated or shadow <= _VAGUER * served or Claim.SHADOW_MORE_OFTEN_RIGHT in trial.skill.proven


def _risks(skill: Skill, own: int) -> str:
    if skill.risks is None:
        return "no label came for the decisions that both scored"
    risks = [f"{round(risk, 4):.3g}" for risk in skill.risks]  # Rounding first avoids an exponent.
    return f"its risk was {risks[own]} against {risks[1 - own]}, on {skill.labels:,} later labels"
