"""/v1/models"""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from demur.api.dependencies import TheService, allowing
from demur.api.problems import responses
from demur.api.shapes import Answer
from demur.bundle.folder import Model
from demur.serving.options import Role

router = APIRouter(tags=["models"], dependencies=[allowing(*Role)])


class FeatureAnswer(Answer):
    name: str
    type: Literal["number", "category"]
    minimum: float | None = Field(None, description="Of a number, in the rows that the bundle was made from.")
    maximum: float | None = None
    categories: list[str] | None = None


class ModelAnswer(Answer):
    name: str
    version: int
    classes: list[str]
    features: list[FeatureAnswer]
    score_only: bool = Field(description="Whether an instance is another model's scores.")
    policy: dict[str, Any] = Field(description="For requests that bring none.")
    example: dict[str, Any] = Field(description="A valid instance.")

    @classmethod
    def of(cls, model: Model) -> "ModelAnswer":
        manifest = model.bundle.manifest
        return cls(
            name=model.name,
            version=model.version,
            classes=list(manifest.classes),
            features=[FeatureAnswer.model_validate(feature) for feature in manifest.features],
            score_only=manifest.graph is None,
            policy=model.policy.as_dict(),
            example=manifest.example,
        )


class ModelsAnswer(Answer):
    models: list[ModelAnswer]
    failed: list[str] = Field(description="Models whose folder cannot be loaded as it is now; the log says why.")


@router.get("/v1/models", response_model_exclude_none=True)
async def list_models(service: TheService) -> ModelsAnswer:
    """The models being served."""
    failed = [name for name, failed in service.catalog.load_failed.items() if failed]
    return ModelsAnswer(models=[ModelAnswer.of(lane.model) for lane in service.catalog.lanes], failed=failed)


@router.get("/v1/models/{name}", response_model_exclude_none=True, responses=responses(404))
async def get_model(name: str, service: TheService) -> ModelAnswer:
    """A model's classes and features, and an instance to try."""
    return ModelAnswer.of((await service.catalog.lane(name)).model)
