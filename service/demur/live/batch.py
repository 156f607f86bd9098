"""Live control's part in storing one batch."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from demur.arrays import Floats, Ints
from demur.db.database import Transaction
from demur.live.promise import LivePromise, PromiseStep
from demur.rejection.live.cases import CASE, set_audits


class LiveBatch:
    """Call `with_audits` and `count` in the batch's transaction, and `committed` after it."""

    def __init__(self, promise: LivePromise) -> None:
        self._promise, self.promise_id, self.audit_plan = promise, promise.id, promise.audit_plan
        self._step: PromiseStep | None = None

    def with_audits(
        self, cases: Sequence[bytes | None], sizes: Sequence[int], accepted: Ints, chances: Floats, audited: Ints
    ) -> list[bytes | None]:
        """Each request's cases as they are stored. A request that live control did not govern has none."""
        lengths = [size * CASE.itemsize for size in sizes]
        joined = bytearray().join([own or bytes(length) for own, length in zip(cases, lengths, strict=True)])
        set_audits(
            np.frombuffer(joined, CASE), accepted, chances, audited, self._promise.model.settings.feedback == "complete"
        )
        packed, places = bytes(joined), pairwise(accumulate(lengths, initial=0))
        return [own and packed[start:end] for own, (start, end) in zip(cases, places, strict=True)]

    def count(self, tx: Transaction, first_request: str, cases: Sequence[bytes | None]) -> None:
        if governed := b"".join(filter(None, cases)):
            self._step = self._promise.count(tx, first_request, governed, len(cases))

    def committed(self) -> None:
        if self._step:
            self._promise.adopt(self._step)
