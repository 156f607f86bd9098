"""The network."""

import torch
from torch import Tensor, nn

from demur_training.networks.recipes import Recipe


class Network(nn.Module):
    """Multilayer perceptrons side by side. The output is the mean of their raw scores."""

    def __init__(self, inputs: int, classes: int, recipe: Recipe) -> None:
        super().__init__()
        self.members = nn.ModuleList(_perceptron(inputs, classes, recipe) for _ in range(recipe.members))

    def member_scores(self, x: Tensor) -> Tensor:
        return torch.stack([member(x) for member in self.members])

    def forward(self, x: Tensor) -> Tensor:
        return self.member_scores(x).mean(dim=0)


def _perceptron(inputs: int, classes: int, recipe: Recipe) -> nn.Sequential:
    layers = nn.Sequential()
    for width in recipe.hidden:
        layers.extend([nn.Linear(inputs, width), nn.ReLU() if recipe.as_in_paper else nn.GELU()])
        layers.append(nn.Dropout(recipe.dropout))
        inputs = width
    return layers.append(nn.Linear(inputs, classes))
