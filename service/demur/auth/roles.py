"""Who is asking, and what their role allows."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Self

from demur.auth.scopes import Scope
from demur.errors import Forbidden

_scope = lru_cache(maxsize=256)(Scope)  # Every request asks for its key's.


class Role(StrEnum):
    CALLER = "caller"
    REVIEWER = "reviewer"
    MONITOR = "monitor"
    ADMIN = "admin"
    OWNER = "owner"


@dataclass(frozen=True)
class Principal:
    name: str  # The key's or the person's name. It is empty while the service is open.
    role: Role
    key_hash: str | None = None
    models: tuple[str, ...] | None = None  # None means every model.
    queues: tuple[str, ...] | None = None  # None means every queue.
    machine: bool = False  # A reviewer that is a program.

    @property
    def scope(self) -> Scope:
        return _scope(self.models, None if self.role is Role.ADMIN else self.name, self.queues)

    def may(self, *roles: Role) -> bool:
        """Whether it may do what one of these roles may. An owner may do all that a monitor may."""
        return self.role in roles or self.role is Role.ADMIN or (self.role is Role.OWNER and Role.MONITOR in roles)

    def may_somewhere(self, *roles: Role) -> bool:
        """As `may`, on at least one of its models. The two differ only for a person with several roles."""
        return self.may(*roles)

    def acting_as(self, *roles: Role, model: str | None = None) -> Self:
        """Who this is to a route for these roles. Raises `Forbidden` if it has none of them."""
        if not self.may(*roles):
            needed = " or ".join(dict.fromkeys([*roles, Role.ADMIN]))
            raise Forbidden(f"this needs a key with the role {needed}; this one's is {self.role}")
        return self


ANYONE = Principal("", Role.ADMIN)  # Everyone is this principal while the service is open.
