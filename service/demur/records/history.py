"""What happened to a decision: who did what, and when."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from demur.db.database import Transaction
from demur.registry.bundles import StoredBundle
from demur.shapes import ResponseBody

Action = Literal[
    "decided", "claimed", "released", "escalated", "verdict", "resolved", "corrected",
    "expired", "cancelled", "feedback", "erased", "overdue",
]  # fmt: skip
_NOT_THE_FIRST = {"version": None, "policy": None, "rule": None}


class HistoryEntry(ResponseBody):
    at: datetime
    actor: str | None  # None is the service itself, or a caller without a key.
    action: Action
    label: str | None
    note: str | None
    version: int | None = Field(description="With `policy` and `rule`: on the first entry, how the model decided.")
    policy: dict[str, Any] | None
    rule: dict[str, Any] | None


def add(
    tx: Transaction, decision: str, actor: str | None, action: Action, label: int | None = None, note: str | None = None
) -> None:
    add_all(tx, [(decision, label)], actor, action, note)


def add_all(
    tx: Transaction,
    labels: Iterable[tuple[str, int | None]],
    actor: str | None,
    action: Action,
    note: str | None = None,
) -> None:
    now, text = tx.now(), None if note is None else note.encode()
    rows = [(decision, now, next(tx.steps), actor or None, action, label, text) for decision, label in labels]
    tx.insert("history", "decision, created_at, step, actor, action, label, note", rows)


def of(tx: Transaction, decision: str, bundle: StoredBundle) -> list[HistoryEntry]:
    rows = tx.run(
        "SELECT created_at, actor, action, label, note FROM history WHERE decision = ? ORDER BY created_at, step",
        decision,
    )
    return [
        HistoryEntry(at=at, actor=actor, action=action, label=bundle.class_name(label), note=note, **_NOT_THE_FIRST)
        for at, actor, action, label, note in rows
    ]
