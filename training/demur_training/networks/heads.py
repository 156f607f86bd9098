"""Fits the head of a model with texts or pictures: the networks that go from embeddings and n-grams to scores.

One group of networks reads the embeddings, and one the n-grams. Both also see the table's columns, so they can learn
that a text means something else for some rows. The table's own recipe reads the columns alone, since a few columns get
lost among hundreds of other inputs. Validation blends the groups, and drops those that add little.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from scipy.sparse import hstack
from torch import Tensor, nn

from demur.arrays import Floats, Ints, Vectors
from demur.bundle.content.familiarity import unit
from demur_training.choices import Loss, Objective, RecipeName
from demur_training.networks.embeddings import Columns, Ngrams, prepare
from demur_training.networks.ensemble import Job, fit_all, network_job, single_threaded_torch, task_for
from demur_training.networks.floor import choose_floor, floored
from demur_training.networks.network import NetworkGroup
from demur_training.networks.recipes import head_recipe_for
from demur_training.networks.selection import Blend, choose
from demur_training.networks.sparse import SparseRows
from demur_training.tables.splitting import validation_folds

_LEAST_SHARE = 0.1  # The groups read different things, so a small share still adds something.


@dataclass(frozen=True)
class HeadInputs:
    columns: Floats  # as `Encoder` gives them; there may be none
    embeddings: Mapping[str, Vectors]  # by feature
    ngrams: Mapping[str, Any]  # by feature: a scipy CSR array


@dataclass(frozen=True)
class Scaling:
    """An embedding is scaled to length 1, centred, and scaled as a whole, which keeps its geometry."""

    mean: Tensor
    deviation: float

    @classmethod
    def of(cls, vectors: Vectors) -> "Scaling":
        units = torch.from_numpy(unit(vectors))
        mean = units.mean(dim=0)
        return cls(mean, max(float(units.sub_(mean).square_().mean().sqrt()), 1e-3))

    def __call__(self, vectors: Vectors) -> Tensor:
        return torch.from_numpy(unit(vectors)).sub_(self.mean).div_(self.deviation)


@dataclass(frozen=True)
class Front:
    """Turns a head's inputs into what each kind of group takes."""

    normaliser: nn.Module  # of the columns
    scalings: Mapping[str, Scaling]  # of the embeddings

    def __call__(self, inputs: HeadInputs, embedding: str) -> Tensor | SparseRows:
        columns: Tensor = self.normaliser(torch.tensor(inputs.columns, dtype=torch.float32))
        if embedding == "encoder":
            return torch.cat([*(scale(inputs.embeddings[name]) for name, scale in self.scalings.items()), columns], 1)
        if embedding == "n-grams":
            return SparseRows(hstack(list(inputs.ngrams.values()), format="csr"), columns)
        return columns


@dataclass(frozen=True)
class Head:
    front: Front
    groups: list[NetworkGroup]  # one for each part of the blend
    blend: Blend
    validating: Ints  # the indices of the rows in `blend.scores`
    floor: float | None

    @torch.no_grad()
    def __call__(self, inputs: HeadInputs) -> Floats:
        scores = [group(self.front(inputs, group.config.embedding)).mean(dim=0).numpy() for group in self.groups]
        return floored(np.stack(scores, axis=-1) @ np.array(self.blend.weights), self.floor)


def fit_head(
    inputs: HeadInputs, labels: Ints, weights: Floats, classes: int, objective: Objective, name: RecipeName, seed: int
) -> Head:
    """Every weight must be positive. The same seed gives the same head, however many cores there are."""
    has_columns = inputs.columns.shape[1] > 0
    recipe = head_recipe_for(name, len(labels), bool(inputs.embeddings), bool(inputs.ngrams), has_columns)
    folds = validation_folds(labels, recipe.members, recipe.validation_share, seed)
    with single_threaded_torch():
        normaliser, columns = prepare(torch.tensor(inputs.columns, dtype=torch.float32), labels, as_is=not has_columns)
        front = Front(normaliser, {name: Scaling.of(vectors) for name, vectors in inputs.embeddings.items()})
        jobs: list[Job] = []
        for config in recipe.configs:
            x = front(inputs, config.embedding)
            seen = _described(x, columns) if config.embedding in ("encoder", "n-grams") else columns
            task = task_for(x, seen, labels, weights, folds, classes, objective, recipe)
            jobs.append(network_job(task, config, seed, len(jobs)))
        blend = choose(replace(task, least_share=_LEAST_SHARE), fit_all(jobs))
    groups = [part.group.only(slice(recipe.exported)) for part in blend.parts if isinstance(part.group, NetworkGroup)]
    for group in groups:
        if isinstance(group.embedding, Ngrams):  # It is stored as float16, at half the size.
            group.embedding.table.data = group.embedding.table.data.half().float()
    validating = np.flatnonzero(folds >= 0)
    floor = choose_floor(blend.scores, labels[validating], weights[validating]) if objective.loss is Loss.CE else None
    return Head(front, groups, replace(blend, scores=floored(blend.scores, floor)), validating, floor)


def _described(x: Tensor | SparseRows, columns: Columns) -> Columns:
    """These groups need only the width of their input."""
    dense, ngrams = (x.columns, x.ngrams.shape[1]) if isinstance(x, SparseRows) else (x, 0)
    return Columns(np.zeros((0, dense.shape[1])), 0, np.arange(0), columns.rows, ngrams)
