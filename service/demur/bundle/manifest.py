"""manifest.json: what a bundle's graph takes and gives."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from demur.rejection.links import Link
from demur.rejection.policy import Share

FORMAT = 1


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Histogram(Part):
    """How a feature was spread when the bundle was made.

    A number has one more count than edges: count i is the values in (edges[i−1], edges[i]]. A category has no edges,
    a count per category, and a last one for all others.
    """

    edges: tuple[float, ...] = ()
    counts: tuple[int, ...]
    missing: int


class Scaling(Part):
    """The graph gets (value − center) / scale, with `fill` for a missing value."""

    fill: float
    center: float
    scale: float = Field(gt=0)


class NumberFeature(Part):
    name: str
    type: Literal["number"] = "number"
    minimum: float
    maximum: float
    had_missing: bool
    histogram: Histogram
    scaling: Scaling | None = None  # None: the graph gets the value as it is, and NaN for a missing one


class CategoryFeature(Part):
    name: str
    type: Literal["category"] = "category"
    categories: tuple[str, ...]
    had_rare: bool  # values too rare for a category of their own; an unseen one is then nothing new
    had_missing: bool
    histogram: Histogram


Feature = Annotated[NumberFeature | CategoryFeature, Field(discriminator="type")]


class GraphInput(Part):
    name: str
    dtype: Literal["float32", "float64"]
    features: tuple[str, ...]  # whose encoded columns it takes, in order


class GraphSpec(Part):
    inputs: tuple[GraphInput, ...] = Field(min_length=1)
    output: str


class TrainedRule(Part):
    """For a link without probabilities: the one cost that the model serves, and its threshold."""

    cost: Share
    threshold: float


class Calibrator(Part):
    """Its arrays are in calibration.npz."""

    kind: Literal["none", "temperature", "sigmoid", "isotonic", "histogram", "bootstrap"] = "none"
    rows: int = 0  # that fitted it; none of them is a calibration row


class Manifest(Part):
    format: int = FORMAT
    classes: tuple[str, ...] = Field(min_length=2)
    link: Link
    calibrator: Calibrator = Calibrator()
    class_shares: tuple[Annotated[float, Field(gt=0, lt=1)], ...] | None = (
        None  # in real traffic, if data was rebalanced
    )
    trained_rule: TrainedRule | None = None
    graph: GraphSpec | None  # None: a score-only bundle, whose features are the scores
    origin: dict[str, JsonValue] = {}  # how it was made, for people to read
    sha256: dict[str, str] = {}  # of the bundle's other files
    features: tuple[Feature, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        names = [feature.name for feature in self.features]
        if _repeats(names) or _repeats(self.classes):
            raise ValueError("a feature or class is named twice")
        if self.link.has_probabilities == (self.trained_rule is not None):
            raise ValueError("trained_rule goes with the links that have no probabilities, and only with them")
        if self.class_shares is not None and len(self.class_shares) != len(self.classes):
            raise ValueError("class_shares needs one share per class")
        if self.graph is None:
            if len(names) != self.link.width(len(self.classes)):
                raise ValueError("a bundle without a graph needs one feature per score")
        elif not {name for graph_input in self.graph.inputs for name in graph_input.features} <= set(names):
            raise ValueError("a graph input names a feature that the manifest lacks")
        return self

    @property
    def is_corrected(self) -> bool:
        """Whether the probabilities differ from what the link alone gives."""
        return self.calibrator.kind != "none" or self.class_shares is not None

    @property
    def example(self) -> dict[str, float | str | None]:
        """A valid, ordinary instance, made from the histograms so that it is nobody's real row."""
        if self.graph is None:
            low = 0.1 / (len(self.features) - 1)
            return {feature.name: low if i else 0.9 for i, feature in enumerate(self.features)}
        return {feature.name: _typical(feature) for feature in self.features}


def _repeats(names: Sequence[str]) -> bool:
    return len(set(names)) != len(names)


def _typical(feature: Feature) -> float | str | None:
    if isinstance(feature, CategoryFeature):
        return feature.categories[0] if feature.categories else None
    passed, half = 0, sum(feature.histogram.counts) / 2
    for edge, count in zip(feature.histogram.edges, feature.histogram.counts, strict=False):
        passed += count
        if passed >= half:
            return edge
    return feature.maximum
