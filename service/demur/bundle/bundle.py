"""A loaded bundle, which scores instances and solves policies."""

import numpy as np

from demur.bundle.decisions import Scored
from demur.bundle.instances import Instances
from demur.bundle.manifest import Manifest
from demur.bundle.novelty import never_missing
from demur.bundle.rule_cache import RuleCache
from demur.bundle.runtimes import Runtime
from demur.bundle.settings import Settings
from demur.errors import InvalidInput
from demur.rejection.calibration import Calibration
from demur.rejection.policy import Policy
from demur.rejection.rules import CertaintyRule, ChowRule, NoModelRule, Rule
from demur.rejection.scores import Scores, fits
from demur.rejection.solving import solve

DEFAULT_COST = 0.2
_CACHED_RULES = 256
_CACHED_COSTS = 1 << 22  # a rule may hold a cost per pair of classes, so with very many classes fewer are kept


class Bundle:
    """Safe to use from several threads."""

    def __init__(self, manifest: Manifest, runtime: Runtime, calibration: Calibration, digest: str) -> None:
        self.manifest = manifest
        self.calibration = calibration
        self.digest = digest
        self.runtime = runtime
        self.default_policy = Policy(cost=manifest.trained_rule.cost if manifest.trained_rule else DEFAULT_COST)
        self._never_missing = np.array([never_missing(feature) for feature in manifest.features])
        self._rules = RuleCache(min(_CACHED_RULES, max(_CACHED_COSTS // len(manifest.classes) ** 2, 4)))

    def score(self, batch: Instances, settings: Settings | None = None) -> Scored:
        """A row that the model cannot score is marked as failed, and does not fail the others."""
        raw, novel = self.runtime.score(batch)
        if settings and settings.missing_values == "novel":
            novel = novel | (np.isnan(batch.values) & self._never_missing).any(axis=1)
        failed = ~fits(self.manifest.link, raw)
        if np.count_nonzero(failed):
            raw = np.where(failed[:, None], 1 / raw.shape[1], raw)
        scores = Scores(self.manifest.link, raw, self.calibration.scores.correction)
        return Scored(scores, failed, novel, self.manifest.no_model, self.manifest.added_classes)

    def on_scored_classes(self, policy: Policy) -> tuple[Policy, tuple[str, ...]]:
        """The policy and the classes that go with the scores and the calibration rows: without the added classes."""
        return policy.without(self.manifest.unlearnt_classes), self.manifest.classes[: self.manifest.scored_classes]

    def ready_rule(self, policy: Policy) -> Rule | None:
        """The policy's rule if it needs no search or is in the cache, else None. This is always fast."""
        plain = policy.error_costs is None and policy.method is None and self.manifest.trained_rule is None
        if plain and policy.cost is not None and not self.manifest.no_model:
            return ChowRule.for_cost(policy.cost)
        return self._rules.get(policy.text)

    def rule(self, policy: Policy) -> Rule:
        """May search the calibration rows. Raises `InvalidInput` for a policy that this bundle cannot serve."""
        rule = self.ready_rule(policy)
        if rule is None:
            try:
                rule = self._solve(policy)
            except InvalidInput as error:
                # The traceback is dropped, because it would keep the search's large arrays in memory.
                raise error.with_traceback(None) from None
            self._rules.add(policy.text, rule)
        return rule

    def _solve(self, policy: Policy) -> Rule:
        if self.manifest.no_model:
            policy.check_classes(self.manifest.classes)
            return NoModelRule()
        trained = self.manifest.trained_rule
        if trained is None:
            return solve(*self.on_scored_classes(policy), self.calibration)
        if policy.text != self.default_policy.text:
            cause = (
                f"this model was trained for one cost and has no probabilities; it serves {self.default_policy.text}"
            )
            raise InvalidInput(cause, "policy")
        return CertaintyRule(trained.threshold)
