"""The ASGI application."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from demur.http import openapi, pages, probes, problems
from demur.http.middleware import Middleware
from demur.http.v1 import (
    decisions,
    events,
    examples,
    guidelines,
    identity,
    images,
    labels,
    learning,
    models,
    preview,
    quality,
    reviews,
    settings,
    sign_on,
    versions,
    webhooks,
)
from demur.http.v2 import metadata
from demur.http.v2.shapes import InferError
from demur.service import Service

_DESCRIPTION = """
Send instances to **predict**. An accepted decision has its label at once. A rejected one waits in the queue until
a reviewer **claims** and **resolves** it; then read it again under **decisions**, or follow the events.
People review in the [console](review).
"""


def create_app(service: Service, lifespan: Callable[[FastAPI], AbstractAsyncContextManager[None]]) -> ASGIApp:
    app = FastAPI(
        title="Demur",
        version=version("demur"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys([Exception, HTTPException, RequestValidationError], _leave_to_the_middleware),
        # FastAPI's telemetry would record what callers sent, and an environment variable could export it.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    for module in (
        models,
        versions,
        settings,
        preview,
        quality,
        learning,
        reviews,
        guidelines,
        decisions,
        labels,
        events,
        examples,
        webhooks,
        images,
        identity,
    ):
        app.include_router(module.router, responses=problems.responses(401, 403, 408, 413, 422, 503))
    v2_errors: dict[int | str, dict[str, Any]] = {"4XX": {"model": InferError}, 503: {"model": InferError}}
    app.include_router(metadata.router, tags=["open inference protocol"], responses=v2_errors)
    app.include_router(sign_on.router)
    app.include_router(probes.router)
    app.include_router(openapi.router)
    pages.add_to(app)
    return Middleware(app, service)


async def _leave_to_the_middleware(_: Request, error: Exception) -> NoReturn:
    raise error
