"""Removing old idempotency keys, sessions, webhook deliveries and comparisons, and what is older than `retain_days`."""

import asyncio
import math
import time

from demur import logs
from demur.auth.sign_on import sessions
from demur.decisions import retention
from demur.events import deliveries, outbox
from demur.jobs.loops import CHUNK_PAUSE, CHUNK_ROWS, in_chunks
from demur.records import groups, idempotency, reference_index
from demur.records.buckets import DAY, HOUR, MINUTE
from demur.registry.bundles import bundles_of
from demur.registry.review_settings import all_settings
from demur.reviews import known_removal
from demur.service import Service
from demur.shadow import comparisons


class Retention:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._swept_at = -math.inf
        self._passes: dict[int, tuple[float, str]] = {}  # For each bundle: when its pass began, and the last id seen.

    async def sweep(self) -> None:
        """Does its work once a minute, or more often if some model keeps its decisions for a shorter time."""
        service = self._service
        settings = await service.database.read(all_settings)
        ages = {model: s.retain_days * DAY for model, s in settings.items() if s.retain_days}
        if time.monotonic() - self._swept_at < min([MINUTE, *(age / 2 for age in ages.values())]):
            return
        await in_chunks(service, idempotency.remove_old)
        await in_chunks(service, sessions.remove_expired)
        if given_up := await in_chunks(service, deliveries.give_up_on_old):
            logs.error("gave up on webhook deliveries; their events are still in the feed", events=given_up)
        await in_chunks(service, comparisons.remove_ended)
        for model, age in ages.items():
            await in_chunks(service, known_removal.remove_old, model, age)
            for bundle in await service.database.read(bundles_of, model):
                await self._remove_requests(bundle.id, age)
                await in_chunks(service, retention.remove_rules, bundle.id, age)
            await in_chunks(service, outbox.remove_old, model, age)
            await in_chunks(service, reference_index.remove_old, model, age)
        for model, field in await service.database.read(groups.fields):
            if unused := await service.database.read(groups.unused_names, model, field, ages.get(model)):
                await service.database.write(groups.remove_names, model, field, unused)
        self._swept_at = time.monotonic()

    async def _remove_requests(self, bundle: int, age: float) -> None:
        """Continues where the last sweep ended. Once an hour it starts over, for requests that a review had kept."""
        began, after = self._passes.get(bundle, (-math.inf, ""))
        if time.monotonic() - began > min(HOUR, age):
            began, after = time.monotonic(), ""
        database = self._service.database
        while (reached := await database.write(retention.remove_requests, bundle, age, after, CHUNK_ROWS)) != after:
            after = reached
            await asyncio.sleep(CHUNK_PAUSE)
        self._passes[bundle] = began, after
