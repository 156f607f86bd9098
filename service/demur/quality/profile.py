"""What drift is judged on: a histogram of each feature, of confidence, of the top class and of novelty.

Traffic is summarised as one vector. It is stored, so its layout never changes: the number of decisions, the sum of
the sampled rows' squared weights, the slots that count distinct rows, and then the histograms in the order above.
"""

import numpy as np

from demur.arrays import Floats, Ints
from demur.bundle.decisions import Scored
from demur.bundle.manifest import Manifest
from demur.quality.columns import Column, feature_columns
from demur.rejection.calibration import Calibration
from demur.stats import distinct
from demur.stats.shifts import Reference, References

_HEAD = 2 + distinct.SLOTS
_DECILES = np.arange(1, 10) / 10
_TIE = 1e-4  # a graph's scores vary in their last digits with the size of the batch, and must not cross an edge
_FEWEST_DISTINCT = 100
_NOVEL = ("familiar", "novel")


class Profile:
    def __init__(self, manifest: Manifest, rows: Calibration) -> None:
        watched = feature_columns(manifest)
        self._watched = np.array([i for i, _, _ in watched], dtype=np.int64)
        self.features = len(watched)  # how many of the columns are of features
        self.columns = [column for _, column, _ in watched]
        self.columns += [_confidence(rows), Column("classes", names=manifest.classes), Column("novel", names=_NOVEL)]

        self._sizes = np.array([column.bins for column in self.columns])
        self._starts = self._sizes.cumsum() - self._sizes
        self._named = np.array([bool(column.names) for column in self.columns])
        self._edges = np.full((max(len(column.edges) for column in self.columns), len(self.columns)), np.inf)
        for i, column in enumerate(self.columns):
            self._edges[: len(column.edges), i] = column.edges

        self.references = References([*(reference for _, _, reference in watched), *self._outputs_of(rows)])
        # If features have few values, equal instances are normal, and do not mean that a case was sent twice.
        raw = rows.distinct.scores.raw
        self._repeats_are_rare = len(np.unique(raw @ np.sqrt(2 + np.arange(raw.shape[1])))) >= 0.9 * len(raw) > 0

    def summary(self, values: Floats, scored: Scored, decisions: int) -> Floats:
        """Summarises a random sample that was drawn from this many decisions."""
        weight, bins = decisions / len(values), self._bins(np.hstack([values[:, self._watched], _outputs(scored)]))
        counts = np.bincount((bins + self._starts).ravel(), minlength=self.references.width)
        return np.concatenate([[decisions, decisions * weight], distinct.slot_counts(values), counts * weight])

    def read(self, summary: Floats) -> tuple[int, float, Floats]:
        """Unpacks a sum of summaries into the number of decisions, the effective sample size and the histograms."""
        rows = summary[0] ** 2 / summary[1]
        if self._repeats_are_rare:  # a hundred cases, each sent a hundred times, are still a sample of a hundred
            rows = min(rows, max(distinct.distinct_rows(summary[2:_HEAD]), _FEWEST_DISTINCT))
        return round(summary[0]), rows, summary[_HEAD:]

    def _bins(self, table: Floats, own: slice = slice(None)) -> Ints:
        sizes, bins = self._sizes[own], np.zeros(table.shape, dtype=np.int16)
        for edges in self._edges[:, own]:
            bins += table > edges
        codes = np.where(self._named[own], np.where(table >= 0, table, sizes - 2), bins)  # an unseen one is "other"
        return np.where(np.isnan(table), sizes - 1, codes).astype(np.int64)

    def _outputs_of(self, rows: Calibration) -> list[Reference]:
        own, none, weights = slice(self.features, None), np.zeros(len(rows), dtype=bool), rows.label_weights
        bins = self._bins(_outputs(Scored(rows.scores, none, none if rows.novel is None else rows.novel)), own)
        size = float(weights.sum() ** 2 / (weights @ weights)) if len(rows) else 0.0
        return [
            Reference(np.bincount(bins[:, i], weights, column.bins).astype(float), size, not column.names)
            for i, column in enumerate(self.columns[own])
        ]


def _outputs(scored: Scored) -> Floats:
    outputs = np.column_stack([scored.scores.certainty, scored.scores.top, scored.novel]).astype(float)
    outputs[scored.failed, :2] = np.nan
    return outputs


def _confidence(rows: Calibration) -> Column:
    """The bins are cut on log-odds, which do not saturate. They are shown as probabilities if the model has them."""
    if not len(rows):
        return Column("confidence")
    certainty = rows.scores.certainty
    order = certainty.argsort(kind="stable")
    shares = rows.weights[order].cumsum()
    at = order[shares.searchsorted(_DECILES * shares[-1])]
    edges, first = np.unique(certainty[at], return_index=True)
    shown = rows.scores[at[first]].probabilities.max(axis=1) if rows.scores.link.has_probabilities else edges
    return Column("confidence", tuple(edges + _TIE * np.maximum(np.abs(edges), 1)), (), tuple(shown))
