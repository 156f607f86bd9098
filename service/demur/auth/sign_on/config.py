"""The settings of single sign-on. They come from the environment, so that no process list shows the secret."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from demur.auth.sign_on.addresses import check_private
from demur.auth.sign_on.grants import Grant
from demur.errors import InvalidInput, first_problem

_GROUPS = "DEMUR_OIDC_GROUPS"


class _Variables(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=lambda name: f"DEMUR_OIDC_{name.upper()}")

    issuer: str
    client_id: str
    client_secret: str | None = None
    groups: str = "{}"
    groups_claim: str = "groups"
    scopes: str = "profile email"
    redirect_uri: str | None = None
    session_seconds: int = Field(36_000, ge=1, le=30 * 86_400)


VARIABLES = [str(each.alias) for each in _Variables.model_fields.values()]

_Grants = Annotated[list[Grant], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


@dataclass(frozen=True)
class SignOnConfig:
    issuer: str  # Without a slash at its end.
    client_id: str
    client_secret: str | None = field(repr=False)  # None for a public client, which PKCE alone protects.
    groups: Mapping[str, list[Grant]]
    groups_claim: str
    scopes: list[str]
    redirect_uri: str | None  # None: the address at which the browser has the console.
    session_seconds: int


def read_config(environment: Mapping[str, str]) -> SignOnConfig | None:
    """None if no variable is set. Half a configuration is an error, since ignoring it could leave the service open."""
    given = {
        name: text.strip() for name, text in environment.items() if name.startswith("DEMUR_OIDC_") and text.strip()
    }
    if not given:
        return None
    try:
        found = _Variables.model_validate(given)
    except ValidationError as error:
        raise first_problem(error.errors()) from None
    check_private(found.issuer, "DEMUR_OIDC_ISSUER")
    if found.redirect_uri:
        check_private(found.redirect_uri, "DEMUR_OIDC_REDIRECT_URI")
    return SignOnConfig(
        issuer=found.issuer.rstrip("/"),
        client_id=found.client_id,
        client_secret=found.client_secret,
        groups=_read_groups(found.groups),
        groups_claim=found.groups_claim,
        scopes=list(dict.fromkeys(["openid", *found.scopes.replace(",", " ").split()])),
        redirect_uri=found.redirect_uri,
        session_seconds=found.session_seconds,
    )


def _read_groups(value: str) -> dict[str, list[Grant]]:
    """`value` is a JSON object, or the path of a TOML or JSON file."""
    try:
        text = value if value.startswith("{") else Path(value).read_text(encoding="utf-8-sig")
        groups: dict[str, Any] = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        return TypeAdapter(dict[str, _Grants]).validate_python(groups)
    except OSError as error:
        raise InvalidInput(f"expected a JSON object, or a file's path; {value}: {error.strerror}", _GROUPS) from None
    except ValidationError as error:
        raise first_problem(error.errors(), _GROUPS) from None
    except ValueError as error:
        raise InvalidInput(f"cannot be read: {error}", _GROUPS) from None
