"""The surrogate losses of Ni et al. 2019 (section 4)."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from demur_training.choices import Loss

_EXP_LIMIT = 30.0


def _exponential(z: Tensor) -> Tensor:
    """exp(−z), continued along its tangent far out, where one outlier would overflow float32."""
    inside = z.clamp(min=-_EXP_LIMIT)
    return torch.exp(-inside) * (1 + (inside - z))


# φ of Table 1.
MARGIN_LOSSES: dict[Loss, Callable[[Tensor], Tensor]] = {
    Loss.OVA_LOGISTIC: lambda z: functional.softplus(-z),
    Loss.OVA_EXPONENTIAL: _exponential,
    Loss.OVA_SQUARED: lambda z: (1 - z).square(),
    Loss.OVA_SQUARED_HINGE: lambda z: (1 - z).clamp(min=0).square(),
}


def row_losses(loss: Loss, scores: Tensor, labels: Tensor) -> Tensor:
    """CE: −g_y + log Σ exp(g). OVA: φ(g_y) + Σ_{k≠y} φ(−g_k). Scores are [..., rows, classes]."""
    is_label = functional.one_hot(labels, scores.shape[-1]).to(scores.dtype)
    if loss is Loss.CE:
        return scores.logsumexp(dim=-1) - (scores * is_label).sum(dim=-1)
    return MARGIN_LOSSES[loss](scores * (2 * is_label - 1)).sum(dim=-1)
