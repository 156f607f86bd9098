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
    "expired", "cancelled", "feedback", "erased", "overdue", "resolved_by_machine",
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
    guidelines_revision: int | None = Field(
        None,
        exclude_if=lambda value: value is None,
        description="Of a verdict: the guidelines that came with its case.",
    )


def add(
    tx: Transaction,
    decision: str,
    actor: str | None,
    action: Action,
    label: int | None = None,
    note: str | None = None,
    guidelines_revision: int | None = None,
) -> None:
    add_all(tx, [(decision, label)], actor, action, note, guidelines_revision)


def add_all(
    tx: Transaction,
    labels: Iterable[tuple[str, int | None]],
    actor: str | None,
    action: Action,
    note: str | None = None,
    guidelines_revision: int | None = None,
) -> None:
    now, text = tx.now(), None if note is None else note.encode()
    rows = [
        (decision, now, next(tx.steps), actor or None, action, label, text, guidelines_revision)
        for decision, label in labels
    ]
    tx.insert("history", "decision, created_at, step, actor, action, label, note, guidelines_revision", rows)


def of(tx: Transaction, decision: str, bundle: StoredBundle) -> list[HistoryEntry]:
    rows = tx.run(
        """SELECT created_at, actor, action, label, note, guidelines_revision FROM history WHERE decision = ?
           ORDER BY created_at, step""",
        decision,
    )
    return [
        HistoryEntry(
            at=at,
            actor=actor,
            action=action,
            label=bundle.class_name(label),
            note=note,
            guidelines_revision=revision,
            **_NOT_THE_FIRST,
        )
        for at, actor, action, label, note, revision in rows
    ]
