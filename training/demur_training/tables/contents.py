"""A table's texts and images, as a bundle takes them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from demur.bundle.instances import Instances
from demur.bundle.manifest import DateFeature, Feature, ImageFeature, Manifest, TextFeature
from demur.bundle.values import UNSEEN, readable
from demur.errors import InvalidInput, show_all
from demur_training.tables.images import ImageFiles, image_files
from demur_training.tables.table import ReadOptions, Table
from demur_training.tables.values import read_column, read_instances

_LARGEST_EXACT = 2**53


def cells_of(table: Table, feature: TextFeature | ImageFeature) -> list[str] | ImageFiles:
    if isinstance(feature, ImageFeature):
        return image_files(table, feature.name)
    return table.feature_cells(feature.name).to_list()


def read_batch(table: Table, manifest: Manifest) -> Instances:
    batch = Instances(*read_instances(table, manifest))
    batch.contents = {feature.name: cells_of(table, feature) for feature in manifest.content_features}
    return batch


def sent_cells(table: Table, features: Sequence[Feature]) -> dict[str, Sequence[Any]]:
    """Each feature's values as a caller would send them, except that an image is its path or its data: URL."""
    return {feature.name: sent_column(table, feature) for feature in features}


def sent_column(table: Table, feature: Feature) -> Sequence[Any]:
    if isinstance(feature, ImageFeature):
        return image_files(table, feature.name).places
    cells = table.feature_cells(feature.name).to_list()
    if isinstance(feature, TextFeature):
        return cells
    values = read_column(table, feature).tolist()
    if feature.type == "number":
        return [int(v) if v.is_integer() and abs(v) < _LARGEST_EXACT else readable(feature, v) for v in values]
    unseen = None if isinstance(feature, DateFeature) else UNSEEN
    return [cell if value == unseen else readable(feature, value) for cell, value in zip(cells, values, strict=True)]


def image_names(features: Sequence[Feature]) -> list[str]:
    return [feature.name for feature in features if isinstance(feature, ImageFeature)]


def for_folder(
    data: Path, reading: ReadOptions, features: Sequence[str], images: Sequence[str], label: str
) -> ReadOptions:
    """A folder's images stand for the model's one feature, whatever its name."""
    if not data.is_dir():
        return reading
    if len(features) > 1 or not images:
        cause = f"is a folder, but this model needs a table with the columns {show_all(features)}"
        raise InvalidInput(cause, str(data))
    return replace(reading, folder_columns=(features[0], label))
