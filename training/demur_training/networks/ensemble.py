"""Fits a recipe's groups of networks and trees in parallel, and blends them into one network."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from rich.progress import Progress

from demur.arrays import Floats, Ints
from demur_training.choices import Objective
from demur_training.messages import console, say
from demur_training.networks.betas import candidate_betas
from demur_training.networks.embeddings import Columns, prepare
from demur_training.networks.fitting import Fitted, Rows, Task, fit
from demur_training.networks.network import Network, NetworkGroup
from demur_training.networks.noise import Noise
from demur_training.networks.recipes import NetworkConfig, Recipe
from demur_training.networks.selection import Blend, choose
from demur_training.networks.sparse import SparseRows
from demur_training.networks.tree_group import TreeGroup
from demur_training.tables.splitting import validation_folds
from demur_training.trees.fitting import TreeFit, tree_fits
from demur_training.trees.model import TreeRows

_FEWEST_TO_RESCALE = 30  # validation rows
# With trees there are twice as many groups, so each has a smaller share, and the shares are easier to overfit.
_LEAST_SHARE_WITH_TREES, _PULL_WITH_TREES = 0.1, 6.0

Job = Callable[[Callable[[float], None]], list[Fitted]]  # It takes a function to report progress to.


@dataclass(frozen=True)
class Ensemble:
    network: Network
    blend: Blend
    validating: Ints  # the indices of the rows in `blend.scores`


def fit_ensemble(
    encoded: Floats, labels: Ints, weights: Floats, classes: int, objective: Objective, recipe: Recipe, seed: int
) -> Ensemble:
    """Every weight must be positive. The same seed gives the same network, however many cores there are."""
    folds = validation_folds(labels, recipe.members, recipe.validation_share, seed)
    with single_threaded_torch():
        x = torch.tensor(encoded, dtype=torch.float32)
        first, columns = prepare(x, labels, as_is=all(config.embedding == "as is" for config in recipe.configs))
        task = task_for(first(x), columns, labels, weights, folds, classes, objective, recipe)
        jobs = [network_job(task, config, seed, index) for index, config in enumerate(recipe.configs)]
        if recipe.trees and task.rescaled:  # Trees give probabilities, and validation must set their scale.
            rows = TreeRows(x.contiguous().numpy(), labels, weights / weights.mean(), folds, recipe.members, classes)
            jobs += [partial(_fit_trees, task, name, own) for name, own in tree_fits(rows, seed).items()]
            task = replace(task, least_share=_LEAST_SHARE_WITH_TREES, pull=_PULL_WITH_TREES)
        blend = choose(task, fit_all(jobs))
    groups = [part.group for part in blend.parts]
    groups = [group.only(slice(recipe.exported)) if isinstance(group, NetworkGroup) else group for group in groups]
    return Ensemble(Network(first, groups, blend.weights), blend, np.flatnonzero(folds >= 0))


def task_for(
    x: torch.Tensor | SparseRows,
    columns: Columns,
    labels: Ints,
    weights: Floats,
    folds: Ints,
    classes: int,
    objective: Objective,
    recipe: Recipe,
) -> Task:
    loss, cost, validating = objective.loss, objective.cost or 0.0, np.flatnonzero(folds >= 0)
    betas: tuple[float, ...] = (objective.beta or 1.0,)
    if loss.has_rejector and objective.beta is None:
        betas = candidate_betas(loss, cost, classes)
    scaled = torch.tensor(weights / weights.mean(), dtype=torch.float32)
    rows = Rows(x, torch.tensor(labels), scaled, torch.tensor(folds)).to(_device())
    if len(validating):
        validation = rows[torch.tensor(validating)]
    else:  # every class has a single row
        validation = Rows(rows.x, rows.labels, rows.weights, torch.zeros_like(rows.folds))
    rescaled = recipe.rescaled and loss.link.has_probabilities and len(validating) >= _FEWEST_TO_RESCALE
    return Task(rows, validation, columns, recipe.members, loss.link.width(classes), loss, cost, betas, rescaled)


def _device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def single_threaded_torch() -> Iterator[None]:
    """One thread per operation makes sums reproducible. Fitting the groups in parallel uses the cores better anyway."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def network_job(task: Task, config: NetworkConfig, seed: int, index: int) -> Job:
    return partial(fit, task, config, Noise([seed, 2, index]))


def _fit_trees(task: Task, name: str, fit_trees: TreeFit, advance: Callable[[float], None]) -> list[Fitted]:
    model, output = fit_trees(advance)
    group, beta = TreeGroup(name, model, task.loss.link), task.betas[0]
    scores = group.scores(output)
    loss, scale = task.at_best_scale(scores, beta)
    return [Fitted(group, beta, scores, scale, loss)]


def fit_all(jobs: Sequence[Job]) -> list[list[Fitted]]:
    if torch.cuda.is_available():
        say(f"Training on {torch.cuda.get_device_name()}.")
    stopping = threading.Event()
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports much of torch, which threads must not do at once

    def advance(share: float) -> None:
        if stopping.is_set():
            raise CancelledError
        progress.advance(bar, share)

    def run(index: int) -> list[Fitted]:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # for this thread; a confident network's tiny gradients would be slow
        return jobs[index](advance)

    with Progress(console=console()) as progress, ThreadPoolExecutor(len(jobs)) as threads:
        bar = progress.add_task("Training", total=len(jobs))
        futures = [threads.submit(run, index) for index in range(len(jobs))]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            stopping.set()  # after Ctrl-C or a failure, the others need not finish
        progress.update(bar, completed=len(jobs))
    return [future.result() for future in futures]
