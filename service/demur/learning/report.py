"""A model's learning, for its route and for the gauges."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from demur.bundle.folder import Model
from demur.db.database import Transaction
from demur.learning import counting, plan, runs
from demur.learning.job import method_for
from demur.learning.overview import Overview
from demur.learning.runs import Run
from demur.learning.shapes import Gate, LearningAnswer, LearningRun
from demur.registry.pushed import numbering
from demur.shadow.comparisons import shadow_of

_ABSENT_SECONDS = 120
_MEANINGS = {
    "failed": "Whether the last training that ended has failed.",
    "ready": "Whether a learnt version waits for an owner.",
    "new_labels": "The labels that came since the last training began.",
    "unattended": "Whether a training is due, and no learner has looked at the model for two minutes.",
}


def report(tx: Transaction, model: Model) -> LearningAnswer:
    overview, learning, seen_at = Overview.read(tx, model), model.settings.learning, runs.last_visit(tx, model.name)
    present = numbering.every(tx).get(model.name, {})
    listed = [_listed(overview, run, present) for run in overview.runs]
    return LearningAnswer(
        runs=listed,
        enabled=learning is not None,
        status=_status(overview, listed) if learning else "Learning is off for this model.",
        warnings=_warnings(tx, model),
        labels=overview.counted + counting.examples_since(tx, model.name, 0),
        new_labels=overview.new_labels,
        every_labels=learning.every_labels if learning else None,
        learner_running=not _is_absent(overview, seen_at),
        learner_seen_at=_time(seen_at),
    )


def gauges(tx: Transaction, models: Sequence[Model]) -> list[Metric]:
    families = [GaugeMetricFamily(f"demur_learning_{name}", text, labels=["model"]) for name, text in _MEANINGS.items()]
    for model in models:
        if learning := model.settings.learning:
            overview = Overview.without_trial(tx, model)
            states = [(overview.by_owner(run) or run).state for run in overview.runs if run.state != "training"]
            unattended = plan.is_due(learning, overview.new_labels) and _is_absent(
                overview, runs.last_visit(tx, model.name)
            )
            values = (states[:1] == ["failed"], states[:1] == ["ready"], overview.new_labels, unattended)
            for family, value in zip(families, values, strict=True):
                family.add_metric([model.name], value)
    return list(families)


def _is_absent(overview: Overview, seen_at: float | None) -> bool:
    return seen_at is None or seen_at < overview.time - _ABSENT_SECONDS


def _listed(overview: Overview, run: Run, present: Collection[int]) -> LearningRun:
    gate = None
    if step := overview.by_owner(run):
        run = run.after(step, run.changed_at, overview.counted)
    elif run.is_open and (trial := overview.trial):
        served, shadow = trial.skill.risks or (None, None)
        own, other = (served, shadow) if run.watched else (shadow, served)
        lacking = plan.what_is_lacking(trial) if run.state == "shadow" else None
        gate = Gate(labels=trial.skill.labels, risk=own, other_risk=other, lacking=lacking)
    times = {name: _time(getattr(run, name)) for name in ("started_at", "changed_at", "promoted_at")}
    removed = run.version is not None and run.version not in present
    return LearningRun.model_validate(vars(run) | times | {"gate": gate, "removed": removed})


def _status(overview: Overview, listed: list[LearningRun]) -> str:
    assert overview.model.settings.learning
    last, missing = listed[0] if listed else None, overview.model.settings.learning.every_labels - overview.new_labels
    if last and last.state == "training":
        return "A new version is being trained."
    if last and last.state == "ready":
        return f"Version {last.version} has passed the gate, and waits for an owner to promote it."
    if last and last.gate and last.state == "shadow":
        return f"Version {last.version} is in shadow. {last.gate.lacking or 'It is about to pass the gate.'}"
    if last and last.gate and missing <= 0:
        return f"Version {last.version} is being watched in service. The next training follows."
    if (shadow := shadow_of(overview.model)) and not (last and last.gate):
        return f"Nothing is trained while version {shadow}, which an owner chose, is the shadow."
    if missing <= 0:
        return "A training is due."
    more = f"{missing:,} more {'label' if missing == 1 else 'labels'}"
    if last and last.state == "failed":
        return f"Training is tried again within an hour, or after {more}."
    return f"The next training begins after {more}."


def _warnings(tx: Transaction, model: Model) -> list[str]:
    manifest = model.bundle.manifest
    from_train = method_for(manifest) == "retrained" and not (manifest.no_model or manifest.is_learnt)
    if not (model.settings.learning and from_train) or counting.examples_since(tx, model.name, 0):
        return []
    return [
        f"The learner does not have the rows that version {model.version} was trained on, so its first versions will "
        f"probably be worse. Unless their labels are out of date, add them: demur examples add {model.name} FILE"
    ]


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
