"""When a reviewer's next known-answer case is due.

Each real case that they finish earns some credit, and their n-th known-answer case is due at a secret point between a
credit of n and of n + 1. So the places are unpredictable, but they are fixed in advance. That lets the length of the
queue, as this reviewer sees it, include the known-answer cases to come; and claiming a case again draws no new lot.
"""

from dataclasses import dataclass

from demur.db.database import Transaction, hashed_id

_MOST_PER_REAL_CASE = 1e6  # At a rate of 1, every known answer is due before the next real case.
_MOST_AHEAD = 10  # Of the schedule. So a time at a high rate does not stop the cases for long at a low one.
_OWN = "WHERE model = ? AND queue = ? AND reviewer = ?"


@dataclass(frozen=True)
class Schedule:
    key: tuple[object, ...]  # secret, and different for each model, queue and reviewer
    per_real_case: float
    credit: float
    done: int  # the known-answer cases that they have finished

    def due(self, real_cases: int) -> int:
        """How many more known-answer cases they get before the last of their next `real_cases` real ones."""
        whole, part = divmod(self.credit + self.per_real_case * real_cases, 1)
        reached = int(whole) + (hashed_id(self.key, int(whole)) / 2**63 < part)
        return max(reached - self.done, 0) if real_cases else 0


def read(tx: Transaction, model: str, queue: str, reviewer: str, rate: float) -> Schedule:
    secret = tx.value("SELECT value FROM secrets WHERE name = 'ids'")
    row = tx.one(f"SELECT credit, done FROM known_schedules {_OWN}", model, queue, reviewer)
    return Schedule((secret, model, queue, reviewer), _per_real_case(rate), *(row or (0.0, 0)))


def advance(tx: Transaction, model: str, queue: str, reviewer: str, rate: float, known: bool, waiting: int) -> None:
    """The reviewer has finished a case, and still has `waiting` known-answer cases that they were given.

    Credit is not saved up while there is no known answer left for them, or new ones would all come in a row.
    """
    key = model, queue, reviewer
    tx.insert("known_schedules", "model, queue, reviewer, credit, done", [(*key, 0.0, 0)], "ON CONFLICT DO NOTHING")
    ((credit, done),) = tx.run(f"SELECT credit, done FROM known_schedules {_OWN} FOR UPDATE", *key)
    credit, done = (credit, done + 1) if known else (credit + _per_real_case(rate), done)
    credit = float(min(max(credit, done - _MOST_AHEAD), done + waiting + 1))
    tx.send(f"UPDATE known_schedules SET credit = ?, done = ? {_OWN}", credit, done, *key)


def _per_real_case(rate: float) -> float:
    return rate / max(1 - rate, 1 / _MOST_PER_REAL_CASE)
