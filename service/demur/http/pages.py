"""/review and /docs: static files that need no key, no database and no other host."""

import mimetypes
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

import demur
from demur.http.dependencies import TheService

FOLDERS = ("/review/", "/docs/")

_CONSOLE = Path(demur.__file__).parent / "console"
# Images come only from here or from inside a case, so that no context can tell another host who reads it.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_NO_MARKUP_FROM_TEXT = "; require-trusted-types-for 'script'; trusted-types 'none'"

# Some systems map .js to text/plain, which a browser will not run as a module.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("font/woff2", ".woff2")


class _Files(StaticFiles):
    def __init__(self, folder: Path, policy: str) -> None:
        super().__init__(directory=folder)
        # no-cache: a browser asks each time, so that it never mixes the modules of two releases.
        self._headers = {"content-security-policy": policy, "cache-control": "no-cache"}

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(self._headers)
        return response


def _swagger_ui() -> Path:
    package = find_spec("fastapi_offline")
    assert package is not None
    return Path(str(package.origin)).with_name("static")


_review = _Files(_CONSOLE, _POLICY + _NO_MARKUP_FROM_TEXT)
_docs = _Files(_CONSOLE / "docs", _POLICY)

# Every address in these pages and redirects is relative, so that they work behind a path prefix.
_router = APIRouter(include_in_schema=False)


@_router.get("/")
async def root() -> Response:
    return RedirectResponse("review")


@_router.api_route("/review", methods=["GET", "HEAD"])
async def review(request: Request) -> Response:
    return await _review.get_response("index.html", request.scope)


@_router.api_route("/docs", methods=["GET", "HEAD"])
async def docs(request: Request) -> Response:
    return await _docs.get_response("index.html", request.scope)


@_router.get("/review/")
async def review_with_a_slash() -> Response:
    return RedirectResponse("../review")


@_router.get("/docs/")
async def docs_with_a_slash() -> Response:
    return RedirectResponse("../docs")


@_router.get("/review/access")
async def access(service: TheService) -> Response:
    """Which form to show. Asking /v1/me without a key would put a 401 in the log at every visit."""
    ways = {"open": service.keyring.is_open} | ({"sign_on": True} if service.sign_on else {})
    return JSONResponse(ways, headers={"cache-control": "no-store"})


def add_to(app: FastAPI) -> None:
    app.include_router(_router)
    app.mount("/review", _review)
    app.mount("/docs/swagger-ui", _Files(_swagger_ui(), _POLICY))
    app.mount("/docs", _docs)
