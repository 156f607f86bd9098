"""Labelled decisions as a table to train on."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TextIO

from pydantic_core import to_json

from demur.bundle.cells import as_cell
from demur.db.database import Database
from demur.decisions import bulk
from demur.decisions.exported_images import ExportedImages
from demur.decisions.sampling import Sampling
from demur.records import reference_index
from demur.registry.bundles import StoredBundle


@dataclass
class Exported:
    label_column: str
    weight_column: str
    by_source: Counter[str] = field(default_factory=Counter)
    erased: int = 0
    incomplete: int = 0  # from a version that lacks some of the columns
    unlabelled: int = 0  # of the random sample


def export_labels(
    database: Database,
    bundles: Sequence[StoredBundle],
    file: TextIO,
    since: float,
    sampling: Sampling,
    contexts: bool,
    images: ExportedImages,
    machines: bool = False,
) -> Exported:
    """`bundles` are one model's versions, newest first. The columns cover every version that has decisions.

    With `machines`, the decisions that have only a machine's label come last, with the weight 0.
    """
    used = [bundle for bundle in bundles if database.read(bulk.has_requests, bundle.id, since)] or bundles[:1]
    features = list(dict.fromkeys(name for bundle in used for name in bundle.features))
    referenced = database.read(reference_index.has_any, bundles[0].model)
    added = ["label", "label_source", "weight"]
    if contexts:
        added.append("context")
    if referenced:
        added.append("reference")
    extras = [_unused_name(name, features) for name in added]
    exported = Exported(extras[0], extras[2])
    # With this ending, a lone carriage return in a cell is quoted too.
    writer = csv.writer(file, lineterminator="\r\n")
    writer.writerow(map(as_cell, [*features, *extras]))

    rows = bulk.labelled(database, used, since, contexts)
    if machines:
        rows = chain(rows, bulk.labelled(database, used, since, contexts, machines=True))
    for row in rows:
        if sampling is not Sampling.ALL and bool(row.even_chance) != (sampling is Sampling.RANDOM):
            continue
        instance = row.bundle.by_name(row.instance)
        if instance is None:
            exported.erased += 1
            continue
        for name in (row.bundle.features[i] for i in row.bundle.images):
            instance[name] = images.cell(instance[name])
        weight = 1 / row.even_chance if row.even_chance and sampling is Sampling.RANDOM else row.true.weight
        cells = [*map(instance.get, features), row.bundle.classes[row.true.label], row.true.source, f"{weight:.12g}"]
        if contexts:
            cells.append(None if row.context is None else to_json(row.context).decode())
        if referenced:
            cells.append(row.reference)
        writer.writerow(map(_cell, cells))
        exported.by_source[row.true.source] += 1
        exported.incomplete += len(instance) < len(features)

    if sampling is Sampling.RANDOM:
        drawn = sum(bulk.count_drawn(database, bundle, since) for bundle in used)
        exported.unlabelled = drawn - exported.by_source.total() - exported.erased
    return exported


def _unused_name(name: str, features: Sequence[str]) -> str:
    """Prefix underscores until no feature has the name. `demur train` looks for the name with most underscores."""
    return max((f"_{feature}" for feature in features if feature.lstrip("_") == name), key=len, default=name)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return as_cell(value) if isinstance(value, str) else value
