"""Which comparison a model's settings stand for, and its stored sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import NamedTuple

import numpy as np

from demur.bundle.folder import Model
from demur.db.database import Transaction, hashed_id
from demur.registry import patches, revisions
from demur.registry.revisions import Revision
from demur.shadow.tally import LAYOUT, Tally, numbers

# A change to any of these starts the comparison again.
_DECIDING = ("version", "shadow", "policy", "cost_range", "novel_inputs", "missing_values")
_REVISIONS_AT_ONCE = 20


@dataclass(frozen=True)
class ComparisonKey:
    model: str
    served: int
    shadow: int
    revision: int
    since: float
    ended: bool  # The settings have changed, and this worker has yet to follow them.

    @property
    def id(self) -> int:
        return hashed_id(self.model, self.served, self.shadow, self.revision)


class Progress(NamedTuple):
    decisions: int = 0
    dropped: int = 0
    last_problem: str | None = None


def shadow_of(model: Model) -> int | None:
    """Without `version`, the highest version is served, and that may be the one that was named as the shadow."""
    return None if model.settings.shadow == model.version else model.settings.shadow


def identify(tx: Transaction, model: Model) -> ComparisonKey:
    """The comparison began with the latest unbroken run of revisions that decide as this served model does."""
    assert model.settings.shadow
    own = _deciding(patches.stored(model.settings))
    earlier = dropwhile(lambda each: _deciding(each.values) != own, _newest_first(tx, model.name))
    run = list(takewhile(lambda each: _deciding(each.values) == own, earlier))
    in_force = revisions.in_force(tx, model.name)
    first = run[-1] if run else in_force  # There is no run just after an older backup was restored.
    return ComparisonKey(model.name, model.version, model.settings.shadow, first.number, first.at, in_force not in run)


def progress(tx: Transaction, comparison: int) -> Progress:
    row = tx.one("SELECT decisions, dropped, last_problem FROM comparisons WHERE id = ?", comparison)
    return Progress(row[0], row[1], row[2] and row[2].decode()) if row else Progress()


def add_progress(tx: Transaction, identity: ComparisonKey, more: Progress) -> None:
    """Makes the comparison's row if it has none, and locks it."""
    problem = more.last_problem.encode(errors="replace") if more.last_problem else None
    row = (identity.id, identity.model, identity.served, identity.shadow, identity.revision, *more[:2], problem)
    add = """ON CONFLICT (id) DO UPDATE SET decisions = comparisons.decisions + excluded.decisions,
             dropped = comparisons.dropped + excluded.dropped,
             last_problem = coalesce(excluded.last_problem, comparisons.last_problem)"""
    tx.insert("comparisons", "id, model, served, shadow, revision, decisions, dropped, last_problem", [row], add)


def tallies(tx: Transaction, comparison: int) -> Tally:
    rows = tx.run("SELECT sums FROM shadow_tallies WHERE comparison = ? ORDER BY period", comparison)
    return np.frombuffer(b"".join(sums for (sums,) in rows), LAYOUT)


def add_tallies(tx: Transaction, comparison: int, more: Sequence[tuple[int, Tally]]) -> None:
    """Takes periods, and what to add to each. The caller has locked the comparison's row."""
    sums = {period: numbers(np.zeros((), LAYOUT)) for period, _ in more}
    query = "SELECT period, sums FROM shadow_tallies WHERE comparison = ? AND period IN (...)"
    stored = [(period, np.frombuffer(own, LAYOUT)) for period, own in tx.run_in(query, list(sums), comparison)]
    for period, tally in [*stored, *more]:
        sums[period] += numbers(tally)
    rows = [(comparison, period, own.tobytes()) for period, own in sums.items()]
    replace = "ON CONFLICT (comparison, period) DO UPDATE SET sums = excluded.sums"
    tx.insert("shadow_tallies", "comparison, period, sums", rows, replace)


def all_ids(tx: Transaction) -> list[int]:
    return [comparison for (comparison,) in tx.run("SELECT id FROM comparisons")]


def lock(tx: Transaction, comparison: int) -> bool:
    """False if the comparison has been removed."""
    return tx.one("SELECT 1 FROM comparisons WHERE id = ? FOR UPDATE", comparison) is not None


def remove_ended(tx: Transaction, limit: int) -> int:
    """Remove up to `limit` rows of the comparisons whose settings are no longer in force."""
    removed = 0
    for comparison, model, revision in tx.run("SELECT id, model, revision FROM comparisons ORDER BY id"):
        if removed < limit and _has_ended(tx, model, revision) and lock(tx, comparison):
            query = """DELETE FROM shadow_cases WHERE comparison = ? AND decision IN (
                           SELECT decision FROM shadow_cases WHERE comparison = ? LIMIT ?) RETURNING 1"""
            removed += len(tx.run(query, comparison, comparison, limit - removed))
            if removed < limit:
                tx.run("DELETE FROM shadow_tallies WHERE comparison = ?", comparison)
                tx.run("DELETE FROM comparisons WHERE id = ?", comparison)
                removed += 1
    return removed


def _has_ended(tx: Transaction, model: str, first: int) -> bool:
    since = [_deciding(each.values) for each in takewhile(lambda each: each.number >= first, _newest_first(tx, model))]
    return any(each != since[-1] for each in since)


def _deciding(values: patches.Values) -> list[object]:
    """A model that learns has more sums, and may take its labels from feedback."""
    return [*(values.get(key) for key in _DECIDING), "learning" in values and [values.get("feedback")]]


def _newest_first(tx: Transaction, model: str) -> Iterator[Revision]:
    before = None
    while page := revisions.newest(tx, model, _REVISIONS_AT_ONCE, before):
        yield from page
        before = page[-1].number
