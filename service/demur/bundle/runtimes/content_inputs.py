"""Checking instances that have texts or pictures, and estimating the work of scoring them."""

from collections.abc import Sequence

from demur.bundle.images.files import file_of
from demur.bundle.instances import InstanceParser, Instances
from demur.bundle.manifest import Manifest
from demur.bundle.values import coder_of
from demur.errors import InvalidInput, field_path

# Work is counted in characters of text. It only has to compare the rows of one model roughly.
_WORK_OF_ROW = 20
_WORK_OF_PICTURE = 2000
_MOST_WORK_OF_TEXT = 20_000
_BYTES_A_CHARACTER = 1000  # Decoding this much of a picture's file is like reading a character.


class ContentInputs:
    """The part of a runtime that is the same with a model and without one."""

    def __init__(self, manifest: Manifest) -> None:
        self._parser = InstanceParser(manifest, [coder_of(feature) for feature in manifest.features])
        self._features = [(manifest.features.index(feature), feature) for feature in manifest.content_features]
        self.has_images = any(feature.type == "image" for feature in manifest.features)

    def prepare(self, instances: Sequence[object]) -> Instances:
        """Checks a picture's header only. Damage further in is found when it is scored."""
        batch = self._parser.parse(instances)
        for column, feature in self._features:
            cells = [row[column] or "" for row in batch.rows]
            batch.contents[feature.name] = cells if feature.type == "text" else _files(cells, feature.name)
        return batch

    def work(self, batch: Instances) -> list[int]:
        columns = (map(_work_of, cells) for cells in batch.contents.values())
        return [_WORK_OF_ROW + sum(row) for row in zip(*columns, strict=True)]


def _files(cells: Sequence[str], feature: str) -> list[bytes | None]:
    from demur.bundle.images.decoding import check_header  # It needs an extra.

    files: list[bytes | None] = []
    for i, cell in enumerate(cells):
        try:
            files.append(file := file_of(cell) if cell else None)
            if file is not None:
                check_header(file)
        except InvalidInput as error:
            raise InvalidInput(error.cause, field_path(["instances", i, feature])) from None
    return files


def _work_of(cell: str | bytes | None) -> int:
    if isinstance(cell, bytes):
        return _WORK_OF_PICTURE + len(cell) // _BYTES_A_CHARACTER
    return min(len(cell or ""), _MOST_WORK_OF_TEXT)
