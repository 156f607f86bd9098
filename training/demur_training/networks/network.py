"""The networks. Every parameter's first dimension is the member, so that one matrix product serves them all."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from demur_training.networks.noise import Noise
from demur_training.networks.recipes import Design
from demur_training.networks.views import Columns, view_for


class Pack(nn.Module):
    """Perceptrons of one design, side by side. They share no parameter."""

    def __init__(self, columns: Columns, design: Design, members: int, outputs: int, noise: Noise) -> None:
        super().__init__()
        self.design = design
        self.view = view_for(columns, design, members, noise)
        shapes = list(pairwise([self.view.width, *[design.width] * design.depth, outputs]))
        self.weights = nn.ParameterList(noise.uniform(members, a, b, bound=a**-0.5) for a, b in shapes)
        self.biases = nn.ParameterList(noise.uniform(members, 1, b, bound=a**-0.5) for a, b in shapes)

    def forward(self, x: Tensor, noise: Noise | None = None) -> Tensor:
        """[members, rows, scores]. With noise, as in training."""
        design = self.design
        activation = functional.gelu if design.activation == "gelu" else functional.relu
        x = self.view(x, noise).expand(self.members, -1, -1)
        if noise:
            x = noise.dropped(x, design.input_dropout)
        for layer in range(design.depth):
            output = activation(torch.baddbmm(self.biases[layer], x, self.weights[layer]))
            if noise:
                output = noise.dropped(output, design.dropout)
            x = x + output if design.residual and layer else output
        return torch.baddbmm(self.biases[-1], x, self.weights[-1])

    @property
    def members(self) -> int:
        return len(self.weights[0])

    def only(self, members: slice) -> "Pack":
        """A copy with these members, on the CPU."""
        kept = copy.deepcopy(self).cpu()
        for parameter in kept.parameters():
            parameter.data = parameter.data[members].clone()
        return kept.eval()


@dataclass(frozen=True)
class Network:
    """What is exported: the weighted sum of each pack's mean scores."""

    first: nn.Module
    packs: Sequence[Pack]
    weights: Sequence[float]

    @torch.no_grad()
    def __call__(self, x: Tensor) -> Tensor:
        x = self.first(x)
        parts: list[Tensor] = [
            pack(x).mean(dim=0) * weight for pack, weight in zip(self.packs, self.weights, strict=True)
        ]
        return sum(parts[1:], parts[0])
