"""What a person gives to start a model with no labels, checked. `demur create` and the API share it."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from demur.bundle.choices import MOST_CLASSES, NO_ENCODER, FeatureType
from demur.bundle.no_model import no_model_files
from demur.bundle.settings import Learning
from demur.bundle.values import tidy
from demur.errors import InvalidInput, show
from demur.rejection.policy import Policy

_MOST_FEATURES = 10_000
_LONGEST_NAME = 200
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}(/\w[\w.-]{0,95})?(@\w[\w.-]{0,95})?", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")


def _name(given: str) -> str:
    """As a table's cell is read, so that a table's labels and columns will match it."""
    name = tidy(given)
    if not name:
        raise ValueError("a name cannot be empty")
    if _CONTROL.search(name):
        raise ValueError(f"the name {name[:60]!a} has a tab, a line break or another character that cannot be shown")
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"a name may have {_LONGEST_NAME} characters, and {show(name)} has {len(name):,}")
    return name


def class_name(given: str) -> str:
    """Raises `ValueError` for a name that no class can have."""
    if (name := _name(given)) == "*":
        raise ValueError('"*" cannot name a class, since in a policy it stands for all the others')
    return name


NewClassName = Annotated[str, AfterValidator(class_name)]


class _Given(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")


class NewFeature(_Given):
    name: Annotated[str, AfterValidator(_name)]
    type: FeatureType


class NewModel(_Given):
    classes: list[NewClassName] = Field(max_length=MOST_CLASSES, fail_fast=True, examples=[["refund", "lost card"]])
    features: list[NewFeature] = Field(
        min_length=1,
        max_length=_MOST_FEATURES,
        fail_fast=True,
        description="In the order of a list of values.",
    )
    policy: Policy | None = Field(None, description="A bound is held on real traffic: it also sets `live`.")
    learning: Learning = Learning()
    loss: Literal["ce", "ova-logistic", "ova-exponential", "ova-squared", "ova-squared-hinge"] = "ce"
    encoder: str | None = Field(None, description='For texts: a name on the Hugging Face hub, or "none" for n-grams.')
    image_encoder: str | None = Field(None, description="For images: a name on the Hugging Face hub.")

    @field_validator("classes")
    @classmethod
    def _two_different(cls, classes: list[str]) -> list[str]:
        if len(classes) < 2:
            raise ValueError(f"a model needs at least two classes, got {show(classes[0]) if classes else 'none'}")
        _check_distinct(classes)
        return classes

    @field_validator("features")
    @classmethod
    def _different(cls, features: list[NewFeature]) -> list[NewFeature]:
        _check_distinct([feature.name for feature in features])
        return features

    @model_validator(mode="after")
    def _encoders_are_used(self) -> Self:
        types = {feature.type for feature in self.features}
        if self.encoder is not None and "text" not in types:
            raise ValueError("an encoder for texts was given, but no feature is a text")
        if self.image_encoder is not None and "image" not in types:
            raise ValueError("an encoder for images was given, but no feature is an image")
        if self.image_encoder == NO_ENCODER:
            raise ValueError(f'images need an encoder, so "{NO_ENCODER}" is for texts only')
        return self

    @property
    def origin(self) -> dict[str, JsonValue]:
        return self.model_dump(include={"loss", "encoder", "image_encoder"}, exclude_none=True)

    @property
    def settings(self) -> dict[str, Any]:
        """The keys of serving.toml that it sets."""
        promise = {"policy": self.policy.as_dict(), "live": self.policy.cost is None} if self.policy else {}
        return promise | {"learning": self.learning.model_dump()}

    def files(self) -> dict[str, bytes]:
        return no_model_files(self.classes, {feature.name: feature.type for feature in self.features}, self.origin)


def _check_distinct(names: list[str]) -> None:
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{show(name)} is given {times} times")


def is_hub_name(encoder: object) -> bool:
    """Training takes a folder before a name on the hub, so a name that is also a folder does not count."""
    return isinstance(encoder, str) and bool(_HUB_NAME.fullmatch(encoder)) and not Path(encoder).is_dir()


def check_no_folders(origin: Mapping[str, JsonValue]) -> None:
    """Whoever calls the API must not make the learner read the server's files."""
    for key in ("encoder", "image_encoder"):
        if origin.get(key) not in (None, NO_ENCODER) and not is_hub_name(origin[key]):
            cause = (
                f"expected a name on the Hugging Face hub, as OWNER/MODEL, got {show(origin[key])}; "
                "a folder can be named only by `demur create` in the service's own models folder"
            )
            raise InvalidInput(cause, key)
