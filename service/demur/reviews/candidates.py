"""Finding the reviews that a reviewer may take next, in the order in which they are claimed.

The index `reviews_in_order` keeps each partition in order. One statement reads the head of every partition in a scope,
so the number of statements does not grow with the number of models or queues.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from demur.auth.scopes import Scope
from demur.db.database import Row, Transaction
from demur.reviews import lifecycle
from demur.reviews.lifecycle import Kind, Review

# After the priority come the deadline, the request and the row, exactly as in the index. A case without a deadline is
# last. Audits go by age alone, since a deadline could bias which of them are answered.
_AFTER_PRIORITY = """coalesce(CASE WHEN kind = 'review' THEN due_at END, 1e18),
    substr(decision, 1, 32), CAST(substr(decision, 34) AS BIGINT)"""
ORDER = f"priority DESC, {_AFTER_PRIORITY}"
_CANDIDATE = f"model, queue, kind, decision, -priority, {_AFTER_PRIORITY}"  # Those after the id sort as `ORDER` does.
_PARTITIONS_AT_ONCE = 100  # SQLite limits the parts of a UNION.

# The subqueries are scalar, so that no planner turns them into a join that reads a whole table.
_FREE = """state = 'pending' AND for_machine = ? AND (lease_expires_at IS NULL OR lease_expires_at <= ?)
    AND (verdicts_needed = 1 OR (SELECT count(*) FROM verdicts WHERE decision = reviews.decision AND reviewer = ?) = 0)
"""
_FRESH = (
    f"{_FREE} AND (skips = 0 OR (SELECT count(*) FROM skips WHERE decision = reviews.decision AND reviewer = ?) = 0)"
)
_NEXT_IN_PARTITION = f"WHERE model = ? AND queue = ? AND kind = ? AND {_FRESH} ORDER BY {ORDER} LIMIT ?"


class Partition(NamedTuple):
    """A model's reviews of one kind in one queue."""

    model: str
    queue: str
    kind: Kind


class Candidate(NamedTuple):
    """Candidates sort in the order in which they are claimed."""

    rank: Row
    decision: str
    partition: Partition


