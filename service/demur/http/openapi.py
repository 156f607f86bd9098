"""The OpenAPI document. Its examples work on the service that serves it."""

import copy
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.encoders import jsonable_encoder
from fastapi.openapi.models import OpenAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from demur.auth.roles import ANYONE
from demur.bundle.folder import Model
from demur.errors import Unauthenticated, Unavailable
from demur.http.dependencies import TheService
from demur.http.middleware import key_hash
from demur.http.problems import Problem
from demur.http.v2.shapes import InferAnswer, InferQuestion
from demur.predict.shapes import PredictAnswer, PredictQuestion

_PREVIEWED = {"preview": {"cost": 0.2}, "guidelines/preview": {"guidelines": "Judge the **request**, not its tone."}}
_DATATYPES: dict[type, str] = {float: "FP64", int: "INT64", bool: "BOOL"}
_VERSION = {"name": "version", "in": "path", "required": True, "schema": {"type": "integer", "minimum": 1}}
_IDEMPOTENCY_KEY = {
    "name": "idempotency-key",
    "in": "header",
    "required": False,
    "description": "Send the same request again with it, and get the same answer for 24 hours.",
    "schema": {"anyOf": [{"type": "string"}, {"type": "null"}]},
}
_PREDICT = "Decide instances. Every decision is stored before the answer is sent."
_INFER = "As predict. Send one `[rows, features]` tensor under any name, or one for each feature."


router = APIRouter(include_in_schema=False)


@router.api_route("/openapi.json", methods=["GET", "HEAD"])
async def get_document(request: Request, service: TheService) -> JSONResponse:
    """The document is public. Its examples use a real model only for someone who may see that model."""
    models = []
    with suppress(Unauthenticated, Unavailable):
        keyring = service.keyring
        who = ANYONE if keyring.is_open else await keyring.identify(key_hash(dict(request.headers.raw)))
        models = [served.model for served in service.catalog.served_in(who.scope)]
    return JSONResponse(_document(request.app, models[0] if models else None), headers={"cache-control": "no-store"})


def _document(app: FastAPI, model: Model | None) -> dict[str, Any]:
    instance: dict[str, Any]
    name, version, instance = "claims", 1, {"age": 41, "plan": "gold"}
    if model:
        name, version, instance = model.name, model.version, dict(model.bundle.manifest.example)
    question = {"instances": [instance], "context": [{"reference": "A-17"}], "probabilities": True}
    tensors = [
        {"name": feature, "datatype": _DATATYPES.get(type(value), "BYTES"), "shape": [1], "data": [value]}
        for feature, value in instance.items()
    ]

    spec = copy.deepcopy(app.openapi())
    paths, shapes = spec["paths"], (PredictQuestion, PredictAnswer, InferQuestion, InferAnswer)
    _, schemas = models_json_schema([(s, "validation") for s in shapes], ref_template="#/components/schemas/{model}")
    spec["components"]["schemas"] |= schemas["$defs"]
    # The prediction routes have the same path parameter, key and error responses as each protocol's model route.
    predict = _operation(paths["/v1/models/{name}"]["get"], _PREDICT, PredictQuestion, PredictAnswer, question)
    predict |= {"tags": ["predict"], "parameters": [*predict["parameters"], _IDEMPOTENCY_KEY]}
    infer = _operation(paths["/v2/models/{name}"]["get"], _INFER, InferQuestion, InferAnswer, {"inputs": tensors})
    spec["paths"] = paths = _routes("v1", "predict", predict) | paths | _routes("v2", "infer", infer)

    for route, body in _PREVIEWED.items():
        paths[f"/v1/models/{{name}}/{route}"]["post"]["requestBody"]["content"]["application/json"]["example"] = body
    for operations in paths.values():
        for operation in operations.values():
            for parameter in operation.get("parameters", ()):
                if parameter["name"] in ("name", "version"):
                    parameter["example"] = name if parameter["name"] == "name" else version
    spec = jsonable_encoder(OpenAPI(**spec), by_alias=True, exclude_none=True)  # As FastAPI normalises its own part.
    spec["components"]["schemas"]["Problem"] = Problem.model_json_schema()
    return dict(spec)


def _operation(
    like: dict[str, Any], description: str, question: type[BaseModel], answer: type[BaseModel], example: object
) -> dict[str, Any]:
    def content(shape: type[BaseModel], **more: object) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}, **more}}}

    return like | {
        "description": description,
        "requestBody": {"required": True, **content(question, example=example)},
        "responses": like["responses"] | {"200": {"description": "Successful Response", **content(answer)}},
    }


def _routes(protocol: str, action: str, operation: dict[str, Any]) -> dict[str, Any]:
    served = operation | {"operationId": action, "summary": f"{action.title()} with the served version"}
    numbered = operation | {
        "operationId": f"{action}_with_version",
        "summary": f"{action.title()} with any version in the model's folder",
        "parameters": [*operation["parameters"], dict(_VERSION)],
    }
    return {
        f"/{protocol}/models/{{name}}/{action}": {"post": served},
        f"/{protocol}/models/{{name}}/versions/{{version}}/{action}": {"post": numbered},
    }
