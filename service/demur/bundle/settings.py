"""serving.toml: how a model is served. A new setting is a field of `Settings` and a line in the template."""

import re
import tomllib
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError, model_validator

from demur.errors import BundleError, InvalidInput, first_problem
from demur.rejection.policy import Policy, Share, unknown_class

SETTINGS_FILE = "serving.toml"
LONGEST_LEASE_SECONDS = 86_400
LONGEST_WINDOW_SECONDS = LONGEST_DUE_SECONDS = 3660 * 86_400
MOST_GROUPED_FIELDS = 5
LONGEST_GUIDELINES = 50_000
_LONGEST_CLASS_NOTES = 200_000  # In all. Every revision of the settings stores them.
TEMPLATE = Path(__file__).with_name("serving.template.toml")  # what a new model gets; it shows every setting
_SWITCH = re.compile(rb"""(?m)^[ \t]*["']?review_everything["']?[ \t]*=[ \t]*["']?((?i:true|false))\b.*""")
_PROMOTION = re.compile(r"(?m)^# demur promote asked for this version again at .*\n")
_HINTS = {
    "Expected '='": "a policy is written as policy = { cost = 0.2 }",
    "Cannot overwrite": "that line sets a key for the second time, so remove one of the two",
}

Positive = Annotated[float, Field(gt=0, le=1e10)]
FieldName = Annotated[str, Field(min_length=1, max_length=200)]
DueSeconds = Annotated[float, Field(gt=0, le=LONGEST_DUE_SECONDS)]


