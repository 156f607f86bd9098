"""Listing, counting and removing a model's examples."""

import re
from collections import Counter
from collections.abc import Sequence

from pydantic_core import from_json

from demur.auth.scopes import Scope
from demur.db.database import Transaction
from demur.examples.shapes import Example, ExampleCounts
from demur.registry.bundles import get_bundles
from demur.reviews import known_removal
from demur.shapes import check_cursor

_PAGE_BYTES = 8 << 20  # A page of pictures ends early.
_VERDICTS = """SELECT count(*), coalesce(sum(CASE WHEN verdicts.label = truth THEN 0 ELSE 1 END), 0)
    FROM known_cases JOIN verdicts ON decision = review WHERE model = ? AND digest = ?"""


def is_example_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{32}", text) is not None


def page(
    tx: Transaction, scope: Scope, model: str, known: bool | None, limit: int, cursor: str | None
) -> tuple[list[Example], str | None]:
    """Returns the examples after the cursor, in the order of their ids, and the next page's cursor if there is one."""
    check_cursor(cursor, is_example_id)
    query = f"""SELECT id, length(instance) + coalesce(length(context), 0) FROM examples
                WHERE model = ? AND id > ? AND {_only(known)} AND {_visible(scope)} ORDER BY id LIMIT ?"""
    following, shown, size = tx.run(query, model, cursor or "", *scope.case_values, limit + 1), [], 0
    for example, length in following[:limit]:
        if size < _PAGE_BYTES:
            shown.append(example)
            size += length
    return read(tx, model, shown), shown[-1] if len(following) > len(shown) else None


def read(tx: Transaction, model: str, ids: Sequence[str]) -> list[Example]:
    rows = tx.run_in(
        """SELECT bundle, id, digest, label, copies, known, decision, author, created_at, instance, context
           FROM examples WHERE model = ? AND id IN (...) ORDER BY id""",
        *(ids, model),
    )
    bundles, found = get_bundles(tx, [row[0] for row in rows]), []
    for bundle, example, digest, label, copies, known, decision, author, at, instance, context in rows:
        verdicts, missed = tx.run(_VERDICTS, model, digest)[0] if known else (0, 0)
        found.append(
            Example(
                id=example,
                version=bundles[bundle].version,
                instance=bundles[bundle].by_name(instance),
                context=from_json(context or b"null"),
                label=bundles[bundle].classes[label],
                copies=copies,
                known_answer=known,
                decision=decision,
                by=author or None,
                at=at,
                verdicts=verdicts,
                missed=missed,
            )
        )
    return found


def count(tx: Transaction, model: str) -> ExampleCounts:
    query = """SELECT bundle, label, count(*), sum(copies), sum(known) FROM examples WHERE model = ?
               GROUP BY bundle, label"""
    groups = tx.run(query, model)
    bundles = get_bundles(tx, [row[0] for row in groups])
    classes: Counter[str] = Counter()
    for bundle, label, examples, *_ in groups:
        classes[bundles[bundle].classes[label]] += examples
    rows, known = (int(sum(row[i] for row in groups)) for i in (3, 4))
    return ExampleCounts(examples=classes.total(), rows=rows, known_answers=known, classes=dict(classes.most_common()))


def remove(tx: Transaction, scope: Scope, model: str, ids: Sequence[str]) -> int:
    query = f"DELETE FROM examples WHERE model = ? AND {_visible(scope)} AND id IN (...) RETURNING id, digest, known"
    rows = tx.run_in(query, ids, model, *scope.case_values)
    known_removal.withdraw(tx, [(model, example, digest) for example, digest, known in rows if known])
    return len(rows)


def remove_some(tx: Transaction, scope: Scope, model: str, known: bool | None, limit: int) -> int:
    query = f"SELECT id FROM examples WHERE model = ? AND {_only(known)} AND {_visible(scope)} LIMIT ? FOR UPDATE"
    return remove(tx, scope, model, [example for (example,) in tx.run(query, model, *scope.case_values, limit)])


def _visible(scope: Scope) -> str:
    """An example that was made from a decision belongs to its queue. The placeholders take `scope.case_values`."""
    return f"(queue IS NULL OR ({scope.case_condition}))"


def _only(known: bool | None) -> str:
    return "TRUE" if known is None else f"known = {known:d}"
