"""The client. `Client` runs these same methods for code that does not await."""

import asyncio
import hashlib
import math
import time
import uuid
from collections import Counter
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import httpx

from demur.client import bundles
from demur.client.batches import Instance, batches
from demur.client.examples import uploads
from demur.client.responses import (
    AddedClass,
    AddedExamples,
    Decision,
    Event,
    Example,
    ExampleCounts,
    Guidelines,
    ListedDecision,
    ListedReview,
    Model,
    ModelSettings,
    Pushed,
    Review,
    Revision,
    StoredDecision,
    Version,
    Waiting,
    Webhook,
)
from demur.client.transport import Transport, path
from demur.errors import Conflict, DemurError, InvalidInput, NotFound, Unavailable

_POLL_SECONDS = 25.0  # under the idle limit of common proxies
_BUNDLE_SECONDS = 900.0  # for the service to try, store and load a large bundle
_EXAMPLES_SECONDS = 300.0  # for the service to check a batch of examples, or to remove them all
_LABELS_AT_ONCE = 5_000
_REFERENCES_AT_ONCE = 1_000
# The service escalates a review at its fifth skip. So two loops that both leave a review escalate it, and one does not.
_SKIPS_PER_LOOP = 3


class PartlyDecided(DemurError):
    """A later part of a split call failed. `decisions` are stored, and `__cause__` is what went wrong."""

    def __init__(self, decisions: list[Decision], cause: DemurError) -> None:
        super().__init__(f"the first {len(decisions):,} instances were decided, and then: {cause}")
        self.decisions = decisions


