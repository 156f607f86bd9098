"""The rows that the model gets wrong with most confidence. They are often wrong labels, or a gap in its training."""

from dataclasses import dataclass

import numpy as np

from demur.bundle.decisions import REASON_NAMES
from demur.bundle.images.files import as_base64
from demur.rounding import percent
from demur_training.evaluation.offline import Evaluation
from demur_training.tables.contents import cells_of

_SHOWN = 24
_THUMBNAIL = 320  # pixels
_START, _END = 180, 80  # the characters shown of a long text


@dataclass(frozen=True)
class Mistake:
    place: str  # where to find the row
    truth: str
    suggestion: str
    confidence: str | None  # None for a model without probabilities
    reason: str | None  # None if it was accepted
    texts: dict[str, str]
    images: dict[str, str]  # as data: URLs


def most_confident(evaluation: Evaluation) -> list[Mistake]:
    decisions, scored = evaluation.decisions, evaluation.scored
    wrong = np.flatnonzero(~scored.failed & (decisions.suggestion != evaluation.truth))
    sureness = np.where(np.isnan(decisions.confidence), scored.scores.certainty, decisions.confidence)
    return [_mistake(evaluation, int(row)) for row in wrong[np.argsort(-sureness[wrong], kind="stable")[:_SHOWN]]]


def _mistake(evaluation: Evaluation, row: int) -> Mistake:
    table, decisions = evaluation.table.keep(np.arange(len(evaluation.table)) == row), evaluation.decisions
    cells = {f.name: cells_of(table, f)[0] for f in evaluation.model.bundle.manifest.content_features}
    source, confidence = table.source, decisions.confidence[row]
    in_folder = source.path.is_dir()
    return Mistake(
        place=table.cells[source.options.folder_columns[0]][0] if in_folder else f"{source.row_name} {table.lines[0]}",
        truth=evaluation.classes[evaluation.truth[row]],
        suggestion=evaluation.classes[decisions.suggestion[row]],
        confidence=None if np.isnan(confidence) else percent(confidence),
        reason=REASON_NAMES[decisions.reason[row]],
        texts={name: _shortened(cell) for name, cell in cells.items() if isinstance(cell, str)},
        images={name: _thumbnail(cell) for name, cell in cells.items() if isinstance(cell, bytes)},
    )


def _shortened(text: str) -> str:
    return text if len(text) <= 2 * _START else f"{text[:_START]} […] {text[-_END:]}"


def _thumbnail(file: bytes) -> str:
    from demur.bundle.images.decoding import for_display  # Pillow is in an extra.

    media_type, copy = for_display(file, _THUMBNAIL)
    return f"data:{media_type};base64,{as_base64(copy)}"
