"""What the shadow version would have answered to some stored requests."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any

import numpy as np

from demur.bundle.decisions import decide
from demur.bundle.folder import Model
from demur.bundle.instances import Instances, joined
from demur.bundle.request_policy import request_rule
from demur.errors import InvalidInput, show_all
from demur.records import results
from demur.records.ids import decision_id
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule
from demur.shadow import tally
from demur.shadow.cases import WaitingCase
from demur.shadow.costs import OTHER_CLASS, REJECTED, Costs
from demur.shadow.pairing import Answers, by_feedback, paired, priced
from demur.shadow.traffic import StoredRequest

_CACHED_POLICIES = 16


@dataclass
class Compared:
    """What to add to a comparison."""

    decisions: int = 0
    tallies: list[tuple[int, tally.Tally]] = field(default_factory=list)  # Each with its period.
    cases: list[WaitingCase] = field(default_factory=list)
    refusal: str | None = None  # Why the shadow would refuse a request. It quotes no value.


class Candidate:
    """Only one thread may use it at a time."""

    def __init__(self, served: Model, shadow: Model) -> None:
        self._served, self._shadow = served, shadow
        theirs, own = served.bundle.manifest, shadow.bundle.manifest
        places = {feature.name: i for i, feature in enumerate(theirs.features)}
        self._lacking = [feature.name for feature in own.features if feature.name not in places]
        order = [places.get(feature.name, 0) for feature in own.features]
        self._order = None if order == list(places.values()) else order
        classes = {name: i for i, name in enumerate(theirs.classes)}
        # The last entry is for a decision without a suggestion.
        self._answers = np.array([*(classes.get(name, OTHER_CLASS) for name in own.classes), OTHER_CLASS])
        self._costs: dict[str, Costs] = {}

    def compare(self, requests: Sequence[StoredRequest], before: int) -> Compared:
        """`before` is the number of decisions that the comparison already has."""
        by_rule, compared = defaultdict(list), Compared()
        for request in requests:
            by_rule[request.rule].append(request)
        for group in by_rule.values():
            self._add(compared, group, before + compared.decisions)
        return compared

    def _add(self, compared: Compared, requests: list[StoredRequest], before: int) -> None:
        """The requests share a rule."""
        rule, policy, given = requests[0].rule, requests[0].policy, [request.instances() for request in requests]
        sizes = np.array([len(rows) for rows in given])
        owner = np.repeat(np.arange(len(sizes)), sizes)
        kept = np.flatnonzero([row is not None for row in chain.from_iterable(given)])
        owner, index = owner[kept], kept - (sizes.cumsum() - sizes)[owner[kept]]
        made = results.columns(b"".join([request.results for request in requests]))[kept]
        each = [request.chances.of(1 - results.columns(request.results)["confidence"]) for request in requests]
        rejected, audit_chance = made["reason"] > 0, np.concatenate(each)[kept]
        pairs = paired(
            served=Answers.of(made["reason"], made["suggestion"], made["confidence"]),
            shadow=self._answer([[row for row in rows if row is not None] for rows in given], policy, compared),
            chance=np.where(rejected, made["queued"], audit_chance),
            sent=np.where(rejected, made["queued"], made["drawn"]),
            settings=self._served.settings,
        )

        costs, feedback = self._costs_under(policy), by_feedback(self._served.settings)
        for period, rows in tally.periods(before, len(kept)):
            own = pairs[rows]
            compared.tallies.append((period, tally.of_decisions(own, costs)))
            columns = (owner[rows], index[rows], own.served, own.shadow, own.chance)
            awaited = np.flatnonzero(own.awaited)
            for place, at, i, served, shadow, chance in zip(
                awaited, *(c[awaited].tolist() for c in columns), strict=True
            ):
                opinions = None if own.opinions is None else own.opinions[place].tobytes()
                case = (decision_id(requests[at].id, i), period, rule, costs.review, served, shadow, chance, opinions)
                compared.cases.append(WaitingCase(*case, int(feedback and served != REJECTED)))
        compared.decisions += len(kept)

    def _answer(self, requests: list[list[Any]], policy: str, compared: Compared) -> Answers:
        shadow, sizes = self._shadow, [len(rows) for rows in requests]
        answers = Answers.refused(sum(sizes))
        if self._lacking:
            compared.refusal = f"version {shadow.version} needs {show_all(self._lacking)}, which callers do not send"
            return answers
        try:
            rule = self._rule(shadow, policy)
        except InvalidInput as error:
            compared.refusal = f"version {shadow.version} cannot serve a policy: {error}"
            return answers
        if self._order:
            requests = [[[row[i] for i in self._order] for row in rows] for rows in requests]
        parts, taken = self._prepare(requests, compared)
        if parts:
            made = decide(shadow.bundle.score(joined(parts), shadow.settings), rule, shadow.settings)
            given = Answers.of(made.reason, self._answers[made.suggestion], made.confidence)
            for column, own in zip(answers, given, strict=True):
                column[np.repeat(taken, sizes)] = own
        return answers

    def _prepare(self, requests: list[list[Any]], compared: Compared) -> tuple[list[Instances], list[bool]]:
        """Also returns which requests it takes. One bad instance fails its whole request, as it would in service."""
        prepare, taken, parts = self._shadow.bundle.runtime.prepare, [bool(rows) for rows in requests], []
        with suppress(InvalidInput):
            return [prepare(list(chain.from_iterable(requests)))] if any(taken) else [], taken
        for i, rows in compress(enumerate(requests), taken):
            try:
                parts.append(prepare(rows))
            except InvalidInput as error:
                where = show_all([(error.field or "").partition("]")[2].removeprefix(".") or "scores"])
                taken[i], compared.refusal = False, f"version {self._shadow.version} refuses some values of {where}"
        return parts, taken

    def _rule(self, model: Model, policy: str) -> Rule:
        if policy == self._served.policy.text:
            return model.rule()
        return request_rule(model, Policy.parse(policy))

    def _costs_under(self, text: str) -> Costs:
        if text not in self._costs:
            if len(self._costs) >= _CACHED_POLICIES:
                self._costs.clear()
            policy, classes = Policy.parse(text), self._served.bundle.manifest.classes
            review = priced(policy, (self._served, self._shadow), lambda model: self._rule(model, text))
            self._costs[text] = Costs(classes, review, policy.error_costs)
        return self._costs[text]
