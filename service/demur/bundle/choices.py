"""What `demur create` and training both let a person choose. It has no slow imports, so that `--help` is quick."""

from typing import Literal

FeatureType = Literal["number", "date", "category", "boolean", "text", "image"]

MOST_CLASSES = 1000
NO_ENCODER = "none"
