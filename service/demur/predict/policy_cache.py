"""The rules for the few policies that one model's callers repeat, checked and ready to store."""

import json
from typing import NamedTuple

from demur.bundle.folder import Model
from demur.bundle.request_policy import needs_limiting, request_rule
from demur.live.promise import LivePromise
from demur.predict.recording import StoredRule
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule

_SIZE = 8  # A miss is cheap: the bundle has a larger cache of solved rules.


class SolvedPolicy(NamedTuple):
    rule: Rule
    stored: StoredRule
    live: bool = False  # Live control made the rule, and counts its decisions.


class PolicyCache:
    """A policy of None stands for the model's own."""

    def __init__(self, model: Model, bundle: int, cohort: int, live: LivePromise | None = None) -> None:
        self._model, self._bundle, self._cohort = model, bundle, cohort
        self._live = live
        self._live_policy: SolvedPolicy | None = None
        self._cached: dict[str | None, SolvedPolicy] = {}

    def get(self, policy: Policy | None) -> SolvedPolicy | None:
        """Returns None if the policy must be solved first. Raises if the model's settings do not allow it."""
        if policy is None and self._live:
            if self._live_policy is None or self._live_policy.rule is not self._live.rule:
                self._live_policy = SolvedPolicy(self._live.rule, self._stored(None, self._live.rule), live=True)
            return self._live_policy
        if cached := self._cached.get(policy.text if policy else None):
            return cached
        model = self._model
        if policy:
            model.settings.check_request_policy(policy, model.bundle.manifest.classes)
        rule = model.bundle.ready_rule(policy or model.policy)
        if rule is None or (policy and needs_limiting(model, policy, rule)):
            return None
        return self.add(policy, rule)

    def solve(self, policy: Policy | None) -> Rule:
        """Finds the rule to `add` when `get` had none. It may be slow, and is safe to call from another thread."""
        return request_rule(self._model, policy) if policy else self._model.rule()

    def add(self, policy: Policy | None, rule: Rule) -> SolvedPolicy:
        if len(self._cached) >= _SIZE:
            self._cached.clear()
        solved = self._cached[policy.text if policy else None] = SolvedPolicy(rule, self._stored(policy, rule))
        return solved

    def _stored(self, policy: Policy | None, rule: Rule) -> StoredRule:
        text = (policy or self._model.policy).text
        return StoredRule.of(self._bundle, text, json.dumps(rule.describe()), self._cohort)
