"""The values that options take. Free of heavy imports, so that `--help` is quick."""

from enum import StrEnum

from demur.rejection.links import Link


class Loss(StrEnum):
    CE = "ce"
    OVA_LOGISTIC = "ova-logistic"
    OVA_EXPONENTIAL = "ova-exponential"
    OVA_SQUARED = "ova-squared"
    OVA_SQUARED_HINGE = "ova-squared-hinge"

    @property
    def link(self) -> Link:
        """What the scores of a network trained with this loss are."""
        return Link.SOFTMAX if self is Loss.CE else Link(self.value)


class RecipeName(StrEnum):
    BEST = "best"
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
