"""Which models and queues a key may see, and whose decisions.

What lies outside its scope is answered as if it did not exist.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from demur.errors import Forbidden, InvalidInput, NotFound, show, show_all

T = TypeVar("T")

DEFAULT_QUEUE = "default"  # The queue of a request that names none.
_QUEUE_NAME = re.compile(r"\w[\w.-]{0,63}")


def checked_queue(name: object, field: str = "queue") -> str:
    if not (isinstance(name, str) and _QUEUE_NAME.fullmatch(name)):
        cause = "a queue's name is 1 to 64 letters, digits or ._- and does not begin with . or -"
        raise InvalidInput(f"{show(name)} cannot name a queue: {cause}", field)
    return name


class UnknownModel(NotFound):
    """Its message names no other model. Only the HTTP layer knows which ones the key may hear of, and adds those."""

    def __init__(self, model: str) -> None:
        super().__init__(f"no model {show(model)}")

    def add_models(self, models: Iterable[str]) -> None:
        self.args = (f"{self}; the models are {show_all(models) or 'none'}",)


UnknownModel.code = NotFound.code  # Callers get the problem `not-found`.


@dataclass(frozen=True)
class Scope:
    """The one argument that limits a query. Whatever reads across models, or finds a row by its id, takes one."""

    models: tuple[str, ...] | None = None  # None means every model.
    actor: str | None = None  # Whose decisions, events and leases. None means everyone's.
    queues: tuple[str, ...] | None = None  # None means every queue. A name stands for that queue of every model.

    def covers(self, model: str) -> bool:
        """No model's name has a control character, and PostgreSQL would refuse a query with a NUL."""
        return model.isprintable() if self.models is None else model in self.models

    def queues_of(self, model: str) -> tuple[str, ...] | None:
        """None means every queue."""
        return self.queues if self.covers(model) else ()

    def covers_queue(self, model: str, queue: str) -> bool:
        return (own := self.queues_of(model)) is None or queue in own

    def covers_decision(self, model: str, caller: str) -> bool:
        return self.covers(model) and self.actor in (None, caller)

    def require(self, model: str) -> None:
        if not self.covers(model):
            raise UnknownModel(model)

    def only(self, model: str | None) -> "Scope":
        """Narrowed to the model that a request names, if it names one."""
        if model is None:
            return self
        self.require(model)
        return replace(self, models=(model,))

    def of_caller(self, caller: str | None) -> "Scope":
        """Narrowed to the caller that a request names, if it names one."""
        if caller is None:
            return self
        return replace(self, actor=caller) if self.actor in (None, caller) else replace(self, models=())

    def in_queue(self, queue: str | None) -> "Scope":
        """Narrowed to the queue that a request names, if it names one."""
        if queue is None:
            return self
        checked_queue(queue)
        if self.queues is not None and queue not in self.queues:
            raise Forbidden(f"this key may not use the queue {show(queue)}; its own are {show_all(self.queues)}")
        return replace(self, queues=(queue,))

    def visible(self, by_model: Mapping[str, T]) -> dict[str, T]:
        return {model: value for model, value in by_model.items() if self.covers(model)}

    @property
    def condition(self) -> str:
        """For a WHERE clause on a table with the column `model`. Its placeholders take `values`."""
        return _one_of("model", self.models)

    @property
    def values(self) -> tuple[str, ...]:
        return self.models or ()

    @property
    def case_condition(self) -> str:
        """As `condition`, on a table that also has the column `queue`. Its placeholders take `case_values`."""
        return f"{self.condition} AND {_one_of('queue', self.queues)}"

    @property
    def case_values(self) -> tuple[str, ...]:
        return self.values + (self.queues or ())


def _one_of(column: str, names: tuple[str, ...] | None) -> str:
    return "TRUE" if names is None else f"{column} IN ({','.join('?' * len(names)) or 'NULL'})"


EVERYTHING = Scope()
