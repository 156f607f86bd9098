"""Keeps each live promise current between the steps that batches take."""

import asyncio

from demur.service import Service


async def follow_promises(service: Service) -> None:
    await asyncio.gather(*(snapshot.live.catch_up() for snapshot in service.catalog.all_served if snapshot.live))
