"""Writes what a model may learn from into a file: its examples, and its decisions that have a true label.

An erased decision has no instance, and a machine's verdict is no true label, so neither is among them.
"""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from demur.bundle.folder import Model
from demur.bundle.images.files import file_of
from demur.db.database import Database, Row, Transaction
from demur.decisions import bulk
from demur.errors import InvalidInput
from demur.learning import runs
from demur.learning.job import ROWS, TrainingRow, root_of
from demur.records import ids
from demur.registry.bundles import StoredBundle, bundles_of
from demur.reviews import progress

_MOST_LEARNT_DECISIONS, _MOST_LEARNT_EXAMPLES = 50_000, 200_000
_EXAMPLES_AT_ONCE, _PICTURES_AT_ONCE = 500, 8
_STRAGGLERS = 20  # So many reviews may still wait among decisions that count as a fair sample.


def write_rows(database: Database, model: Model, folder: Path) -> int:
    """Returns their number. A row from a version with other features or classes is left out if it does not fit."""
    manifest, count = model.bundle.manifest, 0
    bundles = database.read(bundles_of, model.name)
    if manifest.score_only:  # Scores that were sent for another import may be another model's.
        root, made = root_of(manifest, model.version), database.read(runs.recent, model.name)
        related = {root, model.version, *(run.version for run in made if run.learnt and run.learnt.root == root)}
        bundles = [bundle for bundle in bundles if bundle.version in related]
    with (folder / ROWS).open("wb") as file:
        for source in (_examples, _decisions):
            for bundle, stored, label, copies, stands_for in source(database, model, bundles):
                instance, name = bundle.by_name(stored), bundle.classes[label]
                if instance and name in manifest.classes and (cells := _cells(model, instance, folder)):
                    file.write(to_json(TrainingRow(cells, manifest.classes.index(name), copies, stands_for)) + b"\n")
                    count += 1
    return count


Found = tuple[StoredBundle, Sequence[Any] | bytes | None, int, int, float]


def _examples(database: Database, model: Model, bundles: Sequence[StoredBundle]) -> Iterator[Found]:
    """Ids are hashes, so the order is random. One that was made from a decision comes with that decision instead."""
    by_id, after = {bundle.id: bundle for bundle in bundles}, ""
    at_once = _PICTURES_AT_ONCE if any(bundle.images for bundle in bundles) else _EXAMPLES_AT_ONCE
    for _ in range(_MOST_LEARNT_EXAMPLES // at_once):
        if not (rows := database.read(_examples_after, model.name, after, at_once)):
            return
        after = rows[-1][0]
        yield from ((by_id[bundle], *rest, 0.0) for _, bundle, *rest in rows if bundle in by_id)  # type: ignore[misc]


def _examples_after(tx: Transaction, model: str, after: str, limit: int) -> list[Row]:
    query = """SELECT id, bundle, instance, label, copies FROM examples
               WHERE model = ? AND id > ? AND decision IS NULL ORDER BY id LIMIT ?"""
    return tx.run(query, model, after, limit)


def _decisions(database: Database, model: Model, bundles: Sequence[StoredBundle]) -> Iterator[Found]:
    since = database.read(_oldest_time, bundles)
    reviewed = database.read(progress.reached, model.name, _STRAGGLERS)
    fed_back = database.read(_feedback_reached, bundles) if model.settings.feedback == "complete" else None
    for row in bulk.labelled(database, bundles, since, contexts=False):
        if fed_back:
            stands_for = 1.0 if row.decision <= fed_back else 0.0
        else:
            stands_for = row.sampled_weight if row.decision < reviewed else 0.0
        yield row.bundle, row.instance, row.true.label, 0, stands_for


def _oldest_time(tx: Transaction, bundles: Sequence[StoredBundle]) -> float:
    """That of the oldest decision to take."""
    oldest = _labelled_decision(tx, bundles, "TRUE", _MOST_LEARNT_DECISIONS)
    return ids.time_of(oldest) if oldest else 0.0


def _feedback_reached(tx: Transaction, bundles: Sequence[StoredBundle]) -> str | None:
    """How far feedback has come. The newest few may have come early."""
    return _labelled_decision(tx, bundles, "source = 'feedback'", _STRAGGLERS)


def _labelled_decision(tx: Transaction, bundles: Sequence[StoredBundle], condition: str, newer: int) -> str | None:
    """The decision of the label that has so many newer ones before it."""
    own = ", ".join(str(bundle.id) for bundle in bundles)
    query = (
        f"SELECT decision FROM labels WHERE bundle IN ({own}) AND {condition} ORDER BY decision DESC LIMIT 1 OFFSET ?"
    )
    decision: str | None = tx.value(query, newer)
    return decision


def _cells(model: Model, instance: dict[str, Any], folder: Path) -> list[Any] | None:
    features = model.bundle.manifest.features
    try:
        cells = [instance[feature.name] for feature in features]
        model.bundle.runtime.prepare([cells])
    except (KeyError, InvalidInput):
        return None
    return [
        _saved(cell, folder) if f.type == "image" and cell else cell for f, cell in zip(features, cells, strict=True)
    ]


def _saved(image: str, folder: Path) -> str:
    file = file_of(image)
    (path := folder / hashlib.sha256(file).hexdigest()).write_bytes(file)
    return str(path)
