"""The networks. Every parameter's first dimension is the member, so that one matrix product serves them all."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from demur_training.networks.embeddings import Columns, embedding_for
from demur_training.networks.noise import Noise
from demur_training.networks.recipes import NetworkConfig
from demur_training.networks.sparse import SparseRows
from demur_training.networks.tree_group import TreeGroup


class NetworkGroup(nn.Module):
    """Independent multilayer perceptrons with one configuration, computed as one batch."""

    def __init__(self, columns: Columns, config: NetworkConfig, members: int, outputs: int, noise: Noise) -> None:
        super().__init__()
        self.config = config
        self.embedding = embedding_for(columns, config, members, noise)
        shapes = list(pairwise([self.embedding.width, *[config.width] * config.depth, outputs]))
        self.weights = nn.ParameterList(noise.uniform(members, a, b, bound=a**-0.5) for a, b in shapes)
        self.biases = nn.ParameterList(noise.uniform(members, 1, b, bound=a**-0.5) for a, b in shapes)

    def forward(self, inputs: Tensor | SparseRows, noise: Noise | None = None) -> Tensor:
        """Returns [members, rows, scores]. `noise` turns on dropout and jitter, for training."""
        config = self.config
        activation = functional.gelu if config.activation == "gelu" else functional.relu
        x = self.embedding(inputs, noise).expand(self.members, -1, -1)
        if noise:
            x = noise.dropped(x, config.input_dropout)
        for layer in range(config.depth):
            output = activation(torch.baddbmm(self.biases[layer], x, self.weights[layer]))
            if noise:
                output = noise.dropped(output, config.dropout)
            x = x + output if config.residual and layer else output
        return torch.baddbmm(self.biases[-1], x, self.weights[-1])

    @property
    def name(self) -> str:
        return self.config.embedding

    @property
    def members(self) -> int:
        return len(self.weights[0])

    def only(self, members: slice) -> "NetworkGroup":
        """A copy with these members, on the CPU."""
        kept = copy.deepcopy(self).cpu()
        for parameter in kept.parameters():
            parameter.data = parameter.data[members].clone()
        return kept.eval()


@dataclass(frozen=True)
class Network:
    """What is exported: the weighted sum of each group's mean scores."""

    first: nn.Module  # Trees skip it: a difference in its rounding could move a row across a threshold.
    groups: Sequence[NetworkGroup | TreeGroup]
    weights: Sequence[float]

    @torch.no_grad()
    def __call__(self, x: Tensor) -> Tensor:
        seen = self.first(x)
        parts: list[Tensor] = [
            (group(x) if isinstance(group, TreeGroup) else group(seen).mean(dim=0)) * weight
            for group, weight in zip(self.groups, self.weights, strict=True)
        ]
        return sum(parts[1:], parts[0])
