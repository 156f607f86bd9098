"""Fitting a network to encoded rows."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from rich.progress import Progress
from torch import Tensor

from demur.errors import InvalidInput
from demur.rejection.arrays import Floats, Ints
from demur_training.choices import Loss
from demur_training.messages import console
from demur_training.networks.losses import row_losses
from demur_training.networks.network import Network
from demur_training.networks.recipes import Recipe
from demur_training.splitting import validation_rows

_LEAST_STEPS = 600  # a small table needs more passes than the recipe's
_MOST_STEPS = 30_000


@dataclass(frozen=True)
class _Rows:
    x: Tensor
    labels: Tensor
    weights: Tensor

    def __getitem__(self, rows: Tensor) -> "_Rows":
        return _Rows(self.x[rows], self.labels[rows], self.weights[rows])

    def mean_loss(self, loss: Loss, scores: Tensor) -> Tensor:
        return (row_losses(loss, scores, self.labels) * self.weights).mean()


def fit(encoded: Floats, labels: Ints, weights: Floats, classes: int, loss: Loss, recipe: Recipe, seed: int) -> Network:
    """A tenth of the rows choose the epoch and the weight decay. The same seed gives the same network."""
    rows = _Rows(torch.tensor(encoded).float(), torch.tensor(labels), torch.tensor(weights / weights.mean()).float())
    validating = torch.tensor(validation_rows(labels, seed))
    training = rows[~validating]
    validation = rows[validating] if validating.any() else training

    batch = min(max(len(training.x) // 64, 32), 512)
    steps = math.ceil(len(training.x) / batch)
    epochs = min(max(recipe.epochs, math.ceil(_LEAST_STEPS / steps)), math.ceil(_MOST_STEPS / steps))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # batches this small gain little from more, and sums keep their order on any machine
    try:
        with Progress(console=console()) as progress, torch.random.fork_rng(devices=[]):
            task = progress.add_task("Training", total=epochs * len(recipe.weight_decays))
            fitted = []
            for decay in recipe.weight_decays:
                torch.manual_seed(seed)
                network = Network(encoded.shape[1], classes, recipe)
                step = _stepper(network, recipe, decay, epochs * steps)
                best = math.inf, network
                for _ in range(epochs):
                    network.train()
                    for indices in torch.split(torch.randperm(len(training.x)), batch):
                        part = training[indices]
                        step(part.mean_loss(loss, network.member_scores(part.x)))
                    with torch.no_grad():
                        score = validation.mean_loss(loss, network.eval()(validation.x)).item()
                    if score < best[0]:
                        best = score, copy.deepcopy(network)
                    progress.advance(task)
                fitted.append(best)
    finally:
        torch.set_num_threads(threads)
    score, network = min(fitted, key=lambda pair: pair[0])
    if not math.isfinite(score):
        raise InvalidInput("training did not converge: the loss is not a number. Look for extreme values in the table")
    return network


def _stepper(network: Network, recipe: Recipe, decay: float, steps: int) -> Callable[[Tensor], None]:
    """A function that takes one optimiser step on a loss."""
    parameters = list(network.parameters())
    optimiser: torch.optim.Optimizer
    if recipe.as_in_paper:
        optimiser = torch.optim.Adam(parameters, recipe.learning_rate, weight_decay=decay, amsgrad=True, fused=True)
        schedule = None
    else:
        optimiser = torch.optim.AdamW(parameters, recipe.learning_rate, weight_decay=decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, total_steps=steps)

    def step(loss: Tensor) -> None:
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, 5.0)  # one outlier under the exponential loss would wreck the rest
        optimiser.step()
        if schedule:
            schedule.step()

    return step
