"""The settings that reviewing and retention need. They are stored, so that these work without the model's folder."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any

from demur.bundle.settings import Settings
from demur.db.database import Later, Transaction
from demur.registry.endpoints import save_webhooks


@dataclass(frozen=True)
class ReviewSettings:
    """Each field is a setting of the same name, and a column of the table `models`."""

    lease_seconds: float = 300
    show_suggestion: bool = False
    review_ttl_seconds: float | None = None
    retain_days: float | None = None
    when_overdue: str = "wait"
    machine_seconds: float = 0
    machine_audit_rate: float = 0
    confirm_audits: bool = False
    known_answer_rate: float = 0

    @classmethod
    def of(cls, settings: Settings) -> "ReviewSettings":
        values = {name: getattr(settings, name) for name in _NAMES}
        if settings.machine_audit_rate is None:
            values["machine_audit_rate"] = settings.audit_rate
        return cls(**values)


_NAMES = [field.name for field in fields(ReviewSettings)]
_FLAGS = {field.name for field in fields(ReviewSettings) if field.type is bool}  # These are stored as 0 or 1.
_COLUMNS = ", ".join(["name", *_NAMES])
_REPLACE = f"ON CONFLICT (name) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _NAMES)}"


def save_settings(tx: Transaction, model: str, settings: ReviewSettings, webhooks: Sequence[str]) -> None:
    values = (int(value) if isinstance(value, bool) else value for value in astuple(settings))
    tx.insert("models", _COLUMNS, [(model, *values)], _REPLACE)
    save_webhooks(tx, model, webhooks)


def all_settings(tx: Transaction) -> dict[str, ReviewSettings]:
    return {model: _parsed(row) for model, *row in tx.run(f"SELECT {_COLUMNS} FROM models")}


def settings_of(tx: Transaction, model: str) -> ReviewSettings:
    return ask_settings(tx, model)()


def ask_settings(tx: Transaction, model: str) -> Later[ReviewSettings]:
    rows = tx.send(f"SELECT {_COLUMNS} FROM models WHERE name = ?", model)
    return lambda: next((_parsed(row[1:]) for row in rows()), None) or ReviewSettings()


def _parsed(row: Sequence[Any]) -> ReviewSettings:
    values = dict(zip(_NAMES, row, strict=True))
    values.update({name: bool(values[name]) for name in _FLAGS})
    return ReviewSettings(**values)
