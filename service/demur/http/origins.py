"""Refusing what a browser sends on behalf of another site. Other clients send none of these headers."""

from collections.abc import Mapping
from functools import lru_cache

from demur.errors import Forbidden
from demur.options import is_loopback


def check_same_origin(headers: Mapping[bytes, bytes], any_host: bool) -> None:
    """For a service that has no keys, since any page can make a browser call localhost."""
    if any_host and _is_own_page(headers):
        return
    if _names_another_origin(headers):
        raise Forbidden("a page from another origin may not use a service that has no keys")
    # DNS rebinding: a site can point its own name at 127.0.0.1, and its requests are then same-origin.
    if not (any_host or _names_this_machine(_host(headers))):
        raise Forbidden("Host: a service that has no keys answers only as localhost, unless --allow-anonymous is given")


def check_own_page(headers: Mapping[bytes, bytes]) -> None:
    """For a session. SameSite alone would let another port or subdomain of the same site send its cookie."""
    if not _is_own_page(headers) and _names_another_origin(headers):
        raise Forbidden("a page from another origin may not use the console's session")


def _is_own_page(headers: Mapping[bytes, bytes]) -> bool:
    """This header is right even where a proxy has replaced Host."""
    return headers.get(b"sec-fetch-site") == b"same-origin"


def _names_another_origin(headers: Mapping[bytes, bytes]) -> bool:
    origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site", b"none")
    other_origin = origin is not None and origin.lower().partition(b"://")[2] != _host(headers)
    return other_origin or site not in (b"none", b"same-origin")


def _host(headers: Mapping[bytes, bytes]) -> bytes:
    return headers.get(b"host", b"localhost").lower()


@lru_cache(maxsize=16)
def _names_this_machine(host: bytes) -> bool:
    name = host[1:].partition(b"]")[0] if host.startswith(b"[") else host.partition(b":")[0]
    return is_loopback(name.decode("latin-1"))
