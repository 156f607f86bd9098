"""Turns a labelled table into instances as a caller would send them, since reviewers see them beside real ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from demur.bundle.images.files import as_base64
from demur.bundle.manifest import BooleanFeature, CategoryFeature, DateFeature, NumberFeature
from demur.bundle.no_model import unseen_feature
from demur.bundle.values import UNSEEN, coder_of
from demur.client import Model
from demur.errors import InvalidInput, show, show_all
from demur_training.messages import warn
from demur_training.tables.contents import for_folder, sent_column
from demur_training.tables.images import image_files, with_readable_images
from demur_training.tables.labels import labelled_rows, read_labels
from demur_training.tables.reading import read_table
from demur_training.tables.table import FOLDER_LABEL, ReadOptions, Table

_FEATURES: Mapping[str, type[NumberFeature | CategoryFeature]] = {
    "number": NumberFeature,
    "date": DateFeature,
    "category": CategoryFeature,
    "boolean": BooleanFeature,
}


@dataclass(frozen=True)
class ExampleRows(Sequence[dict[str, Any]]):
    """The instances. An image's file is read when its row is asked for."""

    table: Table
    values: Mapping[str, Sequence[Any]]
    labels: list[str]
    contexts: list[Any] | None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: Any) -> Any:
        cells = {name: column[row] for name, column in self.values.items()}
        return {name: as_base64(cell) if isinstance(cell, bytes) else cell for name, cell in cells.items()}

    def located(self, error: InvalidInput) -> InvalidInput:
        """The service's error, with the file's lines in place of the instances' numbers."""
        if not (found := re.match(r"(instances|labels|context)\[(\d+)\]\.?(.*)", error.field or "")):
            return error
        row_name, lines = self.table.source.row_name, self.table.lines
        cause = re.sub(r"instances\[(\d+)\]", lambda other: f"{row_name} {lines[int(other[1])]}", error.cause)
        if found[1] == "context":
            cause = f"its context (--context or --context-json) {cause}"
        return self.table.problem(int(found[2]), found[3] if found[3] in self.values else None, cause)


def read_examples(
    model: Model, data: Path, label: str | None, fields: Sequence[str], whole: str | None, reading: ReadOptions
) -> ExampleRows:
    """The context is an object of the columns `fields`, or else the column `whole`."""
    if label is None and not data.is_dir():
        raise InvalidInput("is required for a table: name the column that holds the true class", "--label")
    label, names = label or FOLDER_LABEL, [feature["name"] for feature in model.features]
    images = [feature["name"] for feature in model.features if feature["type"] == "image"]
    if label in (*fields, whole):
        raise InvalidInput("names the label's column, which would show reviewers the answer", "--context")
    expected = [label, *names, *fields, *filter(None, [whole])]
    table = labelled_rows(read_table(data, expected, for_folder(data, reading, names, images, label)), label)
    table.require(names, "a feature of the model")
    table = with_readable_images(table, images)
    labels = [model.classes[index] for index in read_labels(table, label, model.classes)]
    columns = {feature["name"]: _column(table, feature) for feature in model.features}
    return ExampleRows(table, columns, labels, _contexts(table, fields, whole))


def _column(table: Table, described: Mapping[str, Any]) -> Sequence[Any]:
    name, kind = described["name"], described["type"]
    if kind == "image":
        return image_files(table, name)
    # The service describes all that reading a column needs. The rest of a feature, such as its histogram, is left out.
    seen_rows = "minimum" in described or "categories" in described  # A version with no model has seen none.
    known: dict[str, Any] = {"histogram": None, **described}
    feature = _FEATURES[kind].model_construct(**known) if seen_rows else unseen_feature(name, kind)
    sent = sent_column(table, feature)
    if seen_rows and isinstance(feature, CategoryFeature):
        code = coder_of(feature)
        if new := sorted(cell for cell in set(sent) if code(cell) == UNSEEN):
            where, cause = f"{table.path}, column {show(name)}", "new, or too rare in its training rows"
            warn(f"{where}: the model has no category {show_all(new)} ({cause}); stored as written")
    return sent


def _contexts(table: Table, fields: Sequence[str], whole: str | None) -> list[Any] | None:
    if fields:
        table.require(fields, "--context")
        return [dict(zip(fields, row, strict=True)) for row in zip(*(table.cells[f] for f in fields), strict=True)]
    # `demur export-labels --context` writes such a column.
    if whole := whole or next((name for name in table.source.extras if name.lstrip("_") == "context"), None):
        table.require([whole], "--context-json")
        return [_json_or_text(cell) if cell else None for cell in table.cells[whole]]
    return None


def _json_or_text(cell: str) -> Any:
    try:
        return from_json(cell, allow_inf_nan=False)
    except ValueError:
        return cell
