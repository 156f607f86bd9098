"""Reading a model's guidelines, and noting which revision of them goes with a claimed case."""

from collections.abc import Sequence

from demur.db.database import Transaction
from demur.guidelines import markdown
from demur.guidelines.shapes import GuidelinesAnswer
from demur.registry import revisions


def read(tx: Transaction, model: str, revision: int | None) -> GuidelinesAnswer:
    """Those in force, or those that were in force at this revision of the settings."""
    if revision is None:
        values = revisions.in_force(tx, model).values
        revision = tx.value("SELECT guidelines_revision FROM model_settings WHERE model = ?", model) or 0
    else:
        values = revisions.numbered(tx, model, revision).values
    text, notes = values.get("guidelines", ""), values.get("class_notes", {})
    return GuidelinesAnswer(revision=revision, guidelines=text, blocks=markdown.parse(text), class_notes=notes)


def note_claims(tx: Transaction, cases: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Notes the revision in force on each of these reviews, given by decision and model. Returns it by model.

    A verdict takes it from there, so that a change made while the case is open is not held against the reviewer.
    """
    query = "SELECT model, guidelines_revision FROM model_settings WHERE guidelines_revision >= 0 AND model IN (...)"
    in_force: dict[str, int] = dict(tx.run_in(query, sorted({model for _, model in cases})))
    for model, revision in in_force.items():
        decisions = [decision for decision, its_model in cases if its_model == model]
        tx.run_in("UPDATE reviews SET guidelines_revision = ? WHERE decision IN (...)", decisions, revision or None)
    return {model: revision for model, revision in in_force.items() if revision}
