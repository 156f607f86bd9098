"""Embeddings of the numeric columns. No single one suits every table, so the recipe `best` blends three.

The periodic and binned embeddings are from Gorishniy et al. 2022, "On Embeddings for Numerical Features in
Tabular Deep Learning".
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from demur.arrays import Floats, Ints
from demur_training.networks.noise import Noise
from demur_training.networks.recipes import NetworkConfig
from demur_training.networks.sparse import SparseRows

_MOST_ROWS = 50_000  # the size of the sample for the statistics
_MOST_EMBEDDED = 48  # numeric columns; any others are passed on unchanged
_MOST_WHITENED = 1024
_MOST_BINS = 640  # over all numbers
_ROWS_A_BIN = 250
_WAVES, _WAVE_OUTPUTS, _FIRST_FREQUENCY = 12, 4, 0.15
_TINY = 1e-12

# Far from the training rows, an input stops growing.
FINITE, NUMBER_LIMITS, FLAG_LIMITS = (-1e12, 1e12), (-8.0, 8.0), (-2.0, 3.0)


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


class Normaliser(nn.Module):
    """Splits the columns into numbers and flags (columns with two values), and scales them.

    A number's tails are compressed by asinh, so that outliers do not dominate. A flag becomes 0 and 1, since
    standardising would magnify a rare one.
    """

    numbers: Tensor
    flags: Tensor
    middle: Tensor
    spread: Tensor
    mean: Tensor
    deviation: Tensor
    low: Tensor
    step: Tensor

    def __init__(self, x: Floats) -> None:
        super().__init__()
        low, high = x.min(axis=0), x.max(axis=0)
        is_number = ((x > low) & (x < high)).any(axis=0)
        numbers = x[:, is_number]
        q = np.quantile(numbers, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
        spreads = [2 * (q[3] - q[1]), q[4] - q[0], 2 * numbers.std(axis=0)]  # the first that is not 0 is used
        spread = np.select([spread > _TINY for spread in spreads], spreads, 1.0)
        compressed = np.arcsinh((numbers - q[2]) / spread)
        self.register_buffer("numbers", torch.tensor(np.flatnonzero(is_number)))
        self.register_buffer("flags", torch.tensor(np.flatnonzero(~is_number)))
        self.register_buffer("middle", _tensor(q[2]))
        self.register_buffer("spread", _tensor(spread))
        self.register_buffer("mean", _tensor(compressed.mean(axis=0)))
        self.register_buffer("deviation", _tensor(compressed.std(axis=0).clip(_TINY, None)))
        self.register_buffer("low", _tensor(low[~is_number]))
        self.register_buffer("step", _tensor(np.where(high > low, high - low, np.inf)[~is_number]))

    def forward(self, x: Tensor) -> Tensor:
        """The numbers, then the flags."""
        parts = []
        if len(self.numbers):
            numbers = ((x[:, self.numbers] - self.middle) / self.spread).clamp(*FINITE)
            parts.append(((numbers.asinh() - self.mean) / self.deviation).clamp(*NUMBER_LIMITS))
        if len(self.flags):
            parts.append(((x[:, self.flags] - self.low) / self.step).clamp(*FLAG_LIMITS))
        return torch.cat(parts, dim=1)


@dataclass(frozen=True)
class Columns:
    """A sample of the normalised training rows, to build embeddings from. The numeric columns come first."""

    sample: Floats
    numbers: int
    embedded: Ints
    rows: int
    ngrams: int = 0  # how many sparse columns there are besides


def prepare(x: Tensor, labels: Ints, as_is: bool) -> tuple[nn.Module, Columns]:
    """Returns the first layer, which all groups of a recipe share, and a sample of its output."""
    rows = np.random.default_rng(0).permutation(len(x))[:_MOST_ROWS]
    if as_is:
        return nn.Identity(), Columns(x[rows].double().numpy(), 0, np.arange(0), len(x))
    # A flag that is set in no sampled row would be taken for a constant.
    extremes = torch.cat([x.argmin(dim=0), x.argmax(dim=0)]).numpy()
    normaliser = Normaliser(x[np.union1d(rows, extremes)].double().numpy())
    sample, numbers = normaliser(x[rows]).double().numpy(), len(normaliser.numbers)
    return normaliser, Columns(sample, numbers, _most_informative(sample[:, :numbers], labels[rows]), len(x))


def _most_informative(numbers: Floats, labels: Ints) -> Ints:
    """The columns whose mean or mean size differs most between classes."""
    between = np.zeros(numbers.shape[1])
    for part in (numbers, np.abs(numbers) - np.abs(numbers).mean(axis=0)):
        between += sum(part[labels == k].sum(axis=0) ** 2 / (labels == k).sum() for k in np.unique(labels))
    return np.sort(np.argsort(-between, kind="stable")[:_MOST_EMBEDDED])


class Embedding(nn.Module):
    """Leaves the columns unchanged. Returns [rows, width], or [members, rows, width] if each member has its own."""

    def __init__(self, columns: Columns, config: NetworkConfig) -> None:
        super().__init__()
        self.width: int = columns.sample.shape[1]
        self.numbers, self._jitter = columns.numbers, config.jitter

    def forward(self, x: Tensor, noise: Noise | None) -> Tensor:
        if noise is None or not self._jitter or not self.numbers:
            return x
        return torch.cat([noise.jittered(x[:, : self.numbers], self._jitter), x[:, self.numbers :]], dim=1)


class Whitened(Embedding):
    """Partly decorrelates the numbers, so that a small difference between two similar columns is easier to learn."""

    whitening: Tensor

    def __init__(self, columns: Columns, config: NetworkConfig) -> None:
        super().__init__(columns, config)
        numbers = columns.sample[:, : columns.numbers]
        variances, axes = np.linalg.eigh(numbers.T @ numbers / len(numbers))
        whitening = (axes * (variances.clip(0, None) + 0.01) ** -0.25) @ axes.T
        self.register_buffer("whitening", _tensor(whitening / (numbers @ whitening).std()))

    def forward(self, x: Tensor, noise: Noise | None) -> Tensor:
        numbers = x[:, : self.numbers] @ self.whitening
        return super().forward(torch.cat([numbers, x[:, self.numbers :]], dim=1), noise)


class Periodic(Embedding):
    """Adds mixtures of cosines of each number, with learnt frequencies, to capture fine detail in one column."""

    embedded: Tensor

    def __init__(self, columns: Columns, config: NetworkConfig, members: int, noise: Noise) -> None:
        super().__init__(columns, config)
        count = len(columns.embedded)
        self.register_buffer("embedded", torch.tensor(columns.embedded))
        self.frequencies = nn.Parameter(_FIRST_FREQUENCY * noise.normal(members, count, _WAVES, 1))
        self.phases = nn.Parameter(noise.uniform(members, count, _WAVES, 1, bound=math.pi))
        self.mixtures = nn.Parameter(noise.uniform(members, count, _WAVE_OUTPUTS, _WAVES, bound=_WAVES**-0.5))
        self.width += count * _WAVE_OUTPUTS

    def forward(self, x: Tensor, noise: Noise | None) -> Tensor:
        x = super().forward(x, noise)
        angles = (2 * math.pi * self.frequencies) * x.T[self.embedded].unsqueeze(1) + self.phases
        waves = (self.mixtures @ angles.cos()).flatten(1, 2).mT
        return torch.cat([x.expand(waves.shape[0], -1, -1), waves], dim=2)


class Binned(Embedding):
    """Adds a piecewise-linear encoding of each number, to capture thresholds as trees do."""

    sources: Tensor
    starts: Tensor
    slopes: Tensor
    means: Tensor

    def __init__(self, columns: Columns, config: NetworkConfig) -> None:
        super().__init__(columns, config)
        bins = min(max(columns.rows // _ROWS_A_BIN, 12), 128, _MOST_BINS // len(columns.embedded))
        edges = [_edges(columns.sample[:, column], bins) for column in columns.embedded]
        sources = np.repeat(columns.embedded, [len(each) - 1 for each in edges])
        starts = np.concatenate([each[:-1] for each in edges])
        slopes = 1 / np.concatenate([np.diff(each) for each in edges]).clip(1e-3, None)  # steeper would magnify noise
        some = columns.sample[:5_000, sources]
        self.register_buffer("sources", torch.tensor(sources))
        self.register_buffer("starts", _tensor(starts))
        self.register_buffer("slopes", _tensor(slopes))
        self.register_buffer("means", _tensor(((some - starts) * slopes).clip(0, 1).mean(axis=0)))
        self.width += len(sources)

    def forward(self, x: Tensor, noise: Noise | None) -> Tensor:
        progress = ((x[:, self.sources] - self.starts) * self.slopes).clamp(0, 1) - self.means
        return torch.cat([super().forward(x, noise), progress], dim=1)


def _edges(values: Floats, bins: int) -> Floats:
    """Quantile edges. One value fills at most one bin, so a column of mostly zeros still gets other edges."""
    distinct, counts = np.unique(values, return_counts=True)
    passed = np.minimum(counts, len(values) / bins).cumsum()
    return np.unique(distinct[[0, *passed.searchsorted(np.linspace(0, passed[-1], bins + 1)[1:-1]), -1]])


class Ngrams(nn.Module):
    """A hidden layer over a text's n-grams and the table's columns. It reads only the n-grams that a text has."""

    def __init__(self, columns: Columns, config: NetworkConfig, members: int, noise: Noise) -> None:
        super().__init__()
        self.width, self._dropout = config.width, config.ngram_dropout
        self.table = nn.Parameter(noise.uniform(members, columns.ngrams, config.width, bound=0.15))
        self.dense = nn.Parameter(noise.uniform(members, columns.sample.shape[1], config.width, bound=0.05))
        self.bias = nn.Parameter(torch.zeros(members, 1, config.width))

    def forward(self, x: SparseRows, noise: Noise | None) -> Tensor:
        (members, size, _), (indices, weights, starts) = self.table.shape, x.parts()
        # The members' tables lie one after another, and each gets its own copy of the rows.
        steps, weights = torch.arange(members, device=x.device)[:, None], weights.repeat(members)
        sums = functional.embedding_bag(
            (indices + size * steps).flatten(),
            self.table.flatten(0, 1),
            (starts + len(indices) * steps).flatten(),
            mode="sum",
            per_sample_weights=noise.dropped(weights, self._dropout) if noise else weights,
        )
        return functional.gelu(sums.view(members, -1, self.width) + x.columns @ self.dense + self.bias)


def embedding_for(columns: Columns, config: NetworkConfig, members: int, noise: Noise) -> Embedding | Ngrams:
    if config.embedding == "n-grams":
        return Ngrams(columns, config, members, noise)
    match config.embedding if columns.numbers else "as is":
        case "whitened" if columns.numbers <= _MOST_WHITENED:
            return Whitened(columns, config)
        case "periodic":
            return Periodic(columns, config, members, noise)
        case "binned":
            return Binned(columns, config)
        case _:
            return Embedding(columns, config)
