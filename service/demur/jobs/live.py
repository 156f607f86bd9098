"""Keeps each live promise current between the steps that batches take."""

import asyncio

from demur.live import dormant
from demur.service import Service


async def follow_promises(service: Service) -> None:
    await asyncio.gather(*(snapshot.live.catch_up() for snapshot in service.catalog.all_served if snapshot.live))


class DormantPromises:
    def __init__(self, service: Service) -> None:
        self._database = service.database
        self._seen: set[tuple[int, int]] = set()

    async def count(self) -> None:
        """A promise in force takes a step at once when entries wait. One that took none since the last run is not."""
        before, self._seen = self._seen, await self._database.read(dormant.with_entries)
        for promise, steps in sorted(before & self._seen):
            await self._database.write(dormant.count_entries, promise, steps)
