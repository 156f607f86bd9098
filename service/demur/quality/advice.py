"""What a person can do about a shift in a text or image feature, whose histograms say little by themselves."""

from demur.quality.columns import Column
from demur.stats.shifts import Shift

_EMPTY = "The share of empty ones has changed. Check that every caller still sends this feature."
_UNFAMILIAR = (
    "More of them are unlike the training data. Look at recent novel inputs: they may come from a new source, or need "
    "a new class. Once they have verdicts, train a new version with them."
)
_CLOSER = "They are closer to the training data than usual. Check whether tests or old cases are being sent."
_TOPICS = (
    "The mix of known topics has changed. The model has seen such cases, but its rates were measured on another mix. "
    "Watch the audited error rate, and calibrate on recent cases if it rises."
)
_LENGTH = "Their length has changed. Check whether a caller now cuts the text, or adds a signature or a quoted message."


def advice_for(column: Column, shift: Shift) -> str | None:
    if not (column.aspect and shift.moved):
        return None
    bins, grew = shift.bins.tolist(), shift.observed > shift.expected
    if bins == [column.bins - 1]:
        return _EMPTY
    if column.aspect == "length":
        return _LENGTH
    has_furthest = column.bins - 2 in bins
    if column.aspect == "distance":
        return _UNFAMILIAR if has_furthest == grew else _CLOSER
    lost_familiar = column.bins == 3 and not (has_furthest or grew)  # Without topics, only one bin is familiar.
    return _UNFAMILIAR if (has_furthest and grew) or lost_familiar else _TOPICS
