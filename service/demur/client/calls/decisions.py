"""Calls that make decisions, read them, and give them their labels."""

import math
import time
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from demur.client.batches import Instance, batches
from demur.client.calls import polling
from demur.client.calls.base import Calls, given, header_safe
from demur.client.responses import (
    Decision,
    Event,
    ListedDecision,
    Review,
    StoredDecision,
)
from demur.client.transport import path
from demur.errors import DemurError, InvalidInput, NotFound

_LABELS_AT_ONCE = 5_000
_REFERENCES_AT_ONCE = 1_000


class PartlyDecided(DemurError):
    """A later part of a split call failed. `decisions` are stored, and `__cause__` is what went wrong."""

    def __init__(self, decisions: list[Decision], cause: DemurError) -> None:
        super().__init__(f"the first {len(decisions):,} instances were decided, and then: {cause}")
        self.decisions = decisions


class DecisionCalls(Calls):
    async def predict(
        self,
        model: str,
        instances: Iterable[Instance],
        *,
        policy: Mapping[str, Any] | None = None,
        context: Sequence[Any] | None = None,
        priority: int = 0,
        probabilities: bool = False,
        version: int | None = None,
        idempotency_key: str | None = None,
        queue: str | None = None,
        due_seconds: float | None = None,
        references: Sequence[str | None] | None = None,
    ) -> list[Decision]:
        """A decision for each instance, in order; none is stored twice, however often a part is retried.

        With an `idempotency_key` of your own, the whole call can be repeated too, by another process as well.
        """
        route = path("models", model, *(() if version is None else ("versions", version)), "predict")
        shared = {
            "policy": None if policy is None else dict(policy),
            "priority": priority,
            "probabilities": probabilities,
            **given(queue=queue, due_seconds=due_seconds),
        }
        key = header_safe(idempotency_key)
        decisions: list[Decision] = []
        for batch in batches(instances, {"context": context, "references": references}, shared):
            try:
                answer = await self._call(
                    "POST", route, batch.body, headers={"idempotency-key": f"{key}-{batch.start}"}
                )
            except DemurError as error:
                if not decisions:
                    raise
                cause = batch.renumbered(error) if isinstance(error, InvalidInput) else error
                raise PartlyDecided(decisions, cause) from cause
            decisions += (Decision(model=model, version=answer["version"], **each) for each in answer["decisions"])
        return decisions

    async def decision(self, id: str, wait: float | None = 0) -> StoredDecision:
        """The decision, as soon as it is no longer pending or `wait` seconds have passed. None waits forever."""
        deadline = time.monotonic() + (math.inf if wait is None else wait)
        while True:
            asked, hold = time.monotonic(), polling.hold(deadline)
            found = StoredDecision(**await self._call("GET", path("decisions", id), query={"wait": hold}, wait=hold))
            if found.status != "pending" or time.monotonic() >= deadline:
                return found
            await polling.pace(asked, deadline)

    async def image(self, of: Review | str, feature: str | None = None, size: int | None = None) -> bytes:
        """A JPEG or PNG copy of the image of a review that you hold, or of a decision by its id. It is upright."""
        route = path("reviews", of.id, "image") if isinstance(of, Review) else path("decisions", of, "image")
        return bytes(await self._call("GET", route, query={"feature": feature, "size": size}))

    async def decisions(
        self,
        model: str | None = None,
        *,
        reference: str | None = None,
        outcome: str | None = None,
        status: str | None = None,
        label: str | None = None,
        reason: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        caller: str | None = None,
        short_name: str | None = None,
        page_size: int = 1000,
    ) -> AsyncGenerator[ListedDecision]:
        """Yield every decision that matches, newest first. A time without a zone is in UTC."""
        query = {"model": model, "reference": reference, "outcome": outcome, "status": status, "label": label}
        query |= {"reason": reason, "caller": caller, "short_name": short_name, "cursor": None}
        query |= {"since": None if since is None else str(since), "until": None if until is None else str(until)}
        if reference == "":  # The service would take that for no filter.
            raise InvalidInput("is empty", "reference")
        while True:
            page = await self._call("GET", path("decisions"), query={**query, "limit": page_size})
            for each in page["decisions"]:
                yield ListedDecision(**each)
            query["cursor"] = page["next_cursor"]
            if query["cursor"] is None:
                return

    async def final_labels(self, decisions: Iterable[Decision], timeout: float | None = None) -> list[str | None]:  # noqa: ASYNC109
        """The model's label where it was accepted, and else the reviewers'.

        None for a review that is still open after `timeout` seconds in all, or that ended without a verdict.
        """
        deadline, listed = time.monotonic() + (math.inf if timeout is None else timeout), list(decisions)
        rejected = [each.id for each in listed if not each.accepted]
        labels: dict[str, str | None] = {}
        for start in range(0, len(rejected), _LABELS_AT_ONCE):
            labels |= await self._wait_for_labels(rejected[start : start + _LABELS_AT_ONCE], deadline)
        return [each.label if each.accepted else labels[each.id] for each in listed]

    async def _wait_for_labels(self, ids: list[str], deadline: float) -> dict[str, str | None]:
        labels: dict[str, str | None] = {}
        hold = 0.0  # The first call does not wait, so that an unknown id is reported at once.
        while True:
            asked = time.monotonic()
            try:
                answer = await self._call("POST", path("labels"), {"ids": ids, "wait_seconds": hold}, wait=hold)
            except NotFound:  # an older service, which reads one decision at a time
                return labels | {id: (await self.decision(id, deadline - time.monotonic())).label for id in ids}
            if answer["unknown"]:
                raise NotFound(f"no decision has the id {answer['unknown'][0]}")
            labels |= {each["id"]: each["label"] for each in answer["labels"]}
            ids = [each["id"] for each in answer["labels"] if each["status"] == "pending"]
            if not ids or time.monotonic() >= deadline:
                return labels
            if hold:
                await polling.pace(asked, deadline)
            hold = polling.hold(deadline)

    async def cancel(self, id: str) -> StoredDecision:
        return StoredDecision(**await self._call("POST", path("decisions", id, "cancel")))

    async def erase(self, id: str) -> StoredDecision:
        return StoredDecision(**await self._call("DELETE", path("decisions", id)))

    async def erase_by_reference(self, reference: str, model: str | None = None, *, caller: str | None = None) -> int:
        """Erase every decision that has this reference, in one model or in all. Returns how many there were."""
        query = {"model": model, "reference": reference, "caller": caller}
        return int((await self._call("DELETE", path("decisions"), query=query))["erased"])

    async def correct(
        self, id: str, label: str, note: str | None = None, *, revision: int | None = None
    ) -> StoredDecision:
        """Give a decision its final label, as an admin.

        With the `revision` that you read, it raises `DecisionChanged` if the decision has changed since.
        """
        body = {"label": label, "note": note, **({} if revision is None else {"revision": revision})}
        return StoredDecision(**await self._call("POST", path("decisions", id, "correct"), body))

    async def feedback(self, labels: Mapping[str, str], *, model: str | None = None) -> list[str]:
        """Report true labels by decision id, or with a `model` by reference. Returns the keys that name no decision."""
        key, size = ("id", _LABELS_AT_ONCE) if model is None else ("reference", _REFERENCES_AT_ONCE)
        items, unknown = [{**given(model=model), key: name, "label": label} for name, label in labels.items()], []
        for start in range(0, len(items), size):
            part = {"labels": items[start : start + size]}
            unknown += (await self._call("POST", path("feedback"), part))["unknown"]
        return unknown

    async def events(self, cursor: str = "", wait: float = 0) -> tuple[list[Event], str]:
        """The next events, and the cursor to keep once you have handled them."""
        page = await self._call("GET", path("events"), query={"cursor": cursor, "wait": wait}, wait=wait)
        return [Event(**event) for event in page["events"]], page["next_cursor"]