class Webhook(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    url: HttpUrl
    secret_env: str = Field(min_length=1)


class Targets(BaseModel):
    """What alerts compare the live figures with. Targets change no decision."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    max_error_rate: Share | None = None
    max_reject_rate: Share | None = None
    max_class_reject_rates: dict[str, Share] = {}
    max_class_error_rates: dict[str, Share] = {}
    max_machine_error_rate: Share = 0.1
    max_wait_seconds: Positive = 14_400
    window_seconds: int = Field(86_400, ge=60, le=LONGEST_WINDOW_SECONDS)

    def check(self, classes: Sequence[str]) -> None:
        for key in ("max_class_reject_rates", "max_class_error_rates"):
            if unknown := [name for name in getattr(self, key) if name not in (*classes, "*")]:
                raise unknown_class(unknown[0], classes, f"targets.{key}")


class Learning(BaseModel):
    """What the learner does for this model. Without this table it does nothing."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    every_labels: int = Field(500, ge=1, le=10**9)
    promote: Literal["ask", "auto"] = "ask"
    recipe: Literal["light", "best"] = "light"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    version: int | None = Field(None, ge=1)
    shadow: int | None = Field(None, ge=1)
    policy: Policy | None = None  # None: the bundle's own default
    live: bool = False
    allow_request_policy: bool = True
    cost_range: tuple[Share, Share] = Field((0.0, 1.0), strict=False)
    audit_rate: Share = 0.02
    audits_per_day: int = Field(500, ge=1)
    audit_by_doubt: bool = True
    feedback: Literal["complaints", "complete"] = "complaints"
    novel_inputs: Literal["review", "flag"] = "review"
    missing_values: Literal["impute", "novel"] = "impute"
    review_everything: bool = False
    lease_seconds: float = Field(300, gt=0, le=LONGEST_LEASE_SECONDS)
    verdicts_needed: Literal[1, 2] = 1
    confirm_audits: bool = False
    known_answer_rate: Share = 0.0
    show_suggestion: bool = False
    guidelines: str = Field("", max_length=LONGEST_GUIDELINES)
    class_notes: dict[str, Annotated[str, Field(max_length=2000)]] = {}
    review_ttl_seconds: Positive | None = None
    due_seconds: DueSeconds | None = None
    when_overdue: Literal["wait", "escalate"] = "wait"
    max_priority: int | None = Field(None, gt=-(2**31), lt=2**31)
    max_queues: int = Field(50, ge=0, le=500)
    machine_seconds: float = Field(0, ge=0, le=LONGEST_LEASE_SECONDS)
    machine_audit_rate: Share | None = None  # None: `audit_rate`
    max_pending: int = Field(1_000_000, ge=0)
    when_full: Literal["refuse", "abstain"] = "refuse"
    retain_days: Positive | None = None
    managed_by: Literal["anyone", "file"] = "anyone"
    group_by: tuple[FieldName, ...] = Field((), strict=False, max_length=MOST_GROUPED_FIELDS)
    targets: Targets = Targets()
    learning: Learning | None = None
    webhooks: tuple[Webhook, ...] = Field((), strict=False)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cost_range[0] > self.cost_range[1]:
            raise ValueError("cost_range must be [lowest, highest]")
        if huge := [key for key, value in self if isinstance(value, int) and value >= 1 << 63]:
            raise ValueError(f"{huge[0]} is too large")
        if len(set(self.group_by)) != len(self.group_by):
            raise ValueError("group_by names a field twice")
        if not all(field.isprintable() for field in self.group_by):
            raise ValueError("a name in group_by has a character that cannot be printed")
        if sum(map(len, self.class_notes.values())) > _LONGEST_CLASS_NOTES:
            raise ValueError(f"class_notes may have {_LONGEST_CLASS_NOTES:,} characters in all")
        if self.learning and self.managed_by == "file":
            raise ValueError('learning changes shadow and version, so it cannot go with managed_by = "file"')
        if len({webhook.url for webhook in self.webhooks}) != len(self.webhooks):
            raise ValueError("two webhooks have the same url")
        return self

    def check_request_policy(self, policy: Policy, classes: Sequence[str] | None = None) -> None:
        if not self.allow_request_policy:
            raise InvalidInput("this model takes no policy from requests (allow_request_policy is false)", "policy")
        policy.check_cost_within(*self.cost_range, classes)


def parse_settings(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # A webhook's URL may hold a token, and monitors can read this message.
        problems = [{**p, "input": "…"} if p["loc"][:1] == ("webhooks",) else p for p in error.errors()]
        raise first_problem(problems) from None


def parse_file(path: Path, content: bytes) -> Settings:
    try:
        return parse_settings(tomllib.loads(StringIO(content.decode("utf-8-sig"), newline=None).read()))
    except (InvalidInput, ValueError, RecursionError) as error:
        hint = next((f"; {hint}" for message, hint in _HINTS.items() if message in str(error)), "")
        raise BundleError(f"{path}: {error}{hint}") from None


def read_settings(model_folder: Path) -> Settings:
    path = model_folder / SETTINGS_FILE
    try:
        return parse_file(path, path.read_bytes())
    except FileNotFoundError:
        return Settings()
    except OSError as error:
        raise BundleError(f"{path}: {error}") from None


def find_promotion(content: bytes) -> str | None:
    """The comment that `with_version` leaves when the file already names the version."""
    found = _PROMOTION.search(content.decode("utf-8-sig"))
    return found[0].strip() if found else None


def find_switch(content: bytes) -> tuple[bool, bytes]:
    """Whether a line turns the emergency switch on, and the other lines. It reads even a file that does not parse."""
    content = content.removeprefix(BOM_UTF8)
    return [value.lower() for value in _SWITCH.findall(content)[-1:]] == [b"true"], b" ".join(
        _SWITCH.sub(b"", content).split()
    )


def with_version(path: Path, version: int) -> bytes:
    """The content of this serving.toml, or else of the template, with `version` set and everything else unchanged.

    A service applies only what changes in the file, and its version may have been set through the API since. So a file
    that already names this version gets a comment with the time, which the service takes as a change of `version`.
    """
    content = (path if path.exists() else TEMPLATE).read_bytes()
    text = content.decode("utf-8-sig")
    # tomlkit gets only the keys above the first table, because it would regroup [[webhooks]] that stand apart.
    keys, *tables = re.split(r"(?m)^(?=[ \t]*\[)", text)
    keys, newline = _PROMOTION.sub("", keys), "\r\n" if "\r\n" in text else "\n"
    named = tomlkit.parse(keys).get("version")
    if named is None:  # tomlkit would end a new line with LF, whatever the others end with
        keys = f"version = 1{newline}{keys}"
    elif named == version and path.exists():
        keys = f"# demur promote asked for this version again at {datetime.now(UTC).isoformat()}{newline}{keys}"
    document = tomlkit.parse(keys)
    document["version"] = version
    return "".join([document.as_string(), *tables]).encode("utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8")
