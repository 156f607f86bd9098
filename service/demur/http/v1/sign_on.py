"""/v1/sign-in and /v1/session. Only the console calls them, so they are not in the OpenAPI document or the client."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from demur.auth.sign_on.grants import Person
from demur.auth.sign_on.use_cases import SignOn
from demur.errors import NotFound, SignInFailed, Unauthenticated
from demur.http import cookies
from demur.http.dependencies import TheService
from demur.http.origins import check_own_page

router = APIRouter(include_in_schema=False)

_ATTEMPT_SECONDS = 1800  # How long someone may take at the provider's page.


async def _sign_on(request: Request, response: Response, service: TheService) -> SignOn:
    if service.sign_on is None:
        raise NotFound("this service has no single sign-on")
    check_own_page(dict(request.headers.raw))
    response.headers["cache-control"] = "no-store"
    return service.sign_on


TheSignOn = Annotated[SignOn, Depends(_sign_on)]
Text = Annotated[str, Query(min_length=1, max_length=8192)]


async def _person(request: Request, sign_on: TheSignOn) -> Person | None:
    with suppress(Unauthenticated):
        return await cookies.person_of(sign_on, dict(request.headers.raw))
    return None


Anybody = Annotated[Person | None, Depends(_person)]


@router.post("/v1/sign-in")
async def start_sign_in(
    console: Text, sign_on: TheSignOn, response: Response, ask_again: bool = False
) -> dict[str, str]:
    """Gives the address of the provider's page."""
    url, state, verifier = await sign_on.start(console, ask_again)
    cookies.set_cookie(response, cookies.ATTEMPT + state, verifier, _ATTEMPT_SECONDS, console.startswith("https:"))
    return {"url": url}


@router.post("/v1/session")
async def finish_sign_in(
    console: Text, code: Text, state: Text, sign_on: TheSignOn, request: Request, response: Response
) -> dict[str, str]:
    """Takes what the provider sent the browser back with."""
    if not (verifier := request.cookies.get(cookies.ATTEMPT + state)):
        raise SignInFailed("this sign-in took too long, or began in another browser, or cookies are blocked; try again")
    name, token = await sign_on.finish(console, code, verifier, cookies.session_hash(dict(request.headers.raw)))
    cookies.remove_cookie(response, cookies.ATTEMPT + state)
    cookies.set_cookie(response, cookies.SESSION, token, sign_on.config.session_seconds, console.startswith("https:"))
    return {"name": name}


@router.get("/v1/session")
async def get_session(who: Anybody) -> dict[str, str | None]:
    """Who is signed in. Asking /v1/me instead would put a 401 in the log at every visit."""
    return {"name": who.name if who else None}


@router.delete("/v1/session")
async def sign_out(who: Anybody, sign_on: TheSignOn, response: Response) -> dict[str, None]:
    """It may be sent twice."""
    if who:
        await sign_on.sign_out(who)
        cookies.remove_cookie(response, cookies.SESSION)
    return {"name": None}
