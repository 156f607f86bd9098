"""Trees as a part of the blend: their probabilities become the scores that a network would give under the same loss."""

from dataclasses import dataclass

import torch
from torch import Tensor

from demur.arrays import Floats
from demur.rejection.links import Link
from demur_training.trees.model import TreeModel

PROBABILITY_LIMITS = (1e-4, 1 - 1e-4)  # Nearer to 1, float32 has too few digits for the odds.


@dataclass(frozen=True)
class TreeGroup:
    name: str
    model: TreeModel
    link: Link  # one with probabilities

    def __call__(self, x: Tensor) -> Tensor:
        return self.scores(self.model.output(x.contiguous().numpy()))

    def scores(self, output: Floats) -> Tensor:
        """For a one-vs-all loss, this inverts `ova_inverse_link`."""
        logits = torch.tensor(self.model.logits(output))
        if self.link is Link.SOFTMAX:
            return logits.float()
        p = logits.softmax(dim=1).clamp(*PROBABILITY_LIMITS)
        if self.link in (Link.OVA_SQUARED, Link.OVA_SQUARED_HINGE):
            return (2 * p - 1).float()
        return (p.logit() / (2 if self.link is Link.OVA_EXPONENTIAL else 1)).float()
