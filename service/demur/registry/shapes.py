"""How models and versions are described to callers."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from demur.bundle.feature_summary import category_shares, decile
from demur.bundle.folder import Model
from demur.bundle.manifest import NO_ROWS, CategoryFeature, Feature, NumberFeature
from demur.bundle.values import readable
from demur.shapes import RequestBody, ResponseBody

RevisionNote = Annotated[str, Field(max_length=10_000, description="Why, for the history of revisions.")]


class FeatureAnswer(ResponseBody):
    """Its figures are of the rows that the bundle was made from. A date's are ISO 8601 text."""

    name: str
    type: Literal["number", "date", "category", "boolean", "text", "image"]
    minimum: float | str | None = None
    maximum: float | str | None = None
    median: float | str | None = None
    usual: tuple[float | str, float | str] | None = Field(None, description="From the 10th to the 90th percentile.")
    percent: bool | None = Field(None, description="True if its table had cells such as 12%, which were read as 12.")
    categories: list[str] | None = None
    shares: list[float] | None = Field(None, description="Of each category. The rest had values too rare for one.")

    @classmethod
    def of(cls, feature: Feature) -> "FeatureAnswer":
        if feature.histogram == NO_ROWS:
            return cls(name=feature.name, type=feature.type)
        figures: dict[str, Any] = {}
        if isinstance(feature, NumberFeature):
            values = (feature.minimum, *(decile(feature, tenths) for tenths in (1, 5, 9)), feature.maximum)
            minimum, low, median, high, maximum = (readable(feature, value) for value in values)
            figures = {"minimum": minimum, "maximum": maximum, "median": median, "usual": (low, high)}
            figures["percent"] = feature.percent or None
        elif isinstance(feature, CategoryFeature):
            figures = {"categories": feature.categories, "shares": category_shares(feature)}
        return cls(name=feature.name, type=feature.type, **figures)


class VersionAnswer(ResponseBody):
    name: str
    version: int
    classes: list[str]
    later_classes: list[str] | None = Field(None, description="Added since. People can give them to its decisions.")
    features: list[FeatureAnswer]
    score_only: bool = Field(description="Whether an instance is another model's scores.")


class ModelAnswer(VersionAnswer):
    no_model: bool | None = Field(None, description="True while nothing is learnt, so every instance is rejected.")
    unlearnt_classes: list[str] | None = Field(None, description="Classes that were added, which it cannot give yet.")
    policy: dict[str, Any] = Field(description="For requests that bring none.")
    example: dict[str, Any] = Field(description="A valid instance.")

    @classmethod
    def of(cls, model: Model) -> "ModelAnswer":
        manifest = model.bundle.manifest
        return cls(
            name=model.name,
            version=model.version,
            classes=list(manifest.classes),
            features=[FeatureAnswer.of(feature) for feature in manifest.features],
            score_only=manifest.score_only,
            no_model=manifest.no_model or None,
            unlearnt_classes=list(manifest.unlearnt_classes) or None,
            policy=model.policy.as_dict(),
            example=manifest.example,
        )


class ModelsAnswer(ResponseBody):
    models: list[ModelAnswer]
    failed: list[str] = Field(description="Models whose folder cannot be loaded as it is now; the log says why.")
    problems: dict[str, str] | None = Field(
        None, description="By model: why its folder or serving.toml is not in force. Only for admins and monitors."
    )


class SettingsAnswer(ResponseBody):
    revision: int
    settings: dict[str, Any] = Field(description="Every key of serving.toml but `webhooks`, with defaults filled in.")


class SettingsQuestion(RequestBody):
    revision: int = Field(ge=0, description="The revision that you read. If another is in force, nothing changes.")
    settings: dict[str, Any] = Field(
        description="The keys to change. Null puts one back to its default.", examples=[{"policy": {"cost": 0.1}}]
    )
    note: RevisionNote | None = None


class RestoreQuestion(RequestBody):
    revision: int | None = Field(None, ge=0, description="If given, and another is in force, nothing changes.")
    note: RevisionNote | None = None


class RevisionAnswer(ResponseBody):
    revision: int
    at: datetime
    by: str | None = Field(description="A key's name, or `serving.toml`. Null while the service is open.")
    note: str | None
    changes: dict[str, Any] = Field(description="The new value of each key that changed. Of `webhooks`, their number.")
    previous: dict[str, Any] = Field(description="The values that those keys had before.")


class RevisionsAnswer(ResponseBody):
    revisions: list[RevisionAnswer] = Field(description="The newest first.")
