"""What the database holds when a round has ended. It is read with SQL, so no replica's memory can cover for it."""

import json
from collections import defaultdict
from typing import NamedTuple

from demur.records import ids, results

CLASSES = ("bad", "good")


class Decision(NamedTuple):
    model: str
    version: int
    amount: float
    result: results.Result
    rule: dict
    is_live: bool
    audit_chance: float
    created_at: float


class Stored:
    def __init__(self, tx):
        """Decisions are under their public ids, and labels are names."""
        public = ids.IdMask(tx.value("SELECT value FROM secrets WHERE name = 'ids'"))
        self.decisions = {public(name): decision for name, decision in _decisions(tx)}
        verdicts = tx.run("SELECT decision, lease, label FROM verdicts")
        self.verdicts = [(public(name), lease, CLASSES[label]) for name, lease, label in verdicts]
        self.labels, self.feedback = {}, {}
        for name, source, label in tx.run("SELECT decision, source, label FROM labels"):
            (self.feedback if source == "feedback" else self.labels)[public(name)] = CLASSES[label]
        self.accounts = {model: json.loads(text) for model, text in tx.run("SELECT model, account FROM promises")}
        self.counts = {name: tx.value(f"SELECT {query}") or 0 for name, query in _COUNTS.items()}
        self.revisions, self.files = defaultdict(dict), defaultdict(lambda: defaultdict(bytes))
        for model, number, author, text in tx.run("SELECT model, revision, author, settings FROM revisions ORDER BY 2"):
            self.revisions[model][number] = json.loads(text) | {"by": author}
        for model, version, file, content in tx.run(_FILES):
            self.files[model, version][file] += content
        runs = tx.run(f"SELECT {', '.join(_RUN)} FROM learning_runs ORDER BY number")
        self.runs = [dict(zip(_RUN, run, strict=True)) for run in runs]

    def settings(self, model):
        return self.revisions[model][max(self.revisions[model])]


_COUNTS = {
    "accepted": "sum(accepted) FROM traffic_counts",
    "rejected": "sum(policy + novel_input + model_error + review_everything) FROM traffic_counts",
    "labels": "sum(labels) FROM label_counts WHERE source IN ('review', 'audit')",
    "feedback": "sum(labels) FROM label_counts WHERE source = 'feedback'",
    "verdicts": "sum(verdicts) FROM work_counts",
    "open reviews": "sum(value) FROM totals WHERE name IN ('review', 'audit')",
}
_FILES = "SELECT model, version, file, content FROM pushed_versions JOIN upload_chunks USING (upload) ORDER BY position"
_RUN = ("state", "base", "version", "watched", "promoted_at")
_REQUESTS = """SELECT requests.id, model, version, instances, results, thresholds, promise, created_at,
        coalesce(chance_floor, audit_chance), coalesce(chance_slope, 0)
    FROM requests JOIN bundles ON bundles.id = requests.bundle JOIN rules ON rules.id = rule"""


def _decisions(tx):
    for request, model, version, instances, packed, rule, promise, at, floor, slope in tx.run(_REQUESTS):
        for index, (row, result) in enumerate(zip(json.loads(instances), results.unpack(packed), strict=True)):
            chance = min(floor + slope * (1 - result.confidence), 1)
            made = Decision(model, version, row[0], result, json.loads(rule), promise is not None, chance, at)
            yield f"{request}-{index}", made
