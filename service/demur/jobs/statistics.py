"""Keeping the counts and histograms behind the quality report up to date."""

import asyncio
import time

from demur.jobs.loops import in_chunks
from demur.quality import doubts, histograms
from demur.records import buckets, counts
from demur.service import Service


async def roll_up(service: Service) -> None:
    """Merge old buckets of time into longer ones."""
    tables = [(table.table, buckets.TIERS, table.roll_up) for table in counts.TABLES]
    for name, tiers, work in [*tables, (histograms.TABLE, histograms.TIERS, histograms.roll_up)]:
        for bundle in await service.database.read(buckets.bundles_with_due_rows, name, tiers):
            await in_chunks(service, work, bundle)


async def save_histograms(service: Service) -> None:
    for monitor in list(service.unsaved_samples):
        summary = await asyncio.to_thread(monitor.summary, service.unsaved_samples.pop(monitor))
        await service.database.write(histograms.add, monitor.cohort, time.time(), summary)


async def plan_audits(service: Service) -> None:
    """The last day's traffic paces the audits, and the recent audits show how far their chances should follow doubt."""
    for model in list(service.accepted_last_day):
        await service.measure_traffic(model)
    for snapshot in service.catalog.all_served:
        snapshot.batcher.auditor.learn(await service.database.read(doubts.of_audits, snapshot.model))
