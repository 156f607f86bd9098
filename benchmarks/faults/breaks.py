"""Small patches that break the product on purpose, at least one for each check. They are applied only to a copy."""

from typing import NamedTuple

from benchmarks.faults.plans import Plan


class Break(NamedTuple):
    check: str  # the one that must catch it
    fault: str
    file: str  # under service/demur
    old: str
    new: str
    plan: Plan


def _round(kills: int, *disturbances: str) -> Plan:
    return Plan("PostgreSQL", kills, disturbances, namespaces=True)


_NOT_AWAITED = "import asyncio; {}; (lambda *call: asyncio.create_task(self._database.write(*call)))("
_EARLY_VERDICT = Break(
    "verdicts lost",
    "a verdict is answered before it is stored",
    "reviews/use_cases.py",
    "state, new_label = await self._verdicts.give(",
    "import asyncio; state, new_label = 'resolved', None; (lambda v: asyncio.create_task(self._verdicts.give(v)))(",
    _round(10, "database_crash"),
)

BREAKS = (
    Break(
        "decisions lost",
        "a commit does not wait for the standby",
        "db/postgres.py",
        "WHEN 'off' THEN set_config('synchronous_commit', 'on', true)",
        "WHEN 'on' THEN set_config('synchronous_commit', 'local', true)",
        _round(1, "failover"),
    ),
    Break(
        "decisions doubled",
        "an idempotency key is forgotten at once",
        "records/idempotency.py",
        "KEPT_SECONDS = 86_400",
        "KEPT_SECONDS = 0",
        _round(8, "failover", "frozen_replica"),
    ),
    _EARLY_VERDICT,
    Break(
        "verdicts doubled",
        "a late reviewer's verdict passes for a retry of another's",
        "reviews/leases.py",
        "if lease.matches(token, reviewer):",
        "if True:",
        _round(8),
    ),
    Break(
        "feedback lost",
        "feedback is answered before it is stored",
        "decisions/feedback_requests.py",
        "missing, new_labels = await self._database.write(",
        _NOT_AWAITED.format("missing, new_labels = [], []"),
        _round(10, "failover"),
    ),
    Break(
        "reviews under two leases",
        "a review is handed out again before its lease ends",
        "reviews/candidates.py",
        "OR lease_expires_at <= ?)",
        "OR lease_expires_at - 1.5 <= ?)",
        _round(5),
    ),
    Break(
        "reviews never answered",
        "a lease never lapses, so a claim whose answer was lost keeps its reviews",
        "reviews/candidates.py",
        "OR lease_expires_at <= ?)",
        "OR lease_expires_at + 86400 <= ?)",
        _round(8, "frozen_replica"),
    ),
    Break(
        "events skipped or repeated",
        "a follower that has fallen behind gets only the newest event",
        "events/outbox.py",
        "ORDER BY position LIMIT ?",
        "ORDER BY position DESC LIMIT least(?, 1)",
        _round(5),
    ),
    Break(
        "events never delivered",
        "a delivery that failed is not tried again",
        "events/webhooks.py",
        "    if response.succeeded:\n        return None",
        "    if True:\n        return None",
        _round(5),
    ),
    Break(
        "doubts accepted",
        "live thresholds are applied lower than they are stored",
        "rejection/rules.py",
        "scores.certainty <= self.thresholds[scores.top]",
        "scores.certainty + 1 <= self.thresholds[scores.top]",
        _round(5),
    ),
    Break(
        "doubts accepted",
        "a cost's threshold is too low",
        "rejection/rules.py",
        "scores.probabilities.max(axis=1) <= self.threshold,",
        "scores.probabilities.max(axis=1) + 0.2 <= self.threshold,",
        _round(5),
    ),
    Break(
        "answers of another version",
        "after a promotion, a replica goes on scoring with the old version",
        "predict/batcher.py",
        "self._model.bundle.score(",
        "vars(self._metrics).setdefault(self._model.name, self._model.bundle).score(",
        _round(3, "frozen_learner"),
    ),
    Break(
        "ledger sums that differ",
        "a replica that starts opens the promise's account afresh",
        "live/storage.py",
        '[row], "ON CONFLICT DO NOTHING")',
        '[row], "ON CONFLICT (id) DO UPDATE SET account = excluded.account")',
        _round(3),
    ),
    Break(
        "ledger sums that differ",
        "an audit's label is entered without its weight",
        "rejection/live/account.py",
        "self._move(sign / chances @ (known - guessed),",
        "self._move(sign * (known - guessed).sum(axis=0),",
        _round(3),
    ),
    Break(
        "counts that differ",
        "a review that was claimed twice stays in the count of open ones",
        "reviews/lifecycle.py",
        "review.kind: -1,",
        "review.kind: -(review.claims < 2),",
        _round(5),
    ),
    Break(
        "pushes lost or doubled",
        "a finished upload is swept away as an abandoned one",
        "registry/pushed/uploads.py",
        "SET state = ? WHERE id = ? AND state = 'open'",
        "SET state = ? WHERE id = ?",
        _round(3, "frozen_learner"),
    ),
    Break(
        "promotions lost or undone",
        "a replica that starts applies all of serving.toml again",
        "registry/last_file.py",
        "UPDATE model_settings SET file_digest = ?,",
        "UPDATE model_settings SET file_settings = '{}', file_digest = ?,",
        _round(12),
    ),
    Break(
        "half steps of the learner",
        "a version is stored as in shadow, and the settings are left as they were",
        "learning/changes.py",
        '    _revise(tx, run, current, {"shadow": version})\n',
        "",
        _round(15, "packet_loss", "frozen_replica"),
    ),
    Break(
        "unexpected errors",
        "a broken connection is not taken for an outage",
        "db/postgres.py",
        "    psycopg.OperationalError,\n",
        "",
        _round(1, "database_crash"),
    ),
    Break(
        "answers before their sync",
        "SQLite syncs only at checkpoints",
        "db/sqlite.py",
        '"synchronous", "FULL"',
        '"synchronous", "NORMAL"',
        Plan("sync trace"),
    ),
    _EARLY_VERDICT._replace(check="answers before their sync", plan=Plan("sync trace")),
)
