"""Scored decisions that wait for a label. A job finds their labels, so reviewing does no work for a shadow."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from demur.arrays import NO_LABEL
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.records import machine_labels
from demur.reviews import progress
from demur.shadow import comparisons, tally
from demur.shadow.costs import REJECTED, Costs
from demur.shadow.skill import OPINIONS

_PAGE = 5000  # Cases that one look checks.
_MOST_LABELS = 500  # Labels that one transaction counts.
_PAUSE = 0.01  # Lets requests write between two pages.
_BY_MACHINE = -2  # In place of a label: a machine has answered, so a person's label now has only an audit's chance.


class WaitingCase(NamedTuple):
    decision: str
    period: int
    rule: int
    review_cost: float
    served: int
    shadow: int
    chance: float
    opinions: bytes | None = None
    by_feedback: int = 0


_COLUMNS = ", ".join(WaitingCase._fields)
# The subqueries are scalar, so that no planner turns them into a join that reads a whole table.
_NEW_CHANCE = f"""served = {REJECTED}
    AND chance <> (SELECT audit_chance FROM machine_labels WHERE decision = own.decision)"""
_FIRST_LABEL = """SELECT label FROM history WHERE decision = own.decision AND action = 'resolved'
                  ORDER BY created_at, step LIMIT 1"""  # Later feedback resolves a review again.
_FEEDBACK = "(SELECT label FROM labels WHERE decision = own.decision AND source = 'feedback')"
_REMOVED = "(SELECT count(*) FROM requests WHERE id = substr(own.decision, 1, 32)) = 0"  # by retention
_SETTLED = f"""
    SELECT decision, CASE WHEN {_NEW_CHANCE} THEN {_BY_MACHINE}
        WHEN by_feedback = 1 THEN {_FEEDBACK}
        ELSE ({_FIRST_LABEL}) END
    FROM shadow_cases own WHERE comparison = ? AND decision > ? AND decision <= ? AND CASE
        WHEN {_NEW_CHANCE} THEN TRUE
        WHEN by_feedback = 1 THEN {_FEEDBACK} IS NOT NULL OR {_REMOVED}
        WHEN (SELECT settled_at IS NULL FROM reviews WHERE decision = own.decision) THEN FALSE
        WHEN served <> {REJECTED} OR decision < ? THEN TRUE
        ELSE (SELECT count(*) FROM verdicts WHERE decision = own.decision) > 0
            OR (SELECT count(*) FROM history WHERE decision = own.decision AND action = 'resolved') = 0
    END ORDER BY decision LIMIT {_MOST_LABELS}"""


def add(tx: Transaction, comparison: int, cases: Sequence[WaitingCase]) -> None:
    tx.insert("shadow_cases", f"comparison, {_COLUMNS}", [(comparison, *case) for case in cases])


def find_settled(tx: Transaction, comparison: int, after: str) -> tuple[dict[str, int], str]:
    """Looks at a page of cases. Returns the settled ones' labels, and where to go on: "" after the last page.

    A label is the one with which the review was resolved. Admins pick the decisions that someone complained of, so a
    later correction does not count, and a review that an admin settled counts only once the queue has reached it.
    """
    page = "SELECT decision FROM shadow_cases WHERE comparison = ? AND decision > ? ORDER BY decision LIMIT ?"
    ((last, size),) = tx.run(f"SELECT max(decision), count(*) FROM ({page}) page", comparison, after, _PAGE)
    if not size:
        return {}, ""
    model = tx.value("SELECT model FROM comparisons WHERE id = ?", comparison)
    rows = tx.run(_SETTLED, comparison, after, last, progress.reached(tx, model))
    labels = {decision: NO_LABEL if label is None else label for decision, label in rows}
    return labels, rows[-1][0] if len(rows) == _MOST_LABELS else last if size == _PAGE else ""


async def count_settled(database: AsyncDatabase, comparison: int, after: str = "", whole: bool = True) -> str:
    """Goes through the cases, and returns where to go on. Unless it is `whole`, a page without news ends it."""
    while True:
        labels, after = await database.read(find_settled, comparison, after)
        if labels:
            await database.write(count_labels, comparison, labels)
        if not (after and (labels or whole)):
            return after
        await asyncio.sleep(_PAUSE)


def count_labels(tx: Transaction, comparison: int, labels: Mapping[str, int]) -> None:
    """Move these cases into their tallies. One that another worker has already moved is left out."""
    if not comparisons.lock(tx, comparison):
        return
    groups = defaultdict(list)
    query = f"DELETE FROM shadow_cases WHERE comparison = ? AND decision IN (...) RETURNING {_COLUMNS}"
    for case in map(WaitingCase._make, tx.run_in(query, list(labels), comparison)):
        groups[case.period, case.rule, case.review_cost].append(case)
    query = "SELECT rules.id, policy, classes FROM rules JOIN bundles ON bundles.id = bundle WHERE rules.id IN (...)"
    rules = {rule: rest for rule, *rest in tx.run_in(query, list({rule for _, rule, _ in groups}))}

    more = []
    by_machine = machine_labels.of_all(tx, [decision for decision, label in labels.items() if label == _BY_MACHINE])
    for (period, rule, review_cost), own in groups.items():
        # Retention removes a rule only after its decisions, and those then have no label to put a cost on.
        policy, classes = map(json.loads, rules.get(rule, ("{}", "[]")))
        costs = Costs(classes, review_cost, policy.get("error_costs"))
        if answered := [case for case in own if case.decision in by_machine]:
            more.append((period, _follow_machine(tx, comparison, answered, by_machine, costs)))
        if settled := [case for case in own if case.decision not in by_machine]:
            truth = np.array([max(labels[c.decision], NO_LABEL) if classes else NO_LABEL for c in settled])
            more.append((period, tally.of_labels(_pairs(settled, [True] * len(settled)), costs, truth)))
    comparisons.add_tallies(tx, comparison, more)


def _follow_machine(
    tx: Transaction,
    comparison: int,
    cases: list[WaitingCase],
    given: Mapping[str, machine_labels.MachineLabel],
    costs: Costs,
) -> tally.Tally:
    """Counts these cases again with their audits' chances, and lets the audited ones wait on. Returns the difference.

    Those with and without an audit change at the same moment, so no reading depends on which of them were drawn.
    """
    after = [case._replace(chance=given[case.decision].audit_chance) for case in cases]
    audited = [bool(given[case.decision].audited) for case in cases]
    add(tx, comparison, list(compress(after, audited)))
    difference = tally.of_decisions(_pairs(after, audited), costs)
    tally.numbers(difference)[:] -= tally.numbers(tally.of_decisions(_pairs(cases, [True] * len(cases)), costs))
    return difference


def _pairs(cases: Sequence[WaitingCase], sent: Sequence[bool]) -> tally.Pairs:
    served, shadow, chance = map(np.array, zip(*((c.served, c.shadow, c.chance) for c in cases), strict=True))
    opinions = b"".join([case.opinions or b"" for case in cases])
    return tally.Pairs(served, shadow, chance, np.array(sent), np.frombuffer(opinions, OPINIONS) if opinions else None)
