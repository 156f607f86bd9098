"""Each model's settings, as numbered revisions. The newest is in force on every replica."""

import json
from contextlib import suppress
from dataclasses import dataclass

from demur.bundle.settings import parse_settings
from demur.db.database import Row, Transaction
from demur.errors import InvalidInput, NotFound, StaleRevision, show
from demur.registry.patches import GUIDELINES, Values
from demur.registry.review_settings import ReviewSettings, save_settings

_COLUMNS = "revision, created_at, author, note, settings"


@dataclass(frozen=True)
class Revision:
    number: int
    at: float
    author: str
    note: str | None
    values: Values


def numbers(tx: Transaction) -> dict[str, int]:
    """Each model's revision in force."""
    return dict(tx.run("SELECT model, revision FROM model_settings WHERE revision > 0"))


def newest(tx: Transaction, model: str, limit: int, before: int | None = None) -> list[Revision]:
    query = f"SELECT {_COLUMNS} FROM revisions WHERE model = ? AND revision < ? ORDER BY revision DESC LIMIT ?"
    return [_revision(row) for row in tx.run(query, model, before or 1 << 62, limit)]


def find(tx: Transaction, model: str) -> Revision | None:
    """The revision in force. A model has none until it first loads."""
    return next(iter(newest(tx, model, 1)), None)


def in_force(tx: Transaction, model: str) -> Revision:
    if revision := find(tx, model):
        return revision
    raise NotFound(f"no model {show(model)} has ever been loaded, so it has no settings")


def numbered(tx: Transaction, model: str, number: int) -> Revision:
    found = newest(tx, model, 1, number + 1)
    if not found or found[0].number != number:
        raise NotFound(f"the model {show(model)} has no revision {number}")
    return found[0]


def start(tx: Transaction, model: str) -> None:
    """Make sure that the model has its row, at revision 0 if it is new. `add` needs it."""
    tx.insert("model_settings", "model, revision, file_settings", [(model, 0, "{}")], "ON CONFLICT DO NOTHING")


def lock(tx: Transaction, model: str) -> None:
    """Until the commit, nobody else changes the model's settings, its learning runs or its version numbers."""
    tx.run("SELECT 1 FROM model_settings WHERE model = ? FOR UPDATE", model)


def add(tx: Transaction, model: str, after: int, values: Values, author: str, note: str | None = None) -> Revision:
    """Put `values` in force, unless `after` is no longer the revision in force. The caller has checked them."""
    revision = add_for_versions(tx, model, after, values, author, note)
    save_derived(tx, model, values)
    return revision


def add_for_versions(
    tx: Transaction, model: str, after: int, values: Values, author: str, note: str | None
) -> Revision:
    """As `add`, if only `version` and `shadow` differ. No row is derived from those, so a disabled webhook stays so."""
    query = "UPDATE model_settings SET revision = revision + 1 WHERE model = ? AND revision = ? RETURNING revision"
    if not tx.run(query, model, after):
        raise stale(after, in_force(tx, model))
    _note_guidelines(tx, model, after + 1, values)
    row = (after + 1, tx.now(), author, note.encode() if note else None, json.dumps(values))
    tx.insert("revisions", f"model, {_COLUMNS}", [(model, *row)])
    return _revision(row)


def _note_guidelines(tx: Transaction, model: str, number: int, values: Values) -> None:
    """The guidelines' revision is the last one that changed them or the class notes, or 0 if that removed them."""
    before = current.values if (current := find(tx, model)) else {}
    if any(values.get(key) != before.get(key) for key in GUIDELINES):
        revision = number if any(values.get(key) for key in GUIDELINES) else 0
        tx.run("UPDATE model_settings SET guidelines_revision = ? WHERE model = ?", revision, model)


def stale(expected: int, current: Revision) -> StaleRevision:
    cause = f"the settings are at revision {current.number}, not {expected}"
    return StaleRevision(f"{cause}; read them again, and check that your change is still right")


def save_derived(tx: Transaction, model: str, values: Values) -> None:
    """Write the rows that reviewing, retention and webhooks read."""
    # If the values cannot be parsed, a newer release saved them, and has already updated these rows.
    with suppress(InvalidInput):
        settings = parse_settings(values)
        save_settings(tx, model, ReviewSettings.of(settings), [str(hook.url) for hook in settings.webhooks])


def _revision(row: Row) -> Revision:
    number, at, author, note, values = row
    return Revision(number, at, author, note and note.decode(), json.loads(values))
