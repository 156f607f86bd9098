"""The authorization code flow with PKCE (OpenID Connect Core 1.0, section 3.1; RFC 7636).

Authlib builds the request to sign in and checks the claims, and joserfc checks the signature. The provider's metadata
and keys are read anew at each sign-in. Those are rare, and so a new key works at once, and a withdrawn one stops.
"""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

import httpx
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import ExpiredTokenError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import BaseModel, ValidationError

from demur.auth.sign_on.addresses import check_private
from demur.auth.sign_on.claims import Account, find_claim, read_account
from demur.auth.sign_on.config import SignOnConfig
from demur.errors import InvalidInput, ProviderUnavailable, SignInFailed, first_problem, show
from demur.options import is_loopback

_SECONDS = 10  # For all the calls of one step. The console waits a little longer.
_CLOCK_SKEW_SECONDS = 120
# Never "none" or a shared secret, whatever the provider's metadata offers.
_ALGORITHMS = [*(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA", "Ed25519"]


class _Metadata(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class Provider:
    def __init__(self, config: SignOnConfig) -> None:
        self._config = config
        self._trusted = httpx.create_ssl_context()

    async def sign_in_url(self, redirect_uri: str, state: str, verifier: str, ask_again: bool) -> str:
        """With `ask_again`, the provider must ask who this is, even if it has a session of its own."""
        async with self._calling() as client:
            metadata = await self._metadata(client)
        url: str = prepare_grant_uri(
            *(metadata.authorization_endpoint, self._config.client_id, "code", redirect_uri),
            scope=self._config.scopes,
            state=state,
            nonce=_nonce(verifier),
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
            prompt="login" if ask_again else None,
        )
        return url

    async def account(self, redirect_uri: str, code: str, verifier: str) -> Account:
        """Trade the code for an ID token, and return whom it vouches for."""
        async with self._calling() as client:
            metadata = await self._metadata(client)
            tokens = await self._tokens(client, metadata, redirect_uri, code, verifier)
            claims = self._verified(tokens, _json(await client.get(metadata.jwks_uri)), metadata.issuer, verifier)
            # Some providers keep the ID token small, and give the rest only on request.
            if metadata.userinfo_endpoint and find_claim(claims, self._config.groups_claim) is None:
                bearer = {"authorization": f"Bearer {tokens.get('access_token')}"}
                more = _json(await client.get(metadata.userinfo_endpoint, headers=bearer))
                if more.get("sub") != claims["sub"]:
                    raise SignInFailed("the provider's user info is about another person than its ID token")
                claims = more | claims
        return read_account(claims, self._config.groups_claim)

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[httpx.AsyncClient]:
        use_proxy = not is_loopback(httpx.URL(self._config.issuer).host)
        try:
            async with (
                asyncio.timeout(_SECONDS),
                httpx.AsyncClient(verify=self._trusted, timeout=None, trust_env=use_proxy) as client,
            ):
                yield client
        except TimeoutError:
            raise ProviderUnavailable(f"the sign-on provider did not answer within {_SECONDS} s") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error) or type(error).__name__
            raise ProviderUnavailable(f"the sign-on provider cannot be reached ({cause})") from None

    async def _metadata(self, client: httpx.AsyncClient) -> _Metadata:
        document = _json(await client.get(f"{self._config.issuer}/.well-known/openid-configuration"))
        try:
            metadata = _Metadata.model_validate(document)
            for name, url in metadata:
                if isinstance(url, str):
                    check_private(url, name)
        except (ValidationError, InvalidInput) as error:
            cause = first_problem(error.errors()) if isinstance(error, ValidationError) else error
            raise ProviderUnavailable(f"the sign-on provider's metadata cannot be used: {cause}") from None
        if metadata.issuer.rstrip("/") != self._config.issuer:
            raise ProviderUnavailable(f"DEMUR_OIDC_ISSUER differs from the provider's own name, {metadata.issuer}")
        return metadata

    async def _tokens(
        self, client: httpx.AsyncClient, metadata: _Metadata, redirect_uri: str, code: str, verifier: str
    ) -> dict[str, Any]:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": redirect_uri,
            "code_verifier": verifier,
        }
        name, secret, auth = self._config.client_id, self._config.client_secret, httpx.Auth()
        if secret and "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
            auth = httpx.BasicAuth(quote(name, safe=""), quote(secret, safe=""))  # RFC 6749, section 2.3.1
        else:
            form |= {"client_id": name} | ({"client_secret": secret} if secret else {})
        tokens = _json(await client.post(metadata.token_endpoint, data=form, auth=auth), also=(400, 401, 403))
        if not isinstance(tokens.get("id_token"), str):
            cause = ", ".join(show(tokens[key]) for key in ("error", "error_description") if key in tokens)
            raise SignInFailed(f"the provider gave no ID token{cause and f': {cause}'}")
        return tokens

    def _verified(self, tokens: dict[str, Any], keys: Any, issuer: str, verifier: str) -> dict[str, Any]:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        expected = {
            "client_id": self._config.client_id,
            "nonce": _nonce(verifier),
            "access_token": tokens.get("access_token"),
        }
        options = {"iss": {"value": issuer}, "aud": {"value": self._config.client_id}}
        try:
            token = jwt.decode(tokens["id_token"], KeySet.import_key_set(keys), registry=registry)
            CodeIDToken(token.claims, token.header, options, expected).validate(leeway=_CLOCK_SKEW_SECONDS)
            # The leeway is for a token that seems to come from the future. It was made just now, so `exp` needs none.
            if token.claims["exp"] <= time.time():
                raise ExpiredTokenError("exp")
        except (JoseError, ValueError, KeyError, TypeError) as error:
            raise SignInFailed(f"the provider's ID token is not valid ({str(error).rstrip(': ')})") from None
        return token.claims


def _nonce(verifier: str) -> str:
    """A hash of the browser's secret, as section 15.5.2 of the specification suggests."""
    return hashlib.sha256(b"nonce:" + verifier.encode()).hexdigest()


def _json(response: httpx.Response, also: tuple[int, ...] = ()) -> dict[str, Any]:
    """`also` lists the statuses, other than 200, whose bodies are wanted."""
    try:
        document = response.json() if response.status_code in (200, *also) else None
    except ValueError:
        document = None
    if not isinstance(document, dict):
        path, status = response.url.path, response.status_code
        raise ProviderUnavailable(f"the sign-on provider gave no usable answer at {path} (status {status})")
    return document
