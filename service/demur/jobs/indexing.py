"""Keeping up the indexes that decisions are found by. Each job looks first, so that an idle service writes nothing."""

import asyncio

from demur.decisions.finding import old_labels, segments
from demur.jobs.loops import CHUNK_PAUSE, CHUNK_ROWS, in_chunks
from demur.records import reference_index
from demur.service import Service


async def index_decisions(service: Service) -> None:
    database = service.database
    while due := await database.read(segments.next_range):
        await database.write(segments.add, service.mask, *due)
        await asyncio.sleep(CHUNK_PAUSE)


async def mend_index(service: Service) -> None:
    database = service.database
    while await database.read(segments.any_to_check):
        if not await database.write(segments.check, service.mask, CHUNK_ROWS):
            break  # Another worker has them.
        await asyncio.sleep(CHUNK_PAUSE)
    if await database.read(old_labels.any_left):
        await in_chunks(service, old_labels.fill)


async def index_references(service: Service) -> None:
    for model in await service.database.read(reference_index.models_to_settle):
        due = [reference_index.ROOT]
        while due:
            due = await service.database.write(reference_index.settle, model, due)
            await asyncio.sleep(CHUNK_PAUSE)
