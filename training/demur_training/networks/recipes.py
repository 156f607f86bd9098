"""How large a network is and how it is trained."""

from dataclasses import dataclass

from demur_training.choices import RecipeName


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    members: int  # networks that are trained apart, and whose scores are averaged
    dropout: float
    epochs: int
    learning_rate: float
    weight_decays: tuple[float, ...]  # one is chosen by validation
    as_in_paper: bool = False  # ReLU and AMSGrad at a constant rate; otherwise GELU and AdamW on one cycle


RECIPES = {
    RecipeName.BEST: Recipe((256, 256), members=3, dropout=0.1, epochs=60, learning_rate=5e-3, weight_decays=(0.05,)),
    RecipeName.FAST: Recipe((128, 128), members=1, dropout=0.1, epochs=40, learning_rate=1e-2, weight_decays=(0.05,)),
    RecipeName.PAPER: Recipe(
        (50,), members=1, dropout=0, epochs=100, learning_rate=3e-3, weight_decays=(1e-7, 1e-4, 1e-1), as_in_paper=True
    ),
}
