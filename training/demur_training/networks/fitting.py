"""The training loop for one group of networks."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor

from demur_training.choices import Loss
from demur_training.networks.embeddings import Columns
from demur_training.networks.losses import row_losses
from demur_training.networks.network import NetworkGroup
from demur_training.networks.noise import Noise
from demur_training.networks.optimisers import Optimiser
from demur_training.networks.recipes import NetworkConfig
from demur_training.networks.sparse import SparseRows
from demur_training.networks.tree_group import TreeGroup

_CHECKS = 20  # how often a fit is validated
_PATIENCE = 6  # stop after this many checks without improvement
_AVERAGED = 8  # the weights are averaged over about the last eighth of the steps
_SCALES = [2 ** (i / 3) for i in range(-7, 6)]
_FEWEST_TO_SHARPEN = 300  # validation rows needed for a scale above 1; fewer may all be right by luck
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Rows:
    x: Tensor | SparseRows
    labels: Tensor
    weights: Tensor
    folds: Tensor  # the member that is validated on each row, and does not train on it; −1 for none

    def __getitem__(self, rows: Tensor | slice) -> "Rows":
        return Rows(self.x[rows], self.labels[rows], self.weights[rows], self.folds[rows])

    def to(self, device: torch.device) -> "Rows":
        return Rows(self.x.to(device), self.labels.to(device), self.weights.to(device), self.folds.to(device))


@dataclass(frozen=True)
class Task:
    """The data and the loss that all groups of a recipe share."""

    training: Rows
    validation: Rows
    columns: Columns
    members: int
    outputs: int
    loss: Loss
    cost: float
    betas: Sequence[float]
    rescaled: bool
    least_share: float = 0.2  # a group with less of the blend is dropped, to keep inference fast
    pull: float = 2.0  # a penalty on unequal shares, in units of one row's loss; it matters only for small tables

    def validation_loss(self, scores: Tensor, beta: float) -> Tensor:
        rows = self.validation
        losses = row_losses(self.loss, scores, rows.labels.to(scores.device), self.cost, beta)
        return (losses * rows.weights.to(scores.device)).sum() / rows.weights.sum().item()

    def at_best_scale(self, scores: Tensor, beta: float) -> tuple[float, float]:
        """The lowest validation loss of any multiple of the scores, and its factor."""
        may_sharpen = len(self.validation.x) >= _FEWEST_TO_SHARPEN
        scales = [scale for scale in _SCALES if scale <= 1 or may_sharpen] if self.rescaled else [1.0]
        return min((self.validation_loss(scores * scale, beta).item(), scale) for scale in scales)


@dataclass(frozen=True)
class Fitted:
    """The members for one weight decay and β, at their best check; or one kind of trees."""

    group: NetworkGroup | TreeGroup
    beta: float
    scores: Tensor  # of each validation row, by the member that did not train on it
    scale: float  # the factor on the scores that minimises the validation loss
    loss: float


def fit(task: Task, config: NetworkConfig, noise: Noise, advance: Callable[[float], None]) -> list[Fitted]:
    """Fits every pair of weight decay and β at once, and drops those that diverge. `advance` reports progress."""
    rows, device = task.training, task.training.x.device
    variants = list(product(config.weight_decays, task.betas))
    decays, betas = torch.tensor(variants, device=device).repeat_interleave(task.members, dim=0).T
    folds = torch.arange(task.members, device=device).repeat(len(variants))[:, None]
    group = NetworkGroup(task.columns, config, len(folds), task.outputs, noise).to(device)
    averaging = config.optimiser != "amsgrad"
    kept = copy.deepcopy(group) if averaging else group
    pairs = [parameter.data for parameter in kept.parameters()], [parameter.data for parameter in group.parameters()]

    batches = max(len(rows.x) // config.batch, 1)
    steps = config.epochs * batches
    optimiser = Optimiser(group, decays, steps, clipped=task.loss.is_exponential)
    checks = {math.ceil(steps * (i + 1) / _CHECKS) for i in range(_CHECKS)}
    best: dict[int, Fitted] = {}
    step = idle = 0
    while step < steps and not (averaging and idle >= _PATIENCE):
        for indices in noise.order(len(rows.x)).to(device).tensor_split(batches):
            batch = rows[indices]
            losses = row_losses(task.loss, group(batch.x, noise), batch.labels, task.cost, betas[:, None])
            optimiser.step((losses * ((batch.folds != folds) * (batch.weights / len(indices)))).sum())
            step += 1
            if averaging:
                torch._foreach_lerp_(*pairs, min(_AVERAGED / step, 1))
            if step in checks:
                idle = 0 if _check(task, kept, [beta for _, beta in variants], best) else idle + 1
            advance(1 / steps)
    advance(1 - step / steps)
    return [best[variant] for variant in sorted(best)]


@torch.no_grad()
def _check(task: Task, group: NetworkGroup, betas: Sequence[float], best: dict[int, Fitted]) -> bool:
    """Saves each variant that has improved, and returns whether any has.

    Scores are judged at their best scale. A network's ranking keeps improving long after it becomes overconfident,
    and rescaling removes the overconfidence.
    """
    rows, parts = task.validation, []
    for start in range(0, len(rows.x), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        parts.append(group(some.x).unflatten(0, (len(betas), -1))[:, some.folds, torch.arange(len(some.x))])
    improved = False
    for variant, (scores, beta) in enumerate(zip(torch.cat(parts, dim=1), betas, strict=True)):
        loss, scale = task.at_best_scale(scores, beta)
        if loss < (best[variant].loss if variant in best else math.inf):
            members = slice(variant * task.members, (variant + 1) * task.members)
            best[variant], improved = Fitted(group.only(members), beta, scores.cpu(), scale, loss), True
    return improved
