"""What another version or policy would have done to recorded traffic."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from demur.bundle.decisions import decide
from demur.bundle.folder import Model
from demur.bundle.instances import Instances, joined
from demur.db.database import Database
from demur.decisions import bulk
from demur.errors import InvalidInput, show_all
from demur.registry.bundles import StoredBundle
from demur.rejection.policy import Policy
from demur.stats.intervals import Interval, SampledStratum, Weighed, heaviest_weight, stratified_share

# Accepted as recorded; accepted in the replay; has feedback; answered by a machine, so that only audits stand for it.
Stratum = tuple[bool, bool, bool, bool]


@dataclass
class _Labels:
    """The decisions of one stratum. Its labelled ones stand for the others."""

    decisions: int = 0
    audit_floors: Counter[float] = field(default_factory=Counter)
    # For each side (recorded, replayed), and for a wrong label or not: the weights, their squares, and the rows.
    sums: dict[tuple[int, bool], list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0, 0]))


@dataclass(frozen=True)
class Side:
    rejected: int
    reject_rate: float | None
    labelled_accepted: int
    errors: int  # among those
    error_rate: Interval | None  # among all accepted decisions, from the labels and their weights


@dataclass(frozen=True)
class Replayed:
    model: str
    version: int
    policy: dict[str, Any]
    decisions: int
    labelled: int
    recorded: Side
    replayed: Side
    newly_accepted: int
    newly_rejected: int
    relabelled: int  # accepted both times, with another label
    skipped: dict[str, int]  # by cause
    scored_for_other_versions: int  # of a score-only version's decisions; these say nothing of its own weights


class Replay:
    def __init__(self, model: Model, policy: Policy) -> None:
        self._model, self._policy, self._rule = model, policy, model.rule(policy)
        # The emergency switch is no part of a policy, and is likely to be on just when a replay is wanted.
        self._settings = model.settings.model_copy(update={"review_everything": False})
        self._strata: dict[Stratum, _Labels] = defaultdict(_Labels)
        self._relabelled = self._scored_for_others = 0
        self._skipped: Counter[str] = Counter()
        self.first_label_of_other_versions: float | None = None

    def run(self, database: Database, bundles: Sequence[StoredBundle], since: float) -> Replayed:
        for bundle in bundles:
            for page in bulk.pages(database, bundle, since):
                self._add(bundle, page)
                if bundle.version != self._model.version and (at := page.first_labelled_at):
                    self.first_label_of_other_versions = min(at, self.first_label_of_other_versions or at)

        def decisions(was: bool, now: bool) -> int:
            return sum(labels.decisions for stratum, labels in self._strata.items() if stratum[:2] == (was, now))

        return Replayed(
            model=self._model.name,
            version=self._model.version,
            policy=self._policy.as_dict(),
            decisions=sum(labels.decisions for labels in self._strata.values()),
            labelled=int(sum(s.sums[0, wrong][2] for s in self._strata.values() for wrong in (True, False))),
            recorded=self._side(0),
            replayed=self._side(1),
            newly_accepted=decisions(False, True),
            newly_rejected=decisions(True, False),
            relabelled=self._relabelled,
            skipped=dict(+self._skipped),
            scored_for_other_versions=self._scored_for_others,
        )

    def _add(self, stored: StoredBundle, page: bulk.Page) -> None:
        places, parts = self._parse(stored, page)
        if not places:
            return
        bundle = self._model.bundle
        if bundle.manifest.score_only and stored.version != self._model.version:
            self._scored_for_others += len(places)
        made = decide(bundle.score(joined(parts), self._settings), self._rule, self._settings)
        for place, reason, suggestion in zip(places, made.reason.tolist(), made.suggestion.tolist(), strict=True):
            # By name: versions may differ in their classes.
            was, now = (
                stored.class_name(page.results[place].label),
                None if reason else bundle.manifest.classes[suggestion],
            )
            true = page.labels.get(place)
            has_feedback = true is not None and true.source == "feedback"
            labels = self._strata[was is not None, now is not None, has_feedback, place in page.by_machine]
            labels.decisions += 1
            self._relabelled += was is not None and now is not None and was != now
            auditable = was is not None or place in page.by_machine
            if auditable and not has_feedback:
                labels.audit_floors[page.by_machine.get(place, page.audit_floors[place])] += 1
            # An admin's correction of such a label is no random draw, and cannot stand for others.
            if true and not (true.source == "correction" and auditable):
                for side, label in enumerate((was, now)):
                    sums = labels.sums[side, label != stored.classes[true.label]]
                    sums[:] = sums[0] + true.weight, sums[1] + true.weight**2, sums[2] + 1

    def _parse(self, stored: StoredBundle, page: bulk.Page) -> tuple[list[int], list[Instances]]:
        """The places in the page that can be replayed, and their instances."""
        bundle = self._model.bundle
        names = [feature.name for feature in bundle.manifest.features]
        if lacking := [name for name in names if name not in stored.features]:
            self._skipped[f"version {stored.version} was not sent {show_all(lacking)}"] += len(page.results)
            return [], []
        order = list(map(stored.features.index, names))
        same = tuple(names) == stored.features
        rows = {i: row if same else [row[j] for j in order] for i, row in enumerate(page.instances) if row is not None}
        self._skipped["erased, or past retention"] += len(page.results) - len(rows)
        with suppress(InvalidInput):
            return list(rows), [bundle.runtime.prepare(list(rows.values()))] if rows else []
        parts = {}
        for i, row in rows.items():
            try:
                parts[i] = bundle.runtime.prepare([row])
            except InvalidInput as error:
                where = (error.field or "").removeprefix("instances[0]").removeprefix(".")
                self._skipped[f"version {self._model.version} would refuse their {show_all([where or 'scores'])}"] += 1
        return list(parts), list(parts.values())

    def _side(self, side: int) -> Side:
        accepted = [labels for stratum, labels in self._strata.items() if stratum[side]]
        total = sum(labels.decisions for labels in self._strata.values())
        rejected = total - sum(labels.decisions for labels in accepted)
        errors, right = (int(sum(labels.sums[side, wrong][2] for labels in accepted)) for wrong in (True, False))
        error_rate = stratified_share([_sampled(labels, side) for labels in accepted])
        return Side(rejected, rejected / total if total else None, errors + right, errors, error_rate)


def _sampled(labels: _Labels, side: int) -> SampledStratum:
    wrong, right = (Weighed(*labels.sums[side, is_wrong][:2]) for is_wrong in (True, False))
    drawable = ((1 / chance, number) for chance, number in labels.audit_floors.items() if chance)
    return SampledStratum(labels.decisions, wrong, right, heaviest_weight(drawable))
