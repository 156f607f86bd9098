"""The stored runs of each model, and when a learner last looked at it."""

import sys
from dataclasses import astuple, dataclass, fields, replace
from typing import Self

from demur.db.database import Transaction
from demur.learning.job import Learnt
from demur.learning.plan import State, Step

_RECENT = 200


@dataclass(frozen=True)
class Run:
    """A row of `learning_runs`. The migration explains the columns."""

    model: str
    number: int
    state: State
    reason: str
    base: int
    counted: int
    counted_at_step: int
    started_at: float
    changed_at: float
    promoted_at: float | None = None
    version: int | None = None
    labels: int = 0
    learnt: Learnt | None = None
    watched: int = 0
    cut_short: int = 0
    holder: str | None = None
    lease_expires_at: float | None = None

    @property
    def is_open(self) -> bool:
        """A model has at most one such run."""
        return self.state in ("training", "shadow", "ready") or bool(self.watched)

    def after(self, step: Step, at: float, counted: int, watched: bool = False) -> Self:
        promoted_at = at if step.state == "promoted" and self.state != "promoted" else self.promoted_at
        moved = replace(self, state=step.state, reason=step.reason, watched=int(watched), promoted_at=promoted_at)
        return replace(moved, changed_at=at, counted_at_step=counted, holder=None, lease_expires_at=None)


_NAMES = [field.name for field in fields(Run)]
_COLUMNS = ", ".join(_NAMES)


def recent(tx: Transaction, model: str) -> list[Run]:
    """The last `_RECENT`, the newest first."""
    return _read(tx, model, None, _RECENT)


def last(tx: Transaction, model: str, up_to: int | None = None) -> Run | None:
    """The newest, of all or of those whose number is at most `up_to`."""
    return next(iter(_read(tx, model, up_to, 1)), None)


def _read(tx: Transaction, model: str, up_to: int | None, limit: int) -> list[Run]:
    query = f"SELECT {_COLUMNS} FROM learning_runs WHERE model = ? AND number <= ? ORDER BY number DESC LIMIT ?"
    rows = tx.run(query, model, sys.maxsize if up_to is None else up_to, limit)
    found = [dict(zip(_NAMES, row, strict=True)) for row in rows]
    for row in found:
        row["reason"], row["learnt"] = (
            row["reason"].decode(),
            row["learnt"] and Learnt.model_validate_json(row["learnt"]),
        )
    return [Run(**row) for row in found]


def open_models(tx: Transaction) -> list[str]:
    query = "SELECT model FROM learning_runs WHERE state IN ('training', 'shadow', 'ready') OR watched = 1"
    return [model for (model,) in tx.run(query)]


def save(tx: Transaction, run: Run) -> None:
    row = dict(zip(_NAMES, astuple(run), strict=True))
    row["reason"], row["learnt"] = run.reason.encode(errors="replace"), run.learnt and run.learnt.model_dump_json()
    changed = ", ".join(f"{name} = excluded.{name}" for name in _NAMES[2:])
    tx.insert("learning_runs", _COLUMNS, [tuple(row.values())], f"ON CONFLICT (model, number) DO UPDATE SET {changed}")


def forget(tx: Transaction, run: Run) -> None:
    tx.run("DELETE FROM learning_runs WHERE model = ? AND number = ?", run.model, run.number)


def renew(tx: Transaction, run: Run, seconds: float) -> bool:
    """False if the run is no longer its holder's."""
    query = "UPDATE learning_runs SET lease_expires_at = ? WHERE model = ? AND number = ? AND holder = ? RETURNING 1"
    return bool(tx.run(query, tx.now() + seconds, run.model, run.number, run.holder))


def note_visits(tx: Transaction, models: list[str]) -> None:
    rows = [(model, tx.now()) for model in sorted(models)]
    tx.insert("learner_visits", "model, seen_at", rows, "ON CONFLICT (model) DO UPDATE SET seen_at = excluded.seen_at")


def last_visit(tx: Transaction, model: str) -> float | None:
    seen_at: float | None = tx.value("SELECT seen_at FROM learner_visits WHERE model = ?", model)
    return seen_at
