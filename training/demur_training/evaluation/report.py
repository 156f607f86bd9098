"""An evaluation as one HTML page that needs no network and no script."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from demur.errors import InvalidInput
from demur.rejection.policy import Policy
from demur.rounding import percent, rounded
from demur_training.evaluation.figures import figures
from demur_training.evaluation.groups import Groups
from demur_training.evaluation.intervals import interval
from demur_training.evaluation.mistakes import most_confident
from demur_training.evaluation.offline import Evaluation
from demur_training.evaluation.summary import rejections
from demur_training.pages.rendering import render_page

_ALTERNATIVES = (
    *(Policy(cost=cost) for cost in (1, 0.3, 0.2, 0.1, 0.05, 0.02)),
    *(Policy(max_reject_rate=rate) for rate in (0.05, 0.1, 0.2)),
    *(Policy(max_error_rate=rate, guarantee=0.95) for rate in (0.1, 0.05, 0.02, 0.01)),
    Policy(max_class_reject_rates={"*": 0.1}),
    Policy(max_class_error_rates={"*": 0.05}),
)


@dataclass(frozen=True)
class Count:
    """A number of rows, out of a total."""

    part: int
    whole: int

    @property
    def per_thousand(self) -> str:
        return _per_thousand(self.part / self.whole)

    @property
    def percent(self) -> str:
        return percent(self.part / self.whole if self.whole else None)

    @property
    def range(self) -> str:
        return "–".join(percent(end).removesuffix("%") for end in interval(self.part, self.whole)) if self.whole else ""


def _per_thousand(share: float) -> str:
    value = 1000 * share
    return rounded(value, 1 if min(value, 1000 - value) < 10 else 0, whole=1000).removesuffix(".0")


@dataclass(frozen=True)
class Outcome:
    """A row of the table of policies."""

    policy: str
    reviewed: Count
    right: Count
    wrong: Count
    error_rate: Count


def render(evaluation: Evaluation, table_name: str, groups: Groups) -> str:
    outcome, settings = _outcome(evaluation), evaluation.model.settings
    alternatives, refused = _alternatives(evaluation)
    return render_page(
        "evaluation.html",
        model=evaluation.model,
        manifest=evaluation.model.bundle.manifest,
        table=table_name,
        rows=f"{len(evaluation.truth):,}",
        calibration_rows=f"{len(evaluation.model.bundle.calibration):,}",
        outcome=outcome,
        audits=_per_thousand(settings.audit_rate * outcome.error_rate.whole / len(evaluation.truth)),
        risk=None if evaluation.rates.risk is None else rounded(evaluation.rates.risk, 4),
        other_reasons={name: n for name, n in rejections(evaluation.decisions).items() if name != "policy"},
        warnings=evaluation.warnings,
        alternatives=alternatives,
        refused=refused,
        classes=list(_by_class(evaluation)),
        mistakes=most_confident(evaluation),
        groups={
            field: [(name, Count(g.rejected, g.rows), Count(g.wrong, g.accepted)) for name, g in own.items()]
            for field, own in groups.items()
        },
        figures=list(figures(evaluation)),
    )


def _outcome(evaluation: Evaluation) -> Outcome:
    decisions, rows = evaluation.decisions, len(evaluation.truth)
    accepted = int((~decisions.rejected).sum())
    wrong = int((~decisions.rejected & (decisions.suggestion != evaluation.truth)).sum())
    per_row = (Count(part, rows) for part in (rows - accepted, accepted - wrong, wrong))
    return Outcome(_written(evaluation.policy), next(per_row), next(per_row), next(per_row), Count(wrong, accepted))


def _written(policy: Policy) -> str:
    """As a user would type it, with the cost or the bound first."""
    return json.dumps({policy.kind: None} | policy.as_dict(), ensure_ascii=False)


def _alternatives(evaluation: Evaluation) -> tuple[list[Outcome], list[tuple[str, str]]]:
    """What some usual policies would do with the same rows, and why the others are refused."""
    outcomes, refused = [], []
    for policy in _ALTERNATIVES:
        try:
            outcomes.append(_outcome(replace(evaluation, policy=policy)))
        except InvalidInput as error:
            refused.append((_written(policy), error.cause))
    return outcomes, refused


def _by_class(evaluation: Evaluation) -> Iterator[tuple[str, Count, Count, Count]]:
    """Yields each class's name, its rejected rows, its wrongly accepted rows, and its precision."""
    rejected, label, truth = evaluation.decisions.rejected, evaluation.decisions.suggestion, evaluation.truth
    right = ~rejected & (label == truth)
    groups = (truth, truth[rejected], truth[right], label[~rejected])
    counts = [np.bincount(group, minlength=len(evaluation.classes)).tolist() for group in groups]
    for name, rows, reviewed, hits, given in zip(evaluation.classes, *counts, strict=True):
        yield name, Count(reviewed, rows), Count(rows - reviewed - hits, rows), Count(hits, given)
