"""What each recipe trains, for a given number of rows."""

from dataclasses import dataclass, replace
from typing import Literal

from demur_training.choices import RecipeName

_SMALL = 2_500  # rows; below this a network overfits within a few epochs
_LARGE = 100_000  # from here on capacity matters more than averaging


@dataclass(frozen=True)
class NetworkConfig:
    """One kind of network, and how it is fitted."""

    embedding: Literal["as is", "plain", "whitened", "periodic", "binned", "encoder", "n-grams"]  # see `embeddings`
    width: int
    depth: int
    epochs: int
    batch: int
    optimiser: Literal["muon", "adamw", "amsgrad"]
    learning_rate: float
    weight_decays: tuple[float, ...]  # one is chosen by validation
    activation: Literal["gelu", "relu"] = "gelu"
    residual: bool = False
    dropout: float = 0.0
    input_dropout: float = 0.0
    jitter: float = 0.0  # the deviation of noise on the standardised numbers
    sparsity: float = 0.0  # an L1 penalty on the first layer, which turns off bins that do not help
    ngram_dropout: float = 0.0


@dataclass(frozen=True)
class Recipe:
    configs: tuple[NetworkConfig, ...]
    members: int  # networks in each group; each holds out its own validation fold
    validation_share: float  # the share of rows in one fold
    rescaled: bool = True  # whether validation also sets the scale of the scores
    exported: int | None = None  # how many members are exported (None: all); the rest serve only for validation
    trees: bool = False  # whether trees are blended in; `trees.configs` says which


def recipe_for(name: RecipeName, rows: int) -> Recipe:
    if name is RecipeName.PAPER:
        batch = min(max(rows // 64, 32), 512)
        paper = NetworkConfig("as is", 50, 1, 100, batch, "amsgrad", 3e-3, (1e-7, 1e-4, 1e-1), activation="relu")
        return Recipe((_sized(paper, rows, 15_000_000),), members=1, validation_share=0.1, rescaled=False)
    if name is RecipeName.LIGHT:
        return _light(rows)
    best = _small(rows) if rows < _SMALL else _medium(rows) if rows < _LARGE else _large(rows)
    if name is RecipeName.BEST:
        return replace(best, trees=True)
    fast = NetworkConfig("plain", 96, 3, 40, best.configs[0].batch, "muon", 0.025, (0.1,), dropout=0.1, jitter=0.03)
    members = 4 if rows < _SMALL else 1  # a few dozen validation rows would stop one network at random
    return Recipe((_sized(fast, rows, 2_000_000),), members, min(0.1, 10_000 / rows), exported=1)


def head_recipe_for(name: RecipeName, rows: int, embeddings: bool, ngrams: bool, columns: bool) -> Recipe:
    """For a model with texts or pictures, by which kinds of input it has. See `heads`."""
    batch = min(max(rows // 8, 8), 256)
    encoder = NetworkConfig("encoder", 384, 1, 16, batch, "adamw", 4e-3, (0.05,), dropout=0.3, input_dropout=0.2)
    sparse = NetworkConfig("n-grams", 64, 0, 10, batch, "adamw", 0.02, (0.05,), input_dropout=0.2, ngram_dropout=0.4)
    configs = [_sized(c, rows, 1_000_000, least_steps=150) for c in [encoder] * embeddings + [sparse] * ngrams]
    if columns:
        configs += recipe_for(name, rows).configs
    share = min(0.1, 2_000 / rows)
    if name is RecipeName.LIGHT:
        return Recipe(tuple(configs), 3, share)
    if name is RecipeName.BEST:
        return Recipe(tuple(configs), 5 if rows < _SMALL else 3, share)
    return Recipe(tuple(configs), 4 if rows < _SMALL else 1, share, exported=1)


def _light(rows: int) -> Recipe:
    config = NetworkConfig("plain", 96, 3, 50, min(192, rows), "muon", 0.025, (0.1,), dropout=0.1, jitter=0.07)
    return Recipe((_sized(config, rows, max(150_000, 8 * min(rows, 250_000))),), 4, min(0.1, 2_000 / rows))


def _small(rows: int) -> Recipe:
    first = NetworkConfig("whitened", 64, 2, 80, min(128, rows), "muon", 0.025, (0.1,), dropout=0.3, jitter=0.1)
    periodic = replace(first, embedding="periodic", epochs=60, dropout=0.15, jitter=0.05)
    binned = replace(first, embedding="binned", epochs=50, weight_decays=(0.3,), input_dropout=0.3, jitter=0.3)
    configs = tuple(_sized(config, rows, 1_000_000) for config in (first, periodic, binned))
    return Recipe(configs, members=10, validation_share=0.1)


def _medium(rows: int) -> Recipe:
    batch = 256 if rows < 8_000 else 512
    first = NetworkConfig("plain", 128, 3, 70, batch, "muon", 0.025, (0.1,), dropout=0.07, jitter=0.07)
    periodic = replace(first, embedding="periodic", depth=4, epochs=50, residual=True, dropout=0.15, jitter=0.0)
    if rows < 8_000:
        binned = replace(first, embedding="binned", epochs=40, weight_decays=(0.2,), input_dropout=0.3, jitter=0.2)
    else:
        binned = NetworkConfig(
            "binned", 96, 2, 20, 256, "adamw", 5e-3, (0.05,), dropout=0.1, input_dropout=0.1, sparsity=0.03
        )
    configs = tuple(_sized(config, rows, 1_200_000) for config in (first, periodic, binned))
    return Recipe(configs, members=5, validation_share=min(0.15, 1_200 / rows))


def _large(rows: int) -> Recipe:
    first = NetworkConfig("plain", 192, 4, 30, 1024, "muon", 0.012, (0.03,), residual=True)
    periodic = replace(first, embedding="periodic")
    binned = NetworkConfig("binned", 128, 2, 8, 512, "adamw", 5e-3, (0.05,), input_dropout=0.05, sparsity=0.02)
    configs = tuple(_sized(config, rows, 5_000_000) for config in (first, periodic, binned))
    return Recipe(configs, members=2, validation_share=min(0.04, 10_000 / rows))


def _sized(config: NetworkConfig, rows: int, most_rows_seen: int, least_steps: int | None = None) -> NetworkConfig:
    """Adjusts the epochs: fewer for a large table, and enough steps for a very small one."""
    least_steps = least_steps or (250 if config.optimiser == "muon" else 600)
    least = -(-least_steps // max(rows // config.batch, 1))
    return replace(config, epochs=max(min(config.epochs, most_rows_seen // rows), least))
