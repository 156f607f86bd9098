"""The service's decisions for a table, without the service."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from demur.arrays import Ints
from demur.bundle.decisions import Decisions, Scored, decide
from demur.bundle.folder import Model
from demur.bundle.instances import ContentScores
from demur.bundle.preview import warnings_of
from demur.bundle.runtimes import SlowRuntime
from demur.rejection.evaluation.rates import Rates, measure
from demur.rejection.policy import Policy
from demur.rejection.rules import Rule, Ruling
from demur.rejection.scores import Scores
from demur_training.evaluation.curves import RiskCoverage
from demur_training.messages import progress
from demur_training.tables.contents import for_folder, image_names, read_batch
from demur_training.tables.images import unreadable_rows, with_readable_images, without_images
from demur_training.tables.labels import labelled_rows, read_labels
from demur_training.tables.reading import read_parts, read_table
from demur_training.tables.table import FOLDER_LABEL, ReadOptions, Table

_IMAGES_AT_ONCE = 16


@dataclass(frozen=True)
class Evaluation:
    """One policy on a labelled table. Its rule comes from the bundle's calibration rows, never from the table."""

    model: Model
    policy: Policy
    scored: Scored
    truth: Ints
    table: Table

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.bundle.manifest.classes

    @property
    def rule(self) -> Rule:
        return self.model.rule(self.policy)

    @cached_property
    def decisions(self) -> Decisions:
        return decide(self.scored, self.rule, self.model.settings)

    @cached_property
    def rates(self) -> Rates:
        return measure(
            Ruling(self.decisions.rejected, self.decisions.suggestion), self.truth, self.classes, self.policy
        )

    @cached_property
    def warnings(self) -> list[str]:
        return warnings_of(self.model, self.policy)

    @cached_property
    def usable(self) -> tuple[Scores, Ints]:
        """The scores and true classes of the rows that the model could score."""
        return self.scored.scores[~self.scored.failed], self.truth[~self.scored.failed]

    @cached_property
    def risk_coverage(self) -> RiskCoverage | None:
        scores, truth = self.usable
        return RiskCoverage.of(scores.certainty, scores.top != truth) if len(truth) else None


def predict(
    model: Model, data: Path, policy: Policy, reading: ReadOptions, keep: Sequence[str] = ()
) -> Iterator[tuple[Table, Decisions]]:
    """Yields the file in parts, so that memory stays bounded. `keep` names extra columns that must be present."""
    bundle = model.bundle
    rule = model.rule(policy)
    images = image_names(bundle.manifest.features)
    names = _feature_names(model)
    for table in read_parts(data, [*names, *keep], for_folder(data, reading, names, images, FOLDER_LABEL)):
        table.require(keep, "--keep")
        unreadable = unreadable_rows(table, images, "their rows are rejected as model_error")
        scored = _scored(model, without_images(table, images, unreadable))
        yield table, decide(replace(scored, failed=scored.failed | unreadable), rule, model.settings)


def evaluate(model: Model, data: Path, label: str, policy: Policy, reading: ReadOptions) -> Evaluation:
    table, truth = read_labelled(model, data, label, reading)
    return Evaluation(model, policy, _scored(model, table), truth, table)


def read_labelled(model: Model, data: Path, label: str, reading: ReadOptions) -> tuple[Table, Ints]:
    bundle = model.bundle
    names, images = _feature_names(model), image_names(bundle.manifest.features)
    table = read_table(data, [label, *names], for_folder(data, reading, names, images, label))
    table = with_readable_images(labelled_rows(table, label), images)
    return table, read_labels(table, label, bundle.manifest.classes)


def _scored(model: Model, table: Table) -> Scored:
    batch, runtime = read_batch(table, model.bundle.manifest), model.bundle.runtime
    if isinstance(runtime, SlowRuntime) and runtime.has_images:
        parts = []
        with progress("Scoring", len(table)) as advance:
            for start in range(0, len(table), _IMAGES_AT_ONCE):
                parts.append(runtime.read(batch[start : start + _IMAGES_AT_ONCE], start))
                advance(len(parts[-1].raw))
        batch.scores = ContentScores.joined(parts)
    return model.bundle.score(batch, model.settings)


def _feature_names(model: Model) -> list[str]:
    return [feature.name for feature in model.bundle.manifest.features]
