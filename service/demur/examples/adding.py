"""Storing examples. An example's id comes from its content, so storing it again changes nothing."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import from_json, to_json

from demur.auth.scopes import EVERYTHING, Scope
from demur.db.database import Row, Transaction
from demur.decisions import reading
from demur.errors import Conflict, InvalidInput
from demur.examples import stored
from demur.examples.shapes import AddedExamples
from demur.registry.bundles import StoredBundle, get_bundle
from demur.registry.review_settings import settings_of
from demur.reviews import known_answers, lifecycle

_COLUMNS = """model, bundle, author, created_at,
    id, digest, label, copies, known, suggestion, decision, queue, instance, context"""
_UPDATE = """ON CONFLICT (model, id) DO UPDATE SET bundle = excluded.bundle, label = excluded.label,
    copies = excluded.copies, known = excluded.known, suggestion = excluded.suggestion,
    instance = excluded.instance, context = excluded.context"""
_RECENT_REVIEWS = 20


@dataclass(frozen=True)
class NewExample:
    id: str
    digest: str
    label: int
    instance: bytes
    context: bytes | None
    copies: int = 1
    known: bool = False
    suggestion: int = -1
    decision: str | None = None  # These two are set if it is made from a decision.
    queue: str | None = None

    @property
    def row(self) -> Row:
        judging = self.label, self.copies, int(self.known), self.suggestion
        return self.id, self.digest, *judging, self.decision, self.queue, self.instance, self.context

    @classmethod
    def of(cls, bundle: StoredBundle, values: Sequence[Any], context: bytes | None, label: int) -> "NewExample":
        """A reviewer knows a case by its instance, or by its context if the instance is only scores."""
        context = None if context == b"null" else context
        whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
        digest = _hash(dict(zip(bundle.features, whole, strict=True)), bundle.score_only and from_json(context or b"0"))
        return cls(_hash(digest, bundle.classes[label]), digest, label, to_json(values), context)


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def add(tx: Transaction, bundle: StoredBundle, examples: Sequence[NewExample], author: str) -> AddedExamples:
    """Nothing is taken from a stored example: it stays a known answer, and keeps its context unless one is given."""
    # Uploads for one model take turns, so that they count rightly and cannot deadlock.
    tx.run("SELECT 1 FROM bundles WHERE model = ? ORDER BY version LIMIT 1 FOR UPDATE", bundle.model)
    merged = _merged(examples)
    query = "SELECT id, copies, known, suggestion, context, bundle FROM examples WHERE model = ? AND id IN (...)"
    before = {row[0]: row[1:] for row in tx.run_in(query, list(merged), bundle.model)}
    changed = []
    for new in merged.values():
        if new.id in before:
            copies, known, suggestion, context, its_bundle = before[new.id]
            kept = max(copies, new.copies), bool(known or new.known), new.context or context
            if kept == (copies, known, context):
                continue
            suggestion = suggestion if its_bundle == bundle.id and not new.known else new.suggestion
            changed.append(replace(new, copies=kept[0], known=kept[1], context=kept[2], suggestion=suggestion))
        else:
            changed.append(new)
    shared = bundle.model, bundle.id, author, tx.now()
    tx.insert("examples", _COLUMNS, [(*shared, *each.row) for each in changed], _UPDATE)
    marked = [each for each in merged.values() if each.known]
    return AddedExamples(
        added=len(merged) - len(before),
        updated=len(changed) - (len(merged) - len(before)),
        unchanged=len(merged) - len(changed),
        replaced=_replace_other_answers(tx, bundle, marked),
        warnings=_warnings(tx, bundle, [e for e in marked if e.id not in before or not before[e.id][3]], bool(marked)),
    )


def _merged(examples: Sequence[NewExample]) -> dict[str, NewExample]:
    """Equal rows become one example with copies."""
    copies: Counter[str] = Counter()
    first: dict[str, int] = {}
    for i, each in enumerate(examples):
        copies[each.id] += each.copies
        if each.known and examples[earlier := first.setdefault(each.digest, i)].label != each.label:
            cause = f"is the same as instances[{earlier}], but has another label; a known answer needs one right label"
            raise InvalidInput(cause, f"instances[{i}]")
    return {each.id: replace(each, copies=copies[each.id]) for each in examples}


def _replace_other_answers(tx: Transaction, bundle: StoredBundle, known: Sequence[NewExample]) -> int:
    """A case has one right answer, the latest. Returns how many known answers said otherwise."""
    names = {each.digest: bundle.classes[each.label] for each in known}
    query = "SELECT id, digest, bundle, label FROM examples WHERE model = ? AND known = 1 AND digest IN (...)"
    rows = tx.run_in(query, list(names), bundle.model)
    bundles = {each: get_bundle(tx, each) for each in {row[2] for row in rows}}
    wrong = [example for example, digest, own, label in rows if bundles[own].classes[label] != names[digest]]
    stored.remove(tx, EVERYTHING, bundle.model, wrong)
    known_answers.relabel(tx, bundle.model, names)
    return len(wrong)


def _warnings(tx: Transaction, bundle: StoredBundle, had_no_context: Sequence[NewExample], known: bool) -> list[str]:
    if not known:
        return []
    query = """SELECT context IS NOT NULL AND context <> ? FROM reviews WHERE model = ? AND {} AND kind <> 'known'
               ORDER BY decision DESC LIMIT ?"""
    recent = [
        has_context
        for state in ("settled_at IS NULL", "settled_at IS NOT NULL AND state = 'resolved'")
        for (has_context,) in tx.run(query.format(state), b"null", bundle.model, _RECENT_REVIEWS)
    ]
    warnings = []
    if recent and all(recent) and any(each.context is None for each in had_no_context):
        warnings.append("real cases come with a context and these known answers have none, so reviewers can tell")
    if recent and not any(recent) and any(each.context for each in had_no_context):
        warnings.append("these known answers have a context and real cases come with none, so reviewers can tell")
    if not settings_of(tx, bundle.model).known_answer_rate:
        warnings.append("reviewers get no known answer until the model's known_answer_rate is set, such as to 0.02")
    return warnings


def add_decision(tx: Transaction, decision: str, scope: Scope, author: str) -> tuple[str, str]:
    """Make a known answer from a settled decision. Returns its model and its id."""
    found = reading.locate(tx, decision, scope, lock=True)
    review = lifecycle.find(tx, decision, lock=True)
    read, (instance, context) = reading.read(tx, decision, scope, True), reading.sent(tx, found, review)
    bundle, name = found.bundle, read.feedback or read.label
    if review and review.is_open:
        raise Conflict("this decision still waits for a reviewer or an admin; settle it first")
    if read.decided_by == "machine" and read.feedback is None:
        raise Conflict("only a machine has labelled this decision; confirm or correct its label first")
    if name is None:
        raise Conflict("this decision has no label; give it one first")
    if instance is None:
        raise Conflict("this decision's instance was erased, or removed by retention")
    if bundle.score_only and context is None:
        raise Conflict("this decision has only scores and no context, so a reviewer would have nothing to judge")
    new = NewExample.of(bundle, instance, to_json(context), bundle.classes.index(name))
    new = replace(new, id=_hash(decision), decision=decision, queue=found.queue)
    new = replace(new, known=True, suggestion=found.result.suggestion)
    add(tx, bundle, [new], author)

    seen_by = {author, *(entry.actor for entry in read.history)} - {None, ""}
    seen = [(bundle.model, new.digest, reviewer, new.id, decision) for reviewer in seen_by]
    tx.insert("known_cases", "model, digest, reviewer, example, made_from", seen, "ON CONFLICT DO NOTHING")
    return bundle.model, new.id
