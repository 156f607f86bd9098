"""A promise's course, for its charts. Points are spaced by decisions, and more widely as the promise gets older."""

import json
from typing import Any, NamedTuple

from demur.db.database import Transaction
from demur.rejection.live.account import Account
from demur.rejection.live.control import STEP_ROWS, Control
from demur.rejection.rules import Rule

_POINTS_PER_DOUBLING = 64
_COLUMNS = "decisions, created_at, version, rejected, audits, audit_rate, sums, thresholds"


class Point(NamedTuple):
    decisions: int
    at: float
    version: int
    rejected: int
    audits: int
    audit_rate: float
    sums: list[list[float]]  # the excess, the base and the allowance; each has an entry per bound
    thresholds: dict[str, Any]


def is_due(before: int, after: int) -> bool:
    spacing = max((1 << after.bit_length()) // (2 * _POINTS_PER_DOUBLING), STEP_ROWS)
    return after // spacing > before // spacing


def of(at: float, version: int, control: Control, account: Account, rule: Rule, audit_rate: float) -> Point:
    sums = [each.round(2).tolist() for each in (account.excess, account.base, control.allowance(account))]
    return Point(account.decisions, at, version, account.rejected, account.audits, audit_rate, sums, rule.describe())


def add(
    tx: Transaction, promise: int, version: int, control: Control, account: Account, rule: Rule, audit_rate: float
) -> None:
    *numbers, sums, thresholds = of(tx.now(), version, control, account, rule, audit_rate)
    tx.insert("promise_points", f"promise, {_COLUMNS}", [(promise, *numbers, json.dumps(sums), json.dumps(thresholds))])


def read(tx: Transaction, promise: int) -> list[Point]:
    rows = tx.run(f"SELECT {_COLUMNS} FROM promise_points WHERE promise = ? ORDER BY decisions", promise)
    return [Point._make((*numbers, json.loads(sums), json.loads(thresholds))) for *numbers, sums, thresholds in rows]
