"""What the commands that call a running service share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option

from demur.errors import InvalidInput, Unauthenticated

if TYPE_CHECKING:
    from demur.client import Client

DEFAULT_URL = "http://127.0.0.1:8000"
_RETRY_SECONDS = 10  # Enough for a restart, and a wrong --url is still reported soon.

ServiceUrl = Annotated[str, Option("--url", envvar="DEMUR_URL", metavar="URL", help="The running service.")]
ServiceKey = Annotated[
    str | None, Option("--key", envvar="DEMUR_KEY", metavar="KEY", help="Prefer the variable: others can see options.")
]


@contextmanager
def connect(url: str, key: str | None) -> Iterator["Client"]:
    """Neither value is repeated in a message, since a URL may hold a password too."""
    from pydantic import HttpUrl, ValidationError

    from demur.client import Client

    try:
        address = str(HttpUrl(url))
    except ValidationError:
        raise InvalidInput(f"expected an address such as {DEFAULT_URL}", "--url") from None
    if key and not key.isascii():
        raise InvalidInput("has characters that no key has; copy it again", "--key")
    try:
        with Client(address, key, retry_seconds=_RETRY_SECONDS) as client:
            yield client
    except Unauthenticated:
        if key:
            raise
        raise Unauthenticated("the service needs a key: set DEMUR_KEY, or give --key") from None
