"""Sends one request with retries, and turns an error response into an exception."""

import base64
import json
import math
import time
from collections.abc import Mapping
from contextlib import aclosing
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import quote

import anyio
import httpx
import tenacity

from demur import errors
from demur.archives.packing import Archive

_BY_STATUS: dict[int, type[errors.DemurError]] = {
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    **dict.fromkeys((413, 422), errors.InvalidInput),
    **dict.fromkeys((408, 429, 502, 503, 504), errors.Unavailable),  # these are retried
}
_BY_TYPE = {f"urn:demur:problem:{kind.code}": kind for kind in vars(errors).values() if hasattr(kind, "code")}
_PART_BYTES = 1 << 20
_IF_UNAVAILABLE = tenacity.retry_if_exception_type(errors.Unavailable)
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.1, min=0.05, max=5)


def path(*parts: str | int) -> str:
    """A path under /v1. Each part is escaped, so that it stays one segment."""
    return "/".join(["/v1", *(quote(str(part), safe="").replace(".", "%2E") for part in parts)])


def encoded(value: object) -> bytes:
    """As JSON. Infinity is sent too, so that the service's error can name the field that holds it."""
    return json.dumps(value, separators=(",", ":"), default=_plain).encode()


def _plain(value: Any) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):  # an image file
        return base64.b64encode(value).decode()
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return value.tolist()
    cause = f"a value of type {type(value).__name__} cannot be sent as JSON; give an image as its file's bytes"
    raise errors.InvalidInput(cause)


class Transport:
    def __init__(self, http: httpx.AsyncClient, timeout: float, retry_seconds: float) -> None:
        self.http, self._timeout, self._retry_seconds = http, timeout, retry_seconds

    async def __call__(
        self,
        method: str,
        route: str,
        body: object = None,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        wait: float = 0,
        save_as: Path | None = None,
    ) -> Any:
        """The call must be safe to repeat. `wait` is how long the service may hold it before it answers.

        Returns the answer's JSON, or an image's bytes, unless it is to be saved as a file.
        """
        request = self.http.build_request(
            method,
            route,
            content=body if body is None or isinstance(body, bytes | Archive) else encoded(body),
            params={name: value for name, value in (query or {}).items() if value is not None},
            headers={"content-type": "application/json", **(headers or {})},
            timeout=httpx.Timeout(self._timeout, read=self._timeout + wait),
        )
        deadline, retry_after = math.inf, 0

        def pause(state: tenacity.RetryCallState) -> float:
            # The time for retries counts from the first failure, since a long poll may have taken any time.
            nonlocal deadline
            deadline = min(deadline, time.monotonic() + self._retry_seconds)
            return min(retry_after + _BACKOFF(state), deadline - time.monotonic())

        attempts = tenacity.AsyncRetrying(
            retry=_IF_UNAVAILABLE, wait=pause, stop=lambda state: state.upcoming_sleep <= 0, reraise=True
        )
        async for attempt in attempts:
            with attempt:
                response = await self._send(request, save_as)
                if response.status_code != 200:
                    retry_after = int(asked) if (asked := response.headers.get("retry-after", "")).isdecimal() else 0
                    raise _error(response)
        if response.headers.get("content-type", "").startswith("image/"):
            return response.content
        try:
            return None if save_as else response.json()
        except ValueError:
            raise errors.DemurError(f"{response.url.path} gave no JSON; is this a Demur service?") from None

    async def _send(self, request: httpx.Request, save_as: Path | None) -> httpx.Response:
        try:
            async with aclosing(await self.http.send(request, stream=True)) as response:
                if save_as and response.status_code == 200:
                    async with await anyio.open_file(save_as, "wb") as file:
                        async for part in response.aiter_bytes(_PART_BYTES):
                            await file.write(part)
                else:
                    await response.aread()
                return response
        except (httpx.UnsupportedProtocol, httpx.LocalProtocolError) as error:  # its text may quote the key
            raise errors.InvalidInput(f"the URL or a header cannot be sent ({type(error).__name__})") from None
        except httpx.TransportError as error:
            cause = str(error) or type(error).__name__
            raise errors.Unavailable(f"no answer from {request.url.netloc.decode()}: {cause}") from None


def _error(response: httpx.Response) -> errors.DemurError:
    """The status chooses the class, and the problem's type may narrow it. A proxy sends no problem document."""
    problem = response.json() if response.headers.get("content-type") == "application/problem+json" else {}
    detail = problem.get("detail") or f"{response.url.path} gave {response.status_code} {response.reason_phrase}"
    kind = _BY_STATUS.get(response.status_code, errors.DemurError)
    if issubclass(named := _BY_TYPE.get(problem.get("type", ""), kind), kind):
        kind = named
    if issubclass(kind, errors.InvalidInput):
        return kind(detail.removeprefix(f"{problem.get('field')}: "), problem.get("field"))
    return kind(detail)
