"""Calls that a reviewer makes."""

import asyncio
import math
import time
import uuid
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import suppress

from demur.client.calls import polling
from demur.client.calls.base import Calls, given, header_safe
from demur.client.responses import (
    ListedReview,
    Review,
    Waiting,
)
from demur.client.transport import path
from demur.errors import Conflict, NotFound, Unavailable

# The service escalates a review at its fifth skip. So two loops that both leave a review escalate it, and one does not.
_SKIPS_PER_LOOP = 3


class ReviewCalls(Calls):
    _leases: set[str]  # those that `reviews` has yielded, and that have no verdict yet

    async def queues(self, *, reviewer: str | None = None) -> list[Waiting]:
        """How much waits for each model, and in each of its queues."""
        answer = await self._call("GET", path("queues"), query={"reviewer": reviewer})
        return [Waiting(**each) for each in answer["queues"]]

    async def list_reviews(
        self,
        model: str | None = None,
        *,
        status: str = "pending",
        queue: str | None = None,
        overdue: bool = False,
        limit: int = 100,
        cursor: str | None = None,
    ) -> tuple[list[ListedReview], str | None]:
        """A page of reviews, oldest first, and the next page's cursor if there is one. Needs an admin's key."""
        query = {"model": model, "status": status, "queue": queue, "overdue": overdue, "limit": limit, "cursor": cursor}
        page = await self._call("GET", path("reviews"), query=query)
        return [ListedReview(**each) for each in page["reviews"]], page["next_cursor"]

    async def claim(
        self,
        model: str | None = None,
        *,
        reviewer: str | None = None,
        limit: int = 1,
        lease_seconds: float | None = None,
        wait: float = 0,
        resume: bool = False,
        idempotency_key: str | None = None,
        queue: str | None = None,
    ) -> list[Review]:
        """A retry gets the reviews of an answer that was lost, and never those of another call.

        With an `idempotency_key` of your own, the reviews that you still hold under that key come first. With `resume`,
        all that this reviewer holds come first, also those that another process is working on.
        """
        body = {"model": model, "reviewer": reviewer, "limit": limit, "lease_seconds": lease_seconds}
        body |= given(resume=resume or None, queue=queue)
        # The key goes in a header, since an older service would refuse a `claim_id` in the body.
        headers = {"idempotency-key": header_safe(idempotency_key)}
        route = path("reviews", "claim")
        answer = await self._call("POST", route, body | {"wait_seconds": wait}, headers=headers, wait=wait)
        return [Review(**review) for review in answer["reviews"]]

    async def resolve(self, review: Review, label: str, note: str | None = None) -> None:
        """Raises `Conflict` if the review was withdrawn, or has gone to someone else."""
        await self._end_lease(review, "resolve", label=label, note=note)

    async def escalate(self, review: Review, note: str | None = None) -> None:
        await self._end_lease(review, "escalate", note=note)

    async def release(self, review: Review, note: str | None = None) -> None:
        """Skip a review, or as a machine pass it on to people. Does nothing if the review is no longer yours."""
        with suppress(Conflict):
            await self._end_lease(review, "release", note=note)

    async def renew(self, review: Review, lease_seconds: float | None = None) -> None:
        body = {"lease": review.lease, "lease_seconds": lease_seconds}
        await self._call("POST", path("reviews", review.id, "renew"), body)

    async def reviews(
        self,
        model: str | None = None,
        *,
        reviewer: str | None = None,
        lease_seconds: float = 60,
        until_empty: bool = False,
        queue: str | None = None,
    ) -> AsyncGenerator[Review]:
        """Yield one review after another, and renew its lease for as long as the loop's body runs.

        A review that the body neither resolves nor escalates is skipped, and not yielded again. Waits for
        new ones, unless `until_empty`.
        """
        skips: Counter[str] = Counter()
        key = uuid.uuid4().hex
        while True:
            asked, wait = time.monotonic(), 0 if until_empty else polling.LONGEST_SECONDS
            claimed = await self.claim(
                model, reviewer=reviewer, lease_seconds=lease_seconds, wait=wait, idempotency_key=key, queue=queue
            )
            if claimed and claimed[0].id not in skips:
                (review,) = claimed
                self._leases.add(review.lease)
                renewing = asyncio.create_task(self._keep_renewing(review, lease_seconds))
                try:
                    yield review
                finally:
                    renewing.cancel()
                    if review.lease in self._leases:
                        self._leases.discard(review.lease)
                        if not self._call.http.is_closed:
                            await self._give_back(review, skips)
                continue
            if claimed:  # the service hands a skipped review back only when it has no other
                await self._give_back(claimed[0], skips, until_empty or skips[claimed[0].id] >= _SKIPS_PER_LOOP)
            if until_empty:
                return
            await polling.pace(asked, math.inf, least=5.0 if claimed else 1.0)

    async def _give_back(self, review: Review, skips: Counter[str], keep_place: bool = False) -> None:
        with suppress(Conflict):  # The review has moved on, so the service has recorded no skip.
            await self._end_lease(review, "release", keep_place=keep_place)
            skips[review.id] += 1

    async def _keep_renewing(self, review: Review, lease_seconds: float) -> None:
        with suppress(Conflict, NotFound):  # the caller gets the same error when it resolves the review
            while review.lease in self._leases:
                await asyncio.sleep(lease_seconds / 3)
                with suppress(Unavailable):
                    await self.renew(review, lease_seconds)

    async def _end_lease(self, review: Review, action: str, **body: object) -> None:
        await self._call("POST", path("reviews", review.id, action), {"lease": review.lease, **body})
        if action != "release":
            self._leases.discard(review.lease)
