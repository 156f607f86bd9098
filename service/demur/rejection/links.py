"""The kinds of scores that a model can give. Free of numpy, so that the command line can list them at once."""

from enum import StrEnum


class Link(StrEnum):
    """What a model's scores are."""

    PROBABILITIES = "probabilities"
    SOFTMAX = "softmax"
    OVA_LOGISTIC = "ova-logistic"
    OVA_EXPONENTIAL = "ova-exponential"
    OVA_SQUARED = "ova-squared"
    OVA_SQUARED_HINGE = "ova-squared-hinge"
    # Models trained for one cost give no probabilities: they reject on their top score, or on an extra last column.
    OVA_HINGE = "ova-hinge"
    REJECTOR = "rejector"

    @property
    def has_probabilities(self) -> bool:
        return self not in (Link.OVA_HINGE, Link.REJECTOR)

    def width(self, classes: int) -> int:
        """How many scores a row has."""
        return classes + (self is Link.REJECTOR)
