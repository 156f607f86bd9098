"""What a person may do. Each of their groups grants a role on some models and queues, and on no others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from demur.auth.roles import Principal, Role
from demur.auth.scopes import Scope, checked_queue
from demur.errors import Forbidden, InvalidInput, show

_Names = Annotated[list[str], Field(min_length=1)]
_EVERY: Sequence[str | None] = [None]
_STRONGEST_FIRST = (Role.ADMIN, Role.OWNER, Role.MONITOR, Role.REVIEWER)


class Grant(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    role: Literal["reviewer", "monitor", "owner", "admin"]  # A caller is a program, and has a key.
    models: _Names | None = Field(None, description="Null means every model.")
    queues: _Names | None = Field(None, description="Null means every queue.")

    @field_validator("queues")
    @classmethod
    def _check_queues(cls, names: list[str] | None) -> list[str] | None:
        try:
            return names and [checked_queue(name) for name in names]
        except InvalidInput as error:
            raise ValueError(error.cause) from None

    @property
    def scope(self) -> Scope:
        return Scope(_union([self.models]), None, _union([self.queues]))

    def allows(self, *roles: Role) -> bool:
        return Principal("", Role(self.role)).may(*roles)


@dataclass(frozen=True)
class JointScope(Scope):
    """What lies in one of `parts`. Someone with one queue of claims and another of refunds has two queues, not four."""

    parts: tuple[Scope, ...] = ()

    def queues_of(self, model: str) -> tuple[str, ...] | None:
        named, granted = super().queues_of(model), _union(part.queues_of(model) for part in self.parts)
        if named is None or granted is None:
            return granted if named is None else named
        return tuple(queue for queue in named if queue in granted)

    @property
    def case_condition(self) -> str:
        return f"{super().case_condition} AND ({' OR '.join(part.case_condition for part in self.parts)})"

    @property
    def case_values(self) -> tuple[str, ...]:
        return super().case_values + tuple(value for part in self.parts for value in part.case_values)


@dataclass(frozen=True)
class Person(Principal):
    """Someone with a session, whose token's hash is `key_hash`.

    `models` and `queues` are those of all the grants together. `role` is the strongest that holds on all of those, or
    reviewer if none does. A route gets the person from `acting_as`, with only the grants that count for that route.
    """

    grants: tuple[Grant, ...] = ()

    @classmethod
    def holding(cls, name: str, token_hash: str | None, grants: Sequence[Grant]) -> Self:
        role = next((role for role in _STRONGEST_FIRST if _holds_throughout(grants, role)), Role.REVIEWER)
        models, queues = _union(each.models for each in grants), _union(each.queues for each in grants)
        return cls(name, role, token_hash, models, queues, grants=tuple(grants))

    @property
    def scope(self) -> Scope:
        return JointScope(self.models, super().scope.actor, self.queues, tuple(each.scope for each in self.grants))

    def may(self, *roles: Role) -> bool:
        return _holds_throughout(self.grants, *roles)

    def may_somewhere(self, *roles: Role) -> bool:
        return any(each.allows(*roles) for each in self.grants)

    def acting_as(self, *roles: Role, model: str | None = None) -> Self:
        grants = [each for each in self.grants if each.allows(*roles)]
        if model is not None:
            grants = [each.model_copy(update={"models": [model]}) for each in grants if each.scope.covers(model)]
        if not grants:
            needed = " or ".join(dict.fromkeys([*roles, Role.ADMIN]))
            where = "" if model is None else f" for the model {show(model)}"
            raise Forbidden(f"this needs the role {needed}{where}, and none of your groups gives it")
        return self.holding(self.name, self.key_hash, grants)


def _holds_throughout(grants: Sequence[Grant], *roles: Role) -> bool:
    """Whether each model and queue of any grant is also in a grant that allows one of these roles."""
    allowing = [each for each in grants if each.allows(*roles)]
    return all(
        any(_includes(each.models, model) and _includes(each.queues, queue) for each in allowing)
        for grant in grants
        for model, queue in product(grant.models or _EVERY, grant.queues or _EVERY)
    )


def _includes(names: list[str] | None, name: str | None) -> bool:
    """None stands for every name, on both sides."""
    return names is None or name in names


def _union(lists: Iterable[Sequence[str] | None]) -> tuple[str, ...] | None:
    joined: set[str] = set()
    for names in lists:
        if names is None:
            return None
        joined.update(names)
    return tuple(sorted(joined))
