"""A decision's image, as a copy that a browser can show."""

import asyncio
from collections.abc import Callable
from typing import Any

from demur.auth.roles import Principal, Role
from demur.bundle.images.files import file_of
from demur.db.async_database import AsyncDatabase
from demur.db.database import Transaction
from demur.decisions import reading
from demur.errors import ModelUnavailable, NotFound, show
from demur.extras import missing_extra
from demur.records import attachments
from demur.records.ids import IdMask
from demur.registry.bundles import StoredBundle, get_bundle
from demur.reviews import lifecycle

Found = tuple[StoredBundle, list[Any] | None]  # a version, and an instance of it
Finder = Callable[[Transaction, Principal, str], Found]

_AT_ONCE = 2  # Each holds a photo in memory, several times over.


class Images:
    def __init__(self, database: AsyncDatabase, mask: IdMask) -> None:
        self._database, self._mask, self._turns = database, mask, asyncio.Semaphore(_AT_ONCE)

    async def copy(self, find: Finder, who: Principal, id: str, feature: str | None, size: int) -> tuple[str, bytes]:
        """The media type and the file."""
        async with self._turns:
            bundle, instance = await self._database.read(find, who, self._mask(id))
            return await asyncio.to_thread(_for_display, _value(bundle, instance, feature), size)


def in_decision(tx: Transaction, who: Principal, decision: str) -> Found:
    found = reading.locate(tx, decision, who.scope, lock=False)
    return found.bundle, reading.sent(tx, found, lifecycle.find(tx, decision, lock=False))[0]


def in_review(tx: Transaction, who: Principal, decision: str) -> Found:
    """A reviewer sees only the images of an open review that they were the last to claim."""
    review = lifecycle.find(tx, decision, lock=False)
    is_theirs = review and review.is_open and (review.holder == who.name or who.role is Role.ADMIN)
    if not (review and is_theirs and who.scope.covers_queue(review.model, review.queue)):
        raise NotFound("you hold no review with this id")
    return get_bundle(tx, review.bundle), attachments.whole(tx, decision, review.instance)


def _value(bundle: StoredBundle, instance: list[Any] | None, feature: str | None) -> str:
    column = next((i for i in bundle.images if feature in (None, bundle.features[i])), None)
    if column is None:
        raise NotFound("this decision's model has no image feature" + (f" {show(feature)}" if feature else ""))
    if instance is None:
        raise NotFound("the image was erased, or removed by retention")
    if not instance[column]:
        raise NotFound("the caller sent no image")
    return str(instance[column])


def _for_display(value: str, size: int) -> tuple[str, bytes]:
    try:
        from demur.bundle.images.decoding import for_display
    except ModuleNotFoundError as error:
        raise ModelUnavailable(f"showing an image uses Pillow, so {missing_extra(error, 'image')}") from None
    return for_display(file_of(value), size)
