"""/v1/models"""

from typing import Annotated

from fastapi import APIRouter, Path

from demur.auth.roles import Principal, Role
from demur.authoring.shapes import AddedClass, ClassQuestion, CreateQuestion
from demur.http.dependencies import Owner, TheService, allowing
from demur.http.problems import responses
from demur.registry.bundles import describe_version
from demur.registry.shapes import ModelAnswer, ModelsAnswer, VersionAnswer
from demur.shapes import NUMBERS_BELOW

router = APIRouter(tags=["models"], dependencies=[allowing(*Role)])


@router.get("/v1/models", response_model_exclude_none=True)
async def list_models(who: Annotated[Principal, allowing(*Role)], service: TheService) -> ModelsAnswer:
    """The models being served."""
    failed = [name for name, failed in who.scope.visible(service.catalog.load_failed).items() if failed]
    models = [ModelAnswer.of(served.model) for served in service.catalog.served_in(who.scope)]
    monitors = who.may_somewhere(Role.MONITOR)
    problems = who.acting_as(Role.MONITOR).scope.visible(service.catalog.problems) if monitors else None
    return ModelsAnswer(models=models, failed=failed, problems=problems)


@router.post("/v1/models", response_model_exclude_none=True, responses=responses(409))
async def create_model(new: CreateQuestion, who: Owner, service: TheService) -> ModelAnswer:
    """Start a model from its classes and features alone. Every case goes to people until a version is learnt."""
    return await service.authoring.create(who, new)


@router.post("/v1/models/{name}/classes", responses=responses(404, 409))
async def add_class(name: str, asked: ClassQuestion, who: Owner, service: TheService) -> AddedClass:
    """Serve a version with one more class. Reviewers can give it at once, and the model once it has learnt it."""
    return await service.authoring.add_class(who.name, name, asked)


@router.get("/v1/models/{name}", response_model_exclude_none=True, responses=responses(404))
async def get_model(name: str, service: TheService) -> ModelAnswer:
    """A model's classes and features, and an instance to try."""
    return ModelAnswer.of((await service.catalog.get(name)).model)


@router.get("/v1/models/{name}/versions/{version}", response_model_exclude_none=True, responses=responses(404))
async def get_version(
    name: str, version: Annotated[int, Path(ge=1, lt=NUMBERS_BELOW)], service: TheService
) -> VersionAnswer:
    """The classes and features of any version that was ever served, such as the one that a review names."""
    return await service.database.read(describe_version, name, version)
