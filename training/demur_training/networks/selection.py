"""Model selection on the validation rows: the weight decay, β, the blend of the groups, and τ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize

from demur.arrays import Floats
from demur.errors import InvalidInput
from demur.rejection.rules import CertaintyRule
from demur.rejection.scores import Scores
from demur_training.choices import Loss
from demur_training.networks.fitting import Fitted, Task

_TAUS = (0.0, -0.4, 0.4, -0.8, 0.8)  # on a tie, the first


@dataclass(frozen=True)
class Blend:
    parts: Sequence[Fitted]
    weights: Sequence[float]
    scores: Floats  # of the validation rows, each from members that did not train on it
    beta: float
    threshold: float = 0.0  # for a loss trained for one cost: τ, or 0 for the rejector

    @property
    def shares(self) -> dict[str, float]:
        sizes = [weight / part.scale for part, weight in zip(self.parts, self.weights, strict=True)]
        return {part.group.name: size / sum(sizes) for part, size in zip(self.parts, sizes, strict=True)}


def choose(task: Task, configs: Sequence[Sequence[Fitted]]) -> Blend:
    """The blend with the lowest validation loss.

    A loss for a single cost is judged by its 0-1-c risk instead, since its values are not comparable across β.
    """
    if len(configs) == 1:
        candidates = [[fitted] for fitted in configs[0]]
    else:
        candidates = [[each for config in configs for each in config if each.beta == beta] for beta in task.betas]
    blends = [_blend(task, parts) for parts in candidates if parts]
    if not blends:
        raise InvalidInput(
            "training did not converge: the loss is not a number. Try a logistic loss, or another --beta"
        )
    if task.loss.link.has_probabilities:
        return min(blends, key=lambda blend: task.validation_loss(torch.tensor(blend.scores), blend.beta).item())
    thresholds = _TAUS if task.loss is Loss.OVA_HINGE else (0.0,)
    ruled = [Blend(b.parts, b.weights, b.scores, b.beta, threshold) for threshold in thresholds for b in blends]
    return min(ruled, key=lambda blend: _risk(task, blend))


def _risk(task: Task, blend: Blend) -> float:
    scores, rows = Scores(task.loss.link, blend.scores), task.validation
    rejected = CertaintyRule(blend.threshold).apply(scores).rejected
    costs = np.where(rejected, task.cost, scores.top != rows.labels.cpu().numpy())
    return float(np.average(costs, weights=rows.weights.cpu().numpy()))


def _blend(task: Task, parts: Sequence[Fitted]) -> Blend:
    scores = torch.stack([part.scores.double() * part.scale for part in parts], dim=-1)
    shares = _shares(task, scores, parts[0].beta) if len(parts) > 1 else np.ones(1)
    if shares.min() < task.least_share * shares.sum():
        return _blend(task, [part for i, part in enumerate(parts) if i != shares.argmin()])
    weights = [float(share) * part.scale for share, part in zip(shares, parts, strict=True)]
    return Blend(parts, weights, scores.numpy() @ shares, parts[0].beta)


def _shares(task: Task, scores: torch.Tensor, beta: float) -> Floats:
    """The weights that minimise the validation loss. If the scale is free, they need not sum to 1."""
    rows, _, count = scores.shape

    def objective(values: Floats) -> tuple[float, Floats]:
        shares = torch.tensor(values, requires_grad=True)
        used = shares if task.rescaled else shares / shares.sum()
        loss = task.validation_loss(scores @ used, beta) + task.pull / rows * (used - 1 / count).square().sum()
        return loss.item(), torch.autograd.grad(loss, shares)[0].numpy()

    found = minimize(objective, np.full(count, 1 / count), jac=True, method="L-BFGS-B", bounds=[(1e-6, 3)] * count).x
    return np.asarray(found if task.rescaled else found / found.sum())
