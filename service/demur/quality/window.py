"""Reading one model's counts over a window of time."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from demur.arrays import NO_LABEL
from demur.db.database import Row, Transaction
from demur.records import cohorts, counts
from demur.records.buckets import DAY, HOUR, MINUTE, TIERS, floor_to
from demur.records.cohorts import Cohort
from demur.records.counts import DOUBTS, LABELS, TRAFFIC, WORK, Outcome
from demur.records.labels import AUDIT_WITH_FEEDBACK, DISPUTED, RECHECKED
from demur.reviews import queue

Sums = Mapping[str, float]

BY_DOUBT = "audit_by_doubt"  # The source of the rows that count the audits again, with the sums of `DOUBTS`.

_STEPS = (MINUTE, 5 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY)
_MOST_STEPS = 60


@dataclass(frozen=True)
class Traffic:
    cohort: Cohort
    auditable: bool
    sums: Sums


@dataclass(frozen=True)
class Labels:
    cohort: Cohort
    source: str
    true_class: str | None
    outcome: Outcome
    sums: Sums


@dataclass(frozen=True)
class Window:
    since: int
    until: float
    traffic: list[Traffic]  # by cohort and band of the audit chance
    labels: list[Labels]
    work: Mapping[str, Sums]  # by reviewer

    @property
    def classes(self) -> list[str]:
        """Of every version with decisions in it."""
        return list(dict.fromkeys(name for row in self.traffic for name in row.cohort.classes))

    def only(self, keep: Callable[[Cohort], bool]) -> "Window":
        """The decisions and labels of some cohorts. Reviewers' work is not told apart."""
        traffic = [row for row in self.traffic if keep(row.cohort)]
        return replace(self, traffic=traffic, labels=[row for row in self.labels if keep(row.cohort)])


@dataclass(frozen=True)
class Step:
    start: int
    traffic: list[Traffic]
    audits: list[Labels]
    verdicts: float


@dataclass(frozen=True)
class Flow:
    """The queue now, and what went through it in the last hour."""

    depth: queue.Depth
    oldest_audit_seconds: float
    arrivals: float
    resolved: float
    withdrawn: float
    working_seconds: float  # since the first of those reviews was resolved


def read(tx: Transaction, model: str, version: int | None, seconds: float) -> Window:
    now, bundles = tx.now(), _bundles(tx, model, version)
    since = TIERS.start_of(seconds, now)
    traffic = sorted(TRAFFIC.read(tx, bundles, since, ["bundle", "band"]), key=lambda r: -bundles[r[0][0]].version)
    labels = LABELS.read(tx, bundles, since, ["bundle", "source", "label", "result"])
    by_doubt = DOUBTS.read(tx, bundles, since, ["bundle", "result"])
    labels += [((bundle, BY_DOUBT, NO_LABEL, result), sums) for (bundle, result), sums in by_doubt]
    work = {reviewer: sums for (reviewer,), sums in WORK.read(tx, bundles, since, ["reviewer"])}
    return Window(since, now, _traffic(bundles, traffic), _labels(bundles, labels), work)


def since_each(tx: Transaction, model: str, version: int | None, starts: Sequence[int]) -> Iterator[Window]:
    """The decisions and labels from each of these times until now. They are starts of buckets, the latest first."""
    now, bundles = tx.now(), _bundles(tx, model, version)
    place = f"CASE {' '.join(f'WHEN bucket >= {start:d} THEN {i}' for i, start in enumerate(starts))} END"
    traffic = _running(TRAFFIC.read(tx, bundles, starts[-1], [place, "bundle", "band"]))
    labels = _running(LABELS.read(tx, bundles, starts[-1], [place, "bundle", "source", "label", "result"]))
    for start in starts:
        yield Window(start, now, _traffic(bundles, next(traffic)), _labels(bundles, next(labels)), {})


def _running(rows: Iterable[tuple[Row, Sums]]) -> Iterator[Iterable[tuple[Row, Sums]]]:
    """For 0, 1, 2 and so on: the sums of the rows whose first key is at most that, by their other keys."""
    by_place = defaultdict(list)
    for (place, *keys), sums in rows:
        by_place[place].append((tuple(keys), sums))
    totals: dict[Row, Sums] = {}
    for place in count():
        for key, sums in by_place[place]:
            totals[key] = {name: amount + totals[key][name] for name, amount in sums.items()} if key in totals else sums
        yield totals.items()


