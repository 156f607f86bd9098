"""The probabilities that transformers itself gives, to check an imported classifier against."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer

from demur.arrays import Floats
from demur_training.encoders.hub import Pretrained
from demur_training.networks.pretrained import quietly


@torch.no_grad()
def own_probabilities(pretrained: Pretrained, module: Any, cases: Sequence[Any]) -> Floats:
    """`cases` are texts or Pillow images. The model's own tokenizer or image processor prepares them."""
    with quietly(pretrained, "run by transformers"):
        prepare = getattr(module, "processor", None) or AutoTokenizer.from_pretrained(
            pretrained.folder, trust_remote_code=False
        )
        logits = [module.model(**prepare(case, return_tensors="pt")).logits for case in cases]
    return np.asarray(torch.cat(logits).softmax(dim=1), np.float64)