@dataclass(frozen=True)
class Candidates:
    """A review is free if nobody holds it and this reviewer has not judged it, and fresh if they never skipped it.

    Only the methods named `lock_` lock rows, since concurrent claims pass over what is locked.
    """

    tx: Transaction
    reviewer: str
    scope: Scope
    now: float
    machine: bool = False  # A machine sees only the reviews that are kept for machines, and a person only the others.

    def audit_share(self) -> float:
        """The share of audits among the open reviews."""
        query = f"SELECT name, sum(value) FROM totals WHERE {self.scope.condition} GROUP BY name"
        sizes = {name: int(size) for name, size in self.tx.run(query, *self.scope.values)}
        audits = sizes.get("audit", 0)
        return audits / max(audits + sizes.get("review", 0), 1)

    def heads(self) -> list[Candidate]:
        """The first fresh review of each partition that has one."""
        rows = self.tx.run(
            f"""WITH kinds AS (SELECT model, name AS kind FROM totals WHERE name IN ('review', 'audit')
                               AND {self.scope.condition} GROUP BY model, name HAVING sum(value) > 0),
                partitions AS (SELECT model, queue, kind FROM kinds JOIN queues USING (model)
                               UNION ALL SELECT model, 'default', kind FROM kinds)
                SELECT {_CANDIDATE} FROM reviews WHERE decision IN (
                    SELECT (SELECT decision FROM reviews WHERE model = own.model AND queue = own.queue
                            AND kind = own.kind AND {_FRESH} ORDER BY {ORDER} LIMIT 1)
                    FROM partitions own WHERE {self.scope.case_condition})""",
            *(*self.scope.values, *self._fresh, *self.scope.case_values),
        )
        return _in_order(rows)

    def first(self, heads: Sequence[Candidate], limit: int) -> list[Candidate]:
        """The first `limit` fresh reviews of each group. They lie behind that group's first `limit` heads."""
        best = _first_of_each_group(heads, limit)
        if limit == 1:
            return best
        rows = []
        for start in range(0, len(best), _PARTITIONS_AT_ONCE):
            part = best[start : start + _PARTITIONS_AT_ONCE]
            query = " UNION ALL ".join(
                [f"SELECT * FROM (SELECT {_CANDIDATE} FROM reviews {_NEXT_IN_PARTITION}) q"] * len(part)
            )
            rows += self.tx.run(query, *(value for head in part for value in (*head.partition, *self._fresh, limit)))
        return _first_of_each_group(_in_order(rows), limit)

    def skipped(self, limit: int) -> list[str]:
        """Free reviews, in the order in which this reviewer skipped them. Any other order would single out audits."""
        rows = self.tx.run(
            f"""SELECT decision FROM skips own WHERE reviewer = ?
                AND (SELECT {self.scope.case_condition} AND {_FREE} FROM reviews WHERE decision = own.decision)
                ORDER BY skipped_at LIMIT ?""",
            *(self.reviewer, *self.scope.case_values, *self._free, limit),
        )
        return [decision for (decision,) in rows]

    def lock_these(self, decisions: Sequence[str]) -> list[Review]:
        """Those that are still free, in the given order."""
        if not decisions:
            return []
        # IS TRUE hides the state from the planner, which might otherwise read the whole index of pending reviews.
        query = f"{lifecycle.SELECT} WHERE ({_FREE}) IS TRUE AND decision IN (...) FOR UPDATE SKIP LOCKED"
        found = {row[0]: Review(*row) for row in self.tx.run_in(query, decisions, *self._free)}
        return self._not_judged([found[decision] for decision in decisions if decision in found])

    def lock_next(self, partition: Partition, limit: int) -> list[Review]:
        query = f"{lifecycle.SELECT} {_NEXT_IN_PARTITION} FOR UPDATE SKIP LOCKED"
        rows = self.tx.run(query, *partition, *self._fresh, limit)
        return self._not_judged([Review(*row) for row in rows])

    def lock_held(self, lease_prefix: str, limit: int) -> list[Review]:
        """The reviews under this reviewer's live leases. Leases are random, so their order hides the audits."""
        rows = self.tx.run(
            f"""{lifecycle.SELECT} WHERE lease_expires_at > ?
                AND (holder = ? AND for_machine = ? AND substr(lease, 1, ?) = ?
                     AND {self.scope.case_condition}) IS TRUE
                ORDER BY lease LIMIT ? FOR UPDATE""",
            *(
                self.now,
                self.reviewer,
                int(self.machine),
                len(lease_prefix),
                lease_prefix,
                *self.scope.case_values,
                limit,
            ),
        )
        return [Review(*row) for row in rows]

    def _not_judged(self, reviews: list[Review]) -> list[Review]:
        """A locking query sees verdicts as they were when it began; this reviewer's may have been committed since."""
        query = "SELECT decision FROM verdicts WHERE reviewer = ? AND decision IN (...)"
        shared = [review.decision for review in reviews if review.verdicts_needed > 1]
        judged = {decision for (decision,) in self.tx.run_in(query, shared, self.reviewer)}
        return [review for review in reviews if review.decision not in judged]

    @property
    def _free(self) -> Row:
        return int(self.machine), self.now, self.reviewer

    @property
    def _fresh(self) -> Row:
        return *self._free, self.reviewer


def _in_order(rows: list[Row]) -> list[Candidate]:
    return sorted(Candidate(row[4:], row[3], Partition(*row[:3])) for row in rows)


def _first_of_each_group(candidates: Sequence[Candidate], limit: int) -> list[Candidate]:
    """The audits of each queue are a group, and all other reviews are one more."""
    seen: Counter[str | None] = Counter()
    first = []
    for each in candidates:
        group = each.partition.queue if each.partition.kind == "audit" else None
        seen[group] += 1
        if seen[group] <= limit:
            first.append(each)
    return first