def _traffic(bundles: Mapping[int, Cohort], rows: Iterable[tuple[Row, Sums]]) -> list[Traffic]:
    return [Traffic(bundles[bundle], band != counts.NO_CHANCE, sums) for (bundle, band), sums in rows]


def _labels(bundles: Mapping[int, Cohort], rows: Iterable[tuple[Row, Sums]]) -> list[Labels]:
    return [
        Labels(bundles[bundle], source, _class(bundles[bundle], label), Outcome(result), sums)
        for (bundle, source, label, result), sums in rows
        if sums["labels"] > 0  # else all were replaced, and the other sums are rounding
    ]


def step_for(seconds: float) -> int:
    """The length of one step of the chart. It is a multiple of the longest bucket in the window."""
    least = max(seconds / _MOST_STEPS, TIERS.span_at(seconds))
    return next((step for step in _STEPS if step >= least), math.ceil(least / DAY) * DAY)


def series(tx: Transaction, model: str, version: int | None, window: Window, step: int) -> list[Step]:
    """The first step may begin before the window, but counts only what lies in it."""
    bundles, since, start = _bundles(tx, model, version), window.since, f"bucket / {step} * {step}"
    traffic_sums = ("accepted", *counts.REASONS, "reviews", "audits", "weights", "expecting", "expected_errors")
    traffic = TRAFFIC.read(tx, bundles, since, [start, "bundle", "band"], traffic_sums)
    sources = "audit", "feedback", AUDIT_WITH_FEEDBACK, DISPUTED, RECHECKED
    by, of_audits = [start, "bundle", "result", "source"], f"source IN ({', '.join(map(repr, sources))})"
    audits = LABELS.read(tx, bundles, since, by, ("labels", "weights", "squares"), of_audits)
    verdicts = {at: sums["verdicts"] for (at,), sums in WORK.read(tx, bundles, since, [start], ("verdicts",))}

    last = max([floor_to(window.until, step), *(at for (at, *_), _ in traffic)])  # a replica's clock may be ahead
    steps = {at: Step(at, [], [], verdicts.get(at, 0)) for at in range(floor_to(since, step), last + 1, step)}
    for (at, bundle, band), sums in traffic:
        steps[at].traffic.append(Traffic(bundles[bundle], band != counts.NO_CHANCE, sums))
    by_doubt = DOUBTS.read(tx, bundles, since, [start, "bundle", "result"])
    for (at, bundle, result, source), sums in [*audits, *(((*keys, BY_DOUBT), sums) for keys, sums in by_doubt)]:
        if sums["labels"] > 0:
            steps[at].audits.append(Labels(bundles[bundle], source, None, Outcome(result), sums))
    return list(steps.values())


def flow(tx: Transaction, model: str, depth: queue.Depth) -> Flow:
    now, bundles = tx.now(), _bundles(tx, model, None)
    since = TIERS.start_of(HOUR, now)
    arrivals = TRAFFIC.read(tx, bundles, since, ["bundle"], ("reviews", "audits"))
    settled = WORK.read(tx, bundles, since, ["bucket"], ("resolved", "withdrawn"))
    began = min((bucket for (bucket,), sums in settled if sums["resolved"]), default=now)
    query = """SELECT created_at FROM reviews WHERE model = ? AND kind = 'audit' AND state = 'pending'
               ORDER BY priority DESC, decision LIMIT 1"""
    return Flow(
        depth=depth,
        oldest_audit_seconds=max(now - (tx.value(query, model) or now), 0.0),
        arrivals=sum(sum(sums.values()) for _, sums in arrivals),
        resolved=sum(sums["resolved"] for _, sums in settled),
        withdrawn=sum(sums["withdrawn"] for _, sums in settled),
        working_seconds=max(now - began, MINUTE),
    )


def accepted_last_day(tx: Transaction, model: str) -> float:
    rows = TRAFFIC.read(tx, _bundles(tx, model, None), TIERS.start_of(DAY, tx.now()), ["bundle"], ("accepted",))
    return sum(sums["accepted"] for _, sums in rows)


def decisions_last_day(tx: Transaction, model: str) -> float:
    since = TIERS.start_of(DAY, tx.now())
    rows = TRAFFIC.read(tx, _bundles(tx, model, None), since, ["bundle"], ("accepted", *counts.REASONS))
    return sum(sum(sums.values()) for _, sums in rows)


def _class(cohort: Cohort, label: int) -> str | None:
    return None if label == NO_LABEL else cohort.classes[label]


_bundles = cohorts.of_model
