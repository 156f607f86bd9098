"""The service's decisions for a table, without the service."""

from pathlib import Path

from demur.bundle.decisions import Decisions, decide
from demur.bundle.folder import Model
from demur.rejection.policy import Policy
from demur.rejection.rates import Rates, measure
from demur.rejection.rules import Ruling
from demur_training.tables.delimited import ReadOptions, read_table
from demur_training.tables.labels import labelled_rows, read_labels
from demur_training.tables.table import Table
from demur_training.tables.values import read_instances


def predict(model: Model, data: Path, policy: Policy, reading: ReadOptions) -> Decisions:
    return _decide(model, read_table(data, _feature_names(model), reading), policy)


def evaluate(model: Model, data: Path, label: str, policy: Policy, reading: ReadOptions) -> tuple[Rates, Decisions]:
    classes = model.bundle.manifest.classes
    table = labelled_rows(read_table(data, [label, *_feature_names(model)], reading), label)
    truth = read_labels(table, label, classes)
    decisions = _decide(model, table, policy)
    return measure(Ruling(decisions.rejected, decisions.suggestion), truth, classes, policy), decisions


def _feature_names(model: Model) -> list[str]:
    return [feature.name for feature in model.bundle.manifest.features]


def _decide(model: Model, table: Table, policy: Policy) -> Decisions:
    bundle = model.bundle
    rule = bundle.rule(policy)
    return decide(bundle.score(read_instances(table, bundle.manifest)), rule, model.settings)
