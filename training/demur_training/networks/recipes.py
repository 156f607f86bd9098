"""What each recipe trains, for a table of a given length."""

from dataclasses import dataclass, replace
from typing import Literal

from demur_training.choices import RecipeName

_SMALL = 2_500  # rows; below this a table is learnt by heart in a few passes
_LARGE = 100_000  # from here on capacity matters more than averaging


@dataclass(frozen=True)
class Design:
    """One kind of network, and how it is fitted."""

    view: Literal["as is", "plain", "whitened", "periodic", "binned"]  # of the numbers; see `views`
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
    sparsity: float = 0.0  # an L1 penalty on the first layer, so that a bin matters only if the data insist


@dataclass(frozen=True)
class Recipe:
    designs: tuple[Design, ...]
    members: int  # networks of each design; each is validated on rows that it alone does not train on
    validation_share: float  # of one member
    rescaled: bool = True  # whether validation also sets the scale of the scores
    exported: int | None = None  # of the members; the others only lend their validation rows. None: all


def recipe_for(name: RecipeName, rows: int) -> Recipe:
    if name is RecipeName.PAPER:
        batch = min(max(rows // 64, 32), 512)
        paper = Design("as is", 50, 1, 100, batch, "amsgrad", 3e-3, (1e-7, 1e-4, 1e-1), activation="relu")
        return Recipe((_sized(paper, rows, 15_000_000),), members=1, validation_share=0.1, rescaled=False)
    best = _small(rows) if rows < _SMALL else _medium(rows) if rows < _LARGE else _large(rows)
    if name is RecipeName.BEST:
        return best
    fast = Design("plain", 96, 3, 40, best.designs[0].batch, "muon", 0.025, (0.1,), dropout=0.1, jitter=0.03)
    members = 4 if rows < _SMALL else 1  # a few dozen validation rows would stop one network at random
    return Recipe((_sized(fast, rows, 2_000_000),), members, min(0.1, 10_000 / rows), exported=1)


def _small(rows: int) -> Recipe:
    first = Design("whitened", 64, 2, 80, min(128, rows), "muon", 0.025, (0.1,), dropout=0.3, jitter=0.1)
    periodic = replace(first, view="periodic", epochs=60, dropout=0.15, jitter=0.05)
    binned = replace(first, view="binned", epochs=50, weight_decays=(0.3,), input_dropout=0.3, jitter=0.3)
    designs = tuple(_sized(design, rows, 1_000_000) for design in (first, periodic, binned))
    return Recipe(designs, members=10, validation_share=0.1)


def _medium(rows: int) -> Recipe:
    batch = 256 if rows < 8_000 else 512
    first = Design("plain", 128, 3, 70, batch, "muon", 0.025, (0.1,), dropout=0.07, jitter=0.07)
    periodic = replace(first, view="periodic", depth=4, epochs=50, residual=True, dropout=0.15, jitter=0.0)
    if rows < 8_000:
        binned = replace(first, view="binned", epochs=40, weight_decays=(0.2,), input_dropout=0.3, jitter=0.2)
    else:
        binned = Design("binned", 96, 2, 20, 256, "adamw", 5e-3, (0.05,), dropout=0.1, input_dropout=0.1, sparsity=0.03)
    designs = tuple(_sized(design, rows, 1_200_000) for design in (first, periodic, binned))
    return Recipe(designs, members=5, validation_share=min(0.15, 1_200 / rows))


def _large(rows: int) -> Recipe:
    first = Design("plain", 192, 4, 30, 1024, "muon", 0.012, (0.03,), residual=True)
    periodic = replace(first, view="periodic")
    binned = Design("binned", 128, 2, 8, 512, "adamw", 5e-3, (0.05,), input_dropout=0.05, sparsity=0.02)
    designs = tuple(_sized(design, rows, 5_000_000) for design in (first, periodic, binned))
    return Recipe(designs, members=2, validation_share=min(0.04, 10_000 / rows))


def _sized(design: Design, rows: int, most_rows_seen: int) -> Design:
    """With fewer passes over a long table, and enough steps on a very short one."""
    least_steps = 250 if design.optimiser == "muon" else 600
    least = -(-least_steps // max(rows // design.batch, 1))
    return replace(design, epochs=max(min(design.epochs, most_rows_seen // rows), least))
