"""Which addresses may be given a code, a token or the client's secret."""

from contextlib import suppress
from urllib.parse import urlsplit

from demur.errors import InvalidInput, show
from demur.options import is_loopback


def check_private(url: str, name: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.hostname and (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))):
            return
    raise InvalidInput(f"expected an address that starts with https:// (or http:// on loopback), got {show(url)}", name)
