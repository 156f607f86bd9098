"""A table's texts and images, as a bundle takes them."""

from collections.abc import Sequence

from demur.bundle.instances import Instances
from demur.bundle.manifest import Feature, ImageFeature, Manifest, TextFeature
from demur_training.tables.images import ImageFiles, image_files
from demur_training.tables.table import Table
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
