"""serving.toml: how a model is served."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError, model_validator

from demur.errors import BundleError, InvalidInput, first_problem
from demur.rejection.policy import Policy, Share, unknown_class

SETTINGS_FILE = "serving.toml"
LONGEST_LEASE_SECONDS = 86_400
LONGEST_WINDOW_SECONDS = 3660 * 86_400

Positive = Annotated[float, Field(gt=0, le=1e10)]

_TEMPLATE = """\
# How this model is served. Every key is optional, and a running service picks up changes.

# The version to serve. Retraining adds a version, and `demur promote` puts it live. Without this key: the highest.
version = {version}

# policy = {{ cost = 0.2 }}       # for requests that bring none
# allow_request_policy = true
# cost_range = [0.0, 1.0]       # what a request's cost may be, as a share of the largest error cost
# novel_inputs = "review"       # or "flag": count them, but let the policy decide
# review_everything = false     # the emergency switch

# audit_rate = 0.02             # the chance that an accepted decision is checked by a reviewer
# audits_per_day = 500          # the chance falls as the day's audits near this
# lease_seconds = 300
# verdicts_needed = 1           # 2: two different reviewers; if they differ, a third
# show_suggestion = false       # true shows it for rejected decisions only, so audits are no longer blind
# max_pending = 1_000_000
# when_full = "refuse"          # 503; or "abstain": rejected, but not queued
# review_ttl_seconds = 86400    # default: never
# retain_days = 90              # default: forever

# [targets]                     # what alerts compare with; by default, the policy's bounds
# max_error_rate = 0.02
# max_reject_rate = 0.2
# max_class_reject_rates = {{ "*" = 0.3 }}
# max_class_error_rates = {{ "*" = 0.05 }}
# max_wait_seconds = 14400      # for the oldest review
# window_seconds = 86400        # what the gauges look back over

# [[webhooks]]
# url = "https://example.org/hook"
# secret_env = "HOOK_SECRET"    # the environment variable that holds the signing secret
"""


class Webhook(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    url: HttpUrl
    secret_env: str = Field(min_length=1)


class Targets(BaseModel):
    """What live figures are held against. They change no decision."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    max_error_rate: Share | None = None
    max_reject_rate: Share | None = None
    max_class_reject_rates: dict[str, Share] = {}
    max_class_error_rates: dict[str, Share] = {}
    max_wait_seconds: Positive = 14_400
    window_seconds: int = Field(86_400, ge=60, le=LONGEST_WINDOW_SECONDS)

    def check(self, classes: Sequence[str]) -> None:
        for key in ("max_class_reject_rates", "max_class_error_rates"):
            if unknown := [name for name in getattr(self, key) if name not in (*classes, "*")]:
                raise unknown_class(unknown[0], classes, f"targets.{key}")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    version: int | None = Field(None, ge=1)
    policy: Policy | None = None  # None: the bundle's own default
    allow_request_policy: bool = True
    cost_range: tuple[Share, Share] = Field((0.0, 1.0), strict=False)
    audit_rate: Share = 0.02
    audits_per_day: int = Field(500, ge=1)
    novel_inputs: Literal["review", "flag"] = "review"
    review_everything: bool = False
    lease_seconds: float = Field(300, gt=0, le=LONGEST_LEASE_SECONDS)
    verdicts_needed: Literal[1, 2] = 1
    show_suggestion: bool = False
    review_ttl_seconds: Positive | None = None
    max_pending: int = Field(1_000_000, ge=0)
    when_full: Literal["refuse", "abstain"] = "refuse"
    retain_days: Positive | None = None
    targets: Targets = Targets()
    webhooks: tuple[Webhook, ...] = Field((), strict=False)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cost_range[0] > self.cost_range[1]:
            raise ValueError("cost_range must be [lowest, highest]")
        if len({webhook.url for webhook in self.webhooks}) != len(self.webhooks):
            raise ValueError("two webhooks have the same url")
        return self

    def check_request_policy(self, policy: Policy, classes: Sequence[str] | None = None) -> None:
        if not self.allow_request_policy:
            raise InvalidInput("this model takes no policy from requests (allow_request_policy is false)", "policy")
        policy.check_cost_within(*self.cost_range, classes)


def read_settings(model_folder: Path) -> Settings:
    path = model_folder / SETTINGS_FILE
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return Settings()
    except ValidationError as error:
        raise BundleError(f"{path}: {first_problem(error.errors())}") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; a policy is written as policy = { cost = 0.2 }" if "Expected '='" in str(error) else ""
        raise BundleError(f"{path}: {error}{hint}") from None
    except (OSError, ValueError) as error:
        raise BundleError(f"{path}: {error}") from None


def pinned_to(version: int, text: str | None) -> str:
    """The text of a serving.toml with `version` set and the rest as it was. None gives a new, commented one."""
    if text is None:
        return _TEMPLATE.format(version=version)
    key = r"""^([ \t]*["']?version["']?[ \t]*=[ \t]*)[\w+]+"""
    changed, found = re.subn(key, rf"\g<1>{version}", text, count=1, flags=re.MULTILINE)
    return changed if found else f"version = {version}\n{text}"
