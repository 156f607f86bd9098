"""The protocol's health and metadata routes."""

import json
from importlib import metadata

from fastapi import APIRouter, Response

from demur.auth.roles import Role
from demur.errors import ModelUnavailable
from demur.http.decoding import version_number
from demur.http.dependencies import Caller, TheService, allowing
from demur.http.v2.outputs import DATATYPES
from demur.http.v2.shapes import Datatype, ModelMetadata, ServerMetadata, TensorMetadata

router = APIRouter(dependencies=[allowing(Role.CALLER)])

_FEATURE_DATATYPES: dict[str, Datatype] = {"number": "FP64", "boolean": "BOOL"}  # All others are BYTES.


@router.get("/v2/", include_in_schema=False)
@router.get("/v2")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(name="demur", version=metadata.version("demur"), extensions=["binary_tensor_data"])


@router.get("/v2/health/live")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/v2/health/ready")
async def server_ready(who: Caller, service: TheService, response: Response) -> dict[str, bool]:
    """Whether all the key's models are ready. The protocol says no with a 4xx status."""
    ready = service.ready() and service.catalog.complete_in(who.scope)
    response.status_code = 200 if ready else 400
    return {"ready": ready}


@router.get("/v2/models/{name}")
async def model_metadata(name: str, service: TheService) -> ModelMetadata:
    """An input for each feature, in the order of a single tensor's columns."""
    return await version_metadata(name, "", service)


@router.get("/v2/models/{name}/versions/{version}")
async def version_metadata(name: str, version: str, service: TheService) -> ModelMetadata:
    model = (await service.catalog.get(name, version_number(version))).model
    manifest = model.bundle.manifest
    shapes = dict.fromkeys(DATATYPES, (-1,)) | {"probabilities": (-1, len(manifest.classes))}
    return ModelMetadata(
        name=model.name,
        versions=[str(number) for number in service.catalog.versions(name)],
        platform="demur",
        inputs=[
            TensorMetadata(name=f.name, datatype=_FEATURE_DATATYPES.get(f.type, "BYTES"), shape=[-1])
            for f in manifest.features
        ],
        outputs=[TensorMetadata(name=n, datatype=datatype, shape=list(shapes[n])) for n, datatype in DATATYPES.items()],
        parameters={"classes": json.dumps(manifest.classes)},
    )


@router.get("/v2/models/{name}/ready")
async def model_ready(name: str, service: TheService, response: Response) -> dict[str, str | bool]:
    return await version_ready(name, "", service, response)


@router.get("/v2/models/{name}/versions/{version}/ready")
async def version_ready(name: str, version: str, service: TheService, response: Response) -> dict[str, str | bool]:
    try:
        await service.catalog.get(name, version_number(version))
    except ModelUnavailable:
        response.status_code = 400
        return {"name": name, "ready": False}
    return {"name": name, "ready": True}