class AsyncClient:
    """A call that gets no answer, or a 503, is sent again for up to `retry_seconds`; then it raises `Unavailable`.

    `http_options`, such as `verify` or `proxy`, go to httpx.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 30.0,
        retry_seconds: float = 60.0,
        **http_options: Any,
    ) -> None:
        http = httpx.AsyncClient(base_url=url, **http_options)
        if key:
            http.headers["authorization"] = f"Bearer {key.strip()}"
        self._call = Transport(http, timeout, retry_seconds)
        self._leases: set[str] = set()  # those that `reviews` has yielded, and that have no verdict yet

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._call.http.aclose()

    async def models(self) -> list[Model]:
        return [Model(**model) for model in (await self._call("GET", path("models")))["models"]]

    async def model(self, name: str) -> Model:
        return Model(**await self._call("GET", path("models", name)))

    async def create_model(
        self,
        name: str,
        classes: Iterable[str],
        features: Mapping[str, str],
        *,
        policy: Mapping[str, Any] | None = None,
        learning: Mapping[str, Any] | None = None,
        loss: str | None = None,
        encoder: str | None = None,
        image_encoder: str | None = None,
        note: str | None = None,
    ) -> Model:
        """Start a model with no labels. `features` gives each name its type, such as `{"body": "text"}`."""
        described = [{"name": feature, "type": kind} for feature, kind in features.items()]
        body = _given(policy=policy and dict(policy), learning=learning and dict(learning), note=note)
        body |= _given(loss=loss, encoder=encoder, image_encoder=image_encoder)
        body |= {"name": name, "classes": list(classes), "features": described}
        return Model(**await self._call("POST", path("models"), body))

    async def add_class(
        self, model: str, name: str, *, revision: int | None = None, note: str | None = None
    ) -> AddedClass:
        """Serve a version with one more class. Show the answer's `warnings` to a person."""
        body = {"name": name, "revision": revision, "note": note}
        return AddedClass(**await self._call("POST", path("models", model, "classes"), body, wait=_BUNDLE_SECONDS))

    async def preview(self, model: str, policy: Mapping[str, Any]) -> dict[str, Any]:
        return dict(await self._call("POST", path("models", model, "preview"), dict(policy)))

    async def quality(self, model: str, window: int = 86_400) -> dict[str, Any]:
        return dict(await self._call("GET", path("models", model, "quality"), query={"window": window}))

    async def comparison(self, model: str) -> dict[str, Any]:
        """The model's shadow beside its served version. Its `verdict` stays valid however often it is read."""
        return dict(await self._call("GET", path("models", model, "comparison")))

    async def learning(self, model: str) -> dict[str, Any]:
        """The model's `runs`, the newest first: what each learnt from, and why it was kept or dropped."""
        return dict(await self._call("GET", path("models", model, "learning")))

    async def webhooks(self, model: str) -> list[Webhook]:
        return [Webhook(**each) for each in (await self._call("GET", path("models", model, "webhooks")))["webhooks"]]

    async def resume_webhook(self, model: str, webhook: Webhook | str) -> Webhook:
        """Send to a disabled or paused webhook again, starting with all that has waited. Needs an admin's key."""
        name = webhook if isinstance(webhook, str) else webhook.id
        return Webhook(**await self._call("POST", path("models", model, "webhooks", name, "resume")))

    async def settings(self, model: str) -> ModelSettings:
        return ModelSettings(**await self._call("GET", path("models", model, "settings")))

    async def change_settings(
        self, model: str, settings: Mapping[str, Any], *, revision: int | None = None, note: str | None = None
    ) -> ModelSettings:
        """Change these keys; None puts one back to its default. Raises `StaleRevision` unless `revision` is in force.

        Without a `revision`, the one in force now is used.
        """
        revision = (await self.settings(model)).revision if revision is None else revision
        body = {"revision": revision, "settings": dict(settings), "note": note}
        return ModelSettings(**await self._call("PATCH", path("models", model, "settings"), body))

    async def revisions(self, model: str, *, limit: int = 100, before: int | None = None) -> list[Revision]:
        """The newest first."""
        page = await self._call("GET", path("models", model, "revisions"), query={"limit": limit, "before": before})
        return [Revision(**revision) for revision in page["revisions"]]

    async def restore(
        self, model: str, number: int, *, revision: int | None = None, note: str | None = None
    ) -> ModelSettings:
        """Make a new revision that equals revision `number`. `revision` is as in `change_settings`."""
        revision = (await self.settings(model)).revision if revision is None else revision
        route = path("models", model, "revisions", number, "restore")
        return ModelSettings(**await self._call("POST", route, {"revision": revision, "note": note}))

    async def guidelines(self, model: str, revision: int | None = None) -> Guidelines:
        """Those in force, or those of a review's `guidelines_revision`. `change_settings` changes them."""
        return Guidelines(**await self._call("GET", path("models", model, "guidelines"), query={"revision": revision}))

    async def preview_guidelines(self, model: str, text: str) -> list[dict[str, Any]]:
        """The blocks that this Markdown would be shown as."""
        answer = await self._call("POST", path("models", model, "guidelines", "preview"), {"guidelines": text})
        return list(answer["blocks"])

    async def versions(self, model: str) -> list[Version]:
        """The newest first."""
        return [Version(**each) for each in (await self._call("GET", path("models", model, "versions")))["versions"]]

    async def push(self, model: str, bundle: str | Path, *, promote: bool = False, note: str | None = None) -> Pushed:
        """Send a version's folder, or an archive of one. Show the answer's `warnings` to a person."""
        archive, route = await asyncio.to_thread(bundles.open_archive, Path(bundle)), path("models", model, "versions")
        await self._call("POST", f"{route}/check", {"size": archive.size, "promote": promote})
        headers = {"content-type": "application/octet-stream", "content-length": str(archive.size)}
        query = {"promote": promote, "note": note}
        return Pushed(**await self._call("POST", route, archive, query, headers, wait=_BUNDLE_SECONDS))

    async def pull(self, model: str, out: str | Path, *, version: int | None = None) -> Path:
        """Fetch the served version, or this one, into the model's folder `out`. Returns the version's folder."""
        listed = await self.versions(model)
        found = next((each for each in listed if each.version == version or (version is None and each.served)), None)
        if found is None:
            wanted = "served version" if version is None else f"version {version}"
            raise NotFound(f"{model} has no {wanted}; there are {sorted(each.version for each in listed)}")
        folder, route = Path(out, str(found.version)), path("models", model, "versions", found.version, "bundle")
        if not await asyncio.to_thread(bundles.is_there, folder, found.digest):
            with bundles.draft_beside(folder) as archive:
                await self._call("GET", route, wait=_BUNDLE_SECONDS, save_as=archive)
                await asyncio.to_thread(bundles.install, archive, folder, found.digest)
        return folder

    async def add_examples(
        self,
        model: str,
        instances: Sequence[Instance],
        labels: Sequence[str],
        *,
        context: Sequence[Any] | None = None,
        known_answers: bool = False,
    ) -> AddedExamples:
        """Store labelled rows, in batches. If one fails, the earlier ones stay; repeating the call is harmless."""
        route, totals, warnings = path("models", model, "examples"), Counter[str](), list[str]()
        for upload in uploads(instances, labels, context, known_answers):
            try:
                answer = await self._call("POST", route, upload.body, wait=_EXAMPLES_SECONDS)
            except InvalidInput as error:
                raise upload.renumbered(error) from None
            warnings += answer["warnings"]
            totals.update({key: answer[key] for key in ("added", "updated", "unchanged", "replaced")})
        return AddedExamples(**totals, warnings=list(dict.fromkeys(warnings)))

    async def examples(self, model: str, *, known_answer: bool | None = None) -> AsyncGenerator[Example]:
        """Yield the model's examples: all, only the known answers, or only the others."""
        route, cursor = path("models", model, "examples"), ""
        while cursor is not None:
            page = await self._call("GET", route, query={"known_answer": known_answer, "limit": 1000, "cursor": cursor})
            for example in page["examples"]:
                yield Example(**example)
            cursor = page["next_cursor"]

    async def count_examples(self, model: str) -> ExampleCounts:
        return ExampleCounts(**await self._call("GET", path("models", model, "examples", "counts")))

    async def remove_example(self, model: str, id: str) -> int:
        """Returns 1, or 0 if the model has no such example."""
        return int((await self._call("DELETE", path("models", model, "examples", id)))["removed"])

    async def remove_examples(self, model: str, *, known_answer: bool) -> int:
        """Remove all the known answers, or all the other examples. Returns how many."""
        route, query = path("models", model, "examples"), {"known_answer": known_answer}
        return int((await self._call("DELETE", route, query=query, wait=_EXAMPLES_SECONDS))["removed"])

    async def make_known_answer(self, id: str) -> Example:
        """Make a known answer from a settled decision, as an admin."""
        return Example(**await self._call("POST", path("decisions", id, "known-answer")))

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
            **_given(queue=queue, due_seconds=due_seconds),
        }
        key = _header_safe(idempotency_key)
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
            asked, hold = time.monotonic(), _hold(deadline)
            found = StoredDecision(**await self._call("GET", path("decisions", id), query={"wait": hold}, wait=hold))
            if found.status != "pending" or time.monotonic() >= deadline:
                return found
            await _pace(asked, deadline)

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
        deadline, given = time.monotonic() + (math.inf if timeout is None else timeout), list(decisions)
        rejected = [each.id for each in given if not each.accepted]
        labels: dict[str, str | None] = {}
        for start in range(0, len(rejected), _LABELS_AT_ONCE):
            labels |= await self._wait_for_labels(rejected[start : start + _LABELS_AT_ONCE], deadline)
        return [each.label if each.accepted else labels[each.id] for each in given]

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
                await _pace(asked, deadline)
            hold = _hold(deadline)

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
        items, unknown = [{**_given(model=model), key: name, "label": label} for name, label in labels.items()], []
        for start in range(0, len(items), size):
            part = {"labels": items[start : start + size]}
            unknown += (await self._call("POST", path("feedback"), part))["unknown"]
        return unknown

    async def events(self, cursor: str = "", wait: float = 0) -> tuple[list[Event], str]:
        """The next events, and the cursor to keep once you have handled them."""
        page = await self._call("GET", path("events"), query={"cursor": cursor, "wait": wait}, wait=wait)
        return [Event(**event) for event in page["events"]], page["next_cursor"]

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
        body |= _given(resume=resume or None, queue=queue)
        # The key goes in a header, since an older service would refuse a `claim_id` in the body.
        headers = {"idempotency-key": _header_safe(idempotency_key)}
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
            asked, wait = time.monotonic(), 0 if until_empty else _POLL_SECONDS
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
            await _pace(asked, math.inf, least=5.0 if claimed else 1.0)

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


def _given(**keys: object) -> dict[str, Any]:
    """Leaves out those that are None, since an older service refuses a key that it does not know."""
    return {key: value for key, value in keys.items() if value is not None}


def _header_safe(idempotency_key: str | None) -> str:
    """A hash of the caller's key, or else a new key."""
    return uuid.uuid4().hex if idempotency_key is None else hashlib.sha256(idempotency_key.encode()).hexdigest()


def _hold(deadline: float) -> float:
    """How long the next long poll may take."""
    return round(min(max(deadline - time.monotonic(), 0), _POLL_SECONDS), 3)


async def _pace(asked: float, deadline: float, least: float = 1.0) -> None:
    """Wait until `least` seconds after the last poll, because a busy service answers a long poll at once."""
    await asyncio.sleep(min(asked + least, deadline) - time.monotonic())
