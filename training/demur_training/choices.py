"""The values of command-line options. This module has no slow imports, so that `--help` is quick."""

from dataclasses import dataclass
from enum import StrEnum

from demur.errors import InvalidInput
from demur.rejection.links import Link

TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGE_ENCODER = "facebook/dinov2-small"

_LARGEST_BETA = 1_000_000


class Loss(StrEnum):
    CE = "ce"
    OVA_LOGISTIC = "ova-logistic"
    OVA_EXPONENTIAL = "ova-exponential"
    OVA_SQUARED = "ova-squared"
    OVA_SQUARED_HINGE = "ova-squared-hinge"
    OVA_HINGE = "ova-hinge"
    APC_LOGISTIC = "apc-logistic"
    APC_EXPONENTIAL = "apc-exponential"
    MPC_LOGISTIC = "mpc-logistic"
    MPC_EXPONENTIAL = "mpc-exponential"

    @property
    def has_rejector(self) -> bool:
        return self.startswith(("apc", "mpc"))

    @property
    def is_exponential(self) -> bool:
        return self.endswith("exponential")

    @property
    def link(self) -> Link:
        """How to interpret the scores of a network that was trained with this loss."""
        return Link.SOFTMAX if self is Loss.CE else Link.REJECTOR if self.has_rejector else Link(self.value)


@dataclass(frozen=True)
class Objective:
    """A loss, with the cost and β that it needs. Raises `InvalidInput` if they do not go together."""

    loss: Loss = Loss.CE
    cost: float | None = None
    beta: float | None = None  # None: chosen by validation

    def __post_init__(self) -> None:
        if self.loss.link.has_probabilities:
            if self.cost is not None:
                cause = (
                    f"a model trained with {self.loss} serves every cost; leave this out, and give the cost in a policy"
                )
                raise InvalidInput(cause, "--cost")
        elif self.cost is None:
            raise InvalidInput(f"{self.loss} is trained for one rejection cost; give it, as in --cost 0.2", "--cost")
        elif not 0 < self.cost < 0.5:
            raise InvalidInput(f"{self.loss} needs a cost above 0 and under 0.5, got {self.cost:g}", "--cost")
        if self.beta is not None and not self.loss.has_rejector:
            raise InvalidInput(f"only the APC and MPC losses have a β, and the loss is {self.loss}", "--beta")
        if self.beta is not None and not 0 < self.beta <= _LARGEST_BETA:
            raise InvalidInput(f"expected a number above 0 and at most {_LARGEST_BETA:,}, got {self.beta:g}", "--beta")


class RecipeName(StrEnum):
    BEST = "best"
    LIGHT = "light"
    FAST = "fast"
    PAPER = "paper"


class CalibratorName(StrEnum):
    AUTO = "auto"
    NONE = "none"
    TEMPERATURE = "temperature"
    SIGMOID = "sigmoid"
    ISOTONIC = "isotonic"
    HISTOGRAM = "histogram"
    BOOTSTRAP = "bootstrap"
