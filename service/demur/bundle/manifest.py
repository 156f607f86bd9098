"""manifest.json: what a bundle's graph takes and gives."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from demur.bundle.dates import Cycle, iso_text
from demur.bundle.images.resize import Resize
from demur.rejection.links import Link
from demur.rejection.policy import Share

FORMAT = 1
CONTENT_FORMAT = 2  # of a bundle with text or image features, with no model, or with added classes
LEARNT = "learning"  # the key in `origin` that says what the learner made a version from
ClassShare = Annotated[float, Field(gt=0, lt=1)]
_GREY_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg=="
_ANY_VALUE: dict[str, float | str] = {"number": 1.0, "date": "2025-03-31", "category": "an example", "boolean": True}
NgramSize = Annotated[int, Field(ge=1, le=8)]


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


NO_ROWS = Histogram(counts=(), missing=0)  # A feature with this has no known range, categories or shares.


class Scaling(Part):
    """The graph gets (value − center) / scale, with `fill` for a missing value."""

    fill: float
    center: float
    scale: float = Field(gt=0)


def _unless_default(default: object) -> Any:
    """A key that is written only when it is needed, so that earlier releases can read every other bundle."""
    return Field(default, exclude_if=lambda value: value == default)


class NumberFeature(Part):
    name: str
    type: Literal["number"] = "number"
    minimum: float
    maximum: float
    had_missing: bool
    histogram: Histogram
    scaling: Scaling | None = None  # None: the graph gets the value as it is, and NaN for a missing one
    codes: tuple[float, ...] | None = _unless_default(None)  # all that an imported graph's encoder knows
    unused: bool = _unless_default(False)  # callers send it, but it has no effect on the scores
    percent: bool = _unless_default(False)  # its table had cells such as 12%, which were read as 12


class DateFeature(NumberFeature):
    """A number of seconds since 1970 in UTC, and so are its range, histogram and scaling."""

    type: Literal["date"] = "date"  # type: ignore[assignment]
    cycles: tuple[Cycle, ...] = ()  # the graph also gets an indicator for each place in these


class CategoryFeature(Part):
    name: str
    type: Literal["category"] = "category"
    categories: tuple[str, ...]
    had_rare: bool  # some values were too rare for a category of their own, so an unseen value is not novel
    had_missing: bool
    histogram: Histogram
    codes: tuple[str, ...] | None = _unless_default(None)  # all that an imported graph's encoder knows
    unused: bool = _unless_default(False)


class BooleanFeature(CategoryFeature):
    """Two categories, so that false is 0 and true is 1 however they were spelt."""

    type: Literal["boolean"] = "boolean"  # type: ignore[assignment]
    categories: tuple[Literal["false"], Literal["true"]] = ("false", "true")
    had_rare: Literal[False] = False
    always: bool | None = None  # if only one value was seen; the other is then novel


class Familiarity(Part):
    """What the texts or pictures were like that the bundle was made from. Its arrays are in content.npz."""

    threshold: float  # a row at a greater distance is novel
    neighbours: int = Field(1, ge=1)
    distances: Histogram | None = None  # of rows that are not among the references
    topics: tuple[str, ...] = ()  # a name for each group of similar rows
    topic_counts: tuple[int, ...] = ()  # for each topic, or for all as one if there are none; then for novel rows


class NgramSpec(Part):
    words: tuple[NgramSize, NgramSize] = (1, 2)  # the shortest and the longest
    characters: tuple[NgramSize, NgramSize] = (2, 5)
    max_characters: int = Field(20_000, ge=2, le=1_000_000)


class ContentFeature(Part):
    """A text or a picture. Its column of `Instances.values` is not read."""

    name: str
    encoder: str | None = None  # the name of one of the manifest's encoders
    had_missing: bool = False  # empty ones are usual, and so not novel
    histogram: Histogram = NO_ROWS  # of a text's length in characters
    familiarity: Familiarity | None = None
    unused: Literal[False] = _unless_default(False)


class TextFeature(ContentFeature):
    type: Literal["text"] = "text"
    windows: int = Field(1, ge=1, le=64)  # the most that the encoder reads of one text
    ngrams: NgramSpec | None = None


class ImageFeature(ContentFeature):
    type: Literal["image"] = "image"
    encoder: str


class EncoderSpec(Part):
    """A graph in a file of its own, whose outputs are `embedding` and, for a classifier, `logits`."""

    name: str = Field(pattern=r"^[a-z0-9-]{1,40}$")
    type: str
    width: int = Field(ge=1)
    logits: int = Field(0, ge=0)  # how many it gives
    origin: dict[str, JsonValue] = {}  # its source, revision and licence, for people to read

    @property
    def graph_file(self) -> str:
        return f"{self.name}.encoder.onnx"


class TextEncoderSpec(EncoderSpec):
    """Takes `input_ids` and `attention_mask`: int64, rows × tokens."""

    type: Literal["text"] = "text"
    max_tokens: int = Field(ge=4, le=8192)  # of one window, with the special tokens and the prefix
    prefix: str = ""

    @property
    def tokenizer_file(self) -> str:
        return f"{self.name}.tokenizer.json"


class ImageEncoderSpec(EncoderSpec):
    """Takes `pixels`: uint8, rows × height × width × RGB."""

    type: Literal["image"] = "image"
    resize: Resize


ColumnFeature = NumberFeature | DateFeature | CategoryFeature | BooleanFeature
Feature = Annotated[ColumnFeature | TextFeature | ImageFeature, Field(discriminator="type")]
InputType = Literal[
    "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "bool", "string",
]  # fmt: skip


class GraphInput(Part):
    name: str
    dtype: InputType
    features: tuple[str, ...]  # the input takes these features' columns, in this order
    shape: tuple[int, ...] | None = None  # if not [rows, columns]; -1 stands for the rows
    # Anything but columns is of one text or image feature, as float32.
    takes: Literal["columns", "embedding", "logits", "ngrams"] = _unless_default("columns")


class GraphSpec(Part):
    inputs: tuple[GraphInput, ...] = Field(min_length=1)
    output: str
    encoded: bool = True  # False for an imported graph, which gets each feature as one column, as it was sent
    rows: int | None = Field(None, ge=1)  # if it works for only this many rows a call
    single_score: bool = False  # the graph gives only the score of the second of two classes

    @property
    def text_features(self) -> list[str]:
        """Those that the graph takes as strings."""
        return [name for graph_input in self.inputs if graph_input.dtype == "string" for name in graph_input.features]


class TrainedRule(Part):
    """For a link without probabilities: the one cost that the model serves, and its threshold."""

    cost: Share
    threshold: float


class Calibrator(Part):
    """Its arrays are in calibration.npz."""

    kind: Literal["none", "temperature", "sigmoid", "isotonic", "histogram", "bootstrap"] = "none"
    rows: int = 0  # how many rows it was fitted on; none of them is a calibration row


class Manifest(Part):
    format: int = FORMAT
    classes: tuple[str, ...] = Field(min_length=2)
    added_classes: Annotated[int, Field(ge=0)] = _unless_default(0)  # So many of the last classes have no score yet.
    no_model: bool = _unless_default(False)  # Nothing was learnt yet, so every instance goes to a person.
    link: Link
    calibrator: Calibrator = Calibrator()
    class_shares: tuple[ClassShare, ...] | None = None  # in real traffic, if the data was rebalanced
    trained_rule: TrainedRule | None = None
    graph: GraphSpec | None  # None: there is no model, or the bundle is score-only and its features are the scores
    encoders: tuple[Annotated[TextEncoderSpec | ImageEncoderSpec, Field(discriminator="type")], ...] = _unless_default(
        ()
    )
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
        if self.scored_classes < 2:
            raise ValueError("added_classes must leave two classes that have a score")
        if self.class_shares is not None and len(self.class_shares) != self.scored_classes:
            raise ValueError("class_shares needs one share per class")
        if self.no_model:
            if self.graph or self.encoders or self.trained_rule or self.added_classes or self.is_corrected:
                raise ValueError("no_model goes with no graph, encoder, calibrator, trained rule or added class")
        elif self.graph is None:
            if len(names) != self.score_width:
                raise ValueError("a bundle without a graph needs one feature per score")
        elif not {name for graph_input in self.graph.inputs for name in graph_input.features} <= set(names):
            raise ValueError("a graph input names a feature that the manifest lacks")
        elif not set(self.graph.text_features) <= {f.name for f in self.features if f.type in ("category", "text")}:
            raise ValueError("a string input takes only categories and texts")
        elif self.graph.encoded and self.graph.text_features:
            raise ValueError("an encoded graph takes no strings")
        return self

    @model_validator(mode="after")
    def _content_agrees(self) -> Self:
        encoders = {encoder.name: encoder for encoder in self.encoders}
        offered: set[tuple[str, ...]] = set()
        for feature in () if self.no_model else self.content_features:
            if self.graph is None:
                raise ValueError("a text or image feature needs a graph")
            if feature.encoder is not None:
                if (encoder := encoders.get(feature.encoder)) is None or encoder.type != feature.type:
                    raise ValueError(f"there is no {feature.type} encoder named {feature.encoder}")
                offered.add(("embedding", feature.name))
                if encoder.logits:
                    offered.add(("logits", feature.name))
            if isinstance(feature, TextFeature) and feature.ngrams:
                offered.add(("ngrams", feature.name))
        for graph_input in self.graph.inputs if self.graph else ():
            if graph_input.takes != "columns" and (graph_input.takes, *graph_input.features) not in offered:
                raise ValueError(f"the input {graph_input.name} needs one feature that has {graph_input.takes}")
        return self

    @property
    def content_features(self) -> list[TextFeature | ImageFeature]:
        return [feature for feature in self.features if isinstance(feature, TextFeature | ImageFeature)]

    @property
    def trained_outside(self) -> bool:
        """Demur cannot train it again, and can only recalibrate it."""
        return self.score_only or "import" in self.origin

    @property
    def is_learnt(self) -> bool:
        """The learner made it, so its calibration rows may be repeated."""
        return LEARNT in self.origin

    @property
    def score_only(self) -> bool:
        return self.graph is None and not self.no_model

    @property
    def scored_classes(self) -> int:
        """How many classes, counted from the first, the scores and the calibration rows are of."""
        return len(self.classes) - self.added_classes

    @property
    def unlearnt_classes(self) -> tuple[str, ...]:
        return self.classes[self.scored_classes :]

    @property
    def score_width(self) -> int:
        """How many raw scores a row has."""
        return self.link.width(self.scored_classes)

    @property
    def text_features(self) -> list[CategoryFeature | TextFeature]:
        """The features that the graph takes as strings, in its order."""
        by_name = {f.name: f for f in self.features if isinstance(f, CategoryFeature | TextFeature)}
        return [by_name[name] for name in self.graph.text_features] if self.graph else []

    @property
    def is_corrected(self) -> bool:
        """Whether the probabilities differ from what the link alone gives."""
        return self.calibrator.kind != "none" or self.class_shares is not None

    @property
    def example(self) -> dict[str, float | str | bool | None]:
        """A valid, ordinary instance, made from the histograms so that it is nobody's real row."""
        if self.score_only:
            low = 0.1 / (len(self.features) - 1)
            return {feature.name: low if i else 0.9 for i, feature in enumerate(self.features)}
        return {feature.name: _typical(feature) for feature in self.features}


def _repeats(names: Sequence[str]) -> bool:
    return len(set(names)) != len(names)


def _typical(feature: Feature) -> float | str | bool | None:
    if isinstance(feature, ContentFeature):
        return "an example" if isinstance(feature, TextFeature) else _GREY_PIXEL
    if feature.histogram == NO_ROWS:
        return _ANY_VALUE[feature.type]
    if isinstance(feature, BooleanFeature):
        return feature.histogram.counts[1] > feature.histogram.counts[0]
    if isinstance(feature, CategoryFeature):
        return feature.categories[0] if feature.categories else None
    return iso_text(_median(feature)) if isinstance(feature, DateFeature) else _median(feature)


def _median(feature: NumberFeature) -> float:
    counts = feature.histogram.counts
    passed = zip(feature.histogram.edges, accumulate(counts), strict=False)
    return next((edge for edge, rows in passed if 2 * rows >= sum(counts)), feature.maximum)
