"""A table's texts and images, as a bundle takes them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from demur.bundle.instances import Instances
from demur.bundle.manifest import Feature, ImageFeature, Manifest, TextFeature
from demur.errors import InvalidInput, show_all
from demur_training.tables.images import ImageFiles, image_files
from demur_training.tables.table import ReadOptions, Table
from demur_training.tables.values import read_instances


def cells_of(table: Table, feature: TextFeature | ImageFeature) -> list[str] | ImageFiles:
    if isinstance(feature, ImageFeature):
        return image_files(table, feature.name)
    return table.feature_cells(feature.name).to_list()


def read_batch(table: Table, manifest: Manifest) -> Instances:
    batch = Instances(*read_instances(table, manifest))
    batch.contents = {feature.name: cells_of(table, feature) for feature in manifest.content_features}
    return batch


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
