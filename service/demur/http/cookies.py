"""The cookies of single sign-on.

They name no path. A browser then keeps them for the folder of the route that set them, which is /v1 under whatever
prefix a proxy adds. So two services on one host keep theirs apart, and Demur need not know its own address.
"""

from urllib.parse import unquote

from starlette.requests import cookie_parser
from starlette.responses import Response

from demur.auth.keys import hash_of
from demur.auth.sign_on.grants import Person
from demur.auth.sign_on.use_cases import SignOn
from demur.errors import Unauthenticated
from demur.http.decoding import Headers
from demur.http.origins import check_own_page

SESSION = "demur_session"
ATTEMPT = "demur_sign_in_"  # The attempt's state follows, so that two tabs can sign in at the same time.


def set_cookie(response: Response, name: str, value: str, seconds: int, secure: bool) -> None:
    """Strict is enough, because the provider sends the browser to the console's page, and that page makes the call."""
    response.set_cookie(name, value, max_age=seconds, path=None, secure=secure, httponly=True, samesite="strict")


def remove_cookie(response: Response, name: str) -> None:
    set_cookie(response, name, "", 0, secure=False)


def session_hash(headers: Headers) -> str | None:
    token = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(SESSION)
    return hash_of(token.encode()) if token else None


async def person_of(sign_on: SignOn, headers: Headers) -> Person | None:
    """None if the request has no session cookie.

    A browser's tabs share the cookie. So a tab names its person in a header, and is refused once another has signed in.
    """
    if (token_hash := session_hash(headers)) is None:
        return None
    check_own_page(headers)
    person, expected = await sign_on.identify(token_hash), headers.get(b"demur-person")
    if expected is not None and unquote(expected.decode("latin-1")) != person.name:
        raise Unauthenticated("someone else has signed in with this browser; sign in again")
    return person
