"""Query parameters that a route does not know. Released callers may send some, so most routes only warn of them."""

from functools import lru_cache
from urllib.parse import parse_qsl, quote

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute

from demur import logs
from demur.errors import InvalidInput
from demur.http.exchanges import HeaderList

_MOST_NAMES = 10
_LONGEST_NAME = 60


def warnings_for(query: bytes, pattern: str, route: APIRoute | None = None) -> HeaderList:
    """A Warning header for each unknown parameter. The prediction routes have no `route`, and take no parameter."""
    known = _known(route) if route else []
    given = dict(parse_qsl(query.decode("latin-1"), keep_blank_values=True))
    unknown = [_shown(name) for name in given if name not in known][:_MOST_NAMES]
    for name in unknown:
        _log_once(pattern, name)
    takes = ", ".join(known) or "none"
    texts = (
        f'299 demur "the query parameter {name} is not known and was ignored; this route takes {takes}"'
        for name in unknown
    )
    return [(b"warning", text.encode()) for text in texts]


async def refuse_ignored(request: Request) -> None:
    """A dependency for a route that does lasting harm if a parameter is misspelt, blank or repeated."""
    known = _known(request.scope["route"])
    for name, value in request.query_params.multi_items():
        if name not in known:
            raise InvalidInput(f"is not a known parameter; this route takes {', '.join(known) or 'none'}", _shown(name))
        if not value:
            raise InvalidInput("must not be blank", name)
        if len(request.query_params.getlist(name)) > 1:
            raise InvalidInput("must be given only once", name)


def _known(route: APIRoute) -> list[str]:
    return [each.alias for each in get_flat_params(route.dependant) if isinstance(each.field_info, Query)]


def _shown(name: str) -> str:
    return quote(name[:_LONGEST_NAME], safe="[]")


@lru_cache(maxsize=1024)
def _log_once(pattern: str, name: str) -> None:
    logs.warning("an unknown query parameter was ignored", route=pattern, parameter=name)
