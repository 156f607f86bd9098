"""Every job, and how often it runs. Each worker runs them all, so a job's SQL skips rows that another has locked."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from demur import logs
from demur.errors import Unavailable
from demur.jobs import expiry, indexing, live, queues, statistics
from demur.jobs.loops import repeat
from demur.jobs.retention import Retention
from demur.jobs.shadow import ShadowLabels
from demur.jobs.webhooks import WebhookSenders
from demur.service import Service


@asynccontextmanager
async def running(service: Service) -> AsyncIterator[None]:
    senders = WebhookSenders(service)
    # Each job's name in the log, its function, and the seconds from the end of one run to the start of the next.
    jobs = [
        repeat("reading the models folder", service.files.refresh, 0.5),
        repeat("following the settings", service.catalog.refresh, 0.5),
        repeat("following live promises", partial(live.follow_promises, service), 0.25),
        repeat("counting for promises that are not in force", live.DormantPromises(service).count, 30.0),
        repeat("noting readiness", service.note_readiness, 0.5),
        repeat("starting webhooks", senders.refresh, 0.25),
        repeat("publishing events", service.events.publish_waiting, 0.5),
        repeat("expiry", partial(expiry.expire_reviews, service), 0.5),
        repeat("following deadlines", partial(queues.follow_deadlines, service), 0.5),
        repeat("handing over from machines", partial(queues.hand_over_from_machines, service), 0.5),
        repeat("removing unused queues", partial(queues.remove_unused_queues, service), 600.0),
        repeat("counting the shadows' labels", ShadowLabels(service).count, 1.0),
        repeat("escalating unconfirmed audits", partial(expiry.escalate_unconfirmed, service), 60.0),
        repeat("indexing decisions", partial(indexing.index_decisions, service), 1.0),
        repeat("mending the index of decisions", partial(indexing.mend_index, service), 5.0),
        repeat("indexing references", partial(indexing.index_references, service), 1.0),
        repeat("retention", Retention(service).sweep, 1.0),
        repeat("removing abandoned uploads", service.sources.pushed.sweep, 5.0),
        repeat("rolling up counts", partial(statistics.roll_up, service), 30.0),
        repeat("saving histograms", partial(statistics.save_histograms, service), 2.0),
        repeat("planning audits", partial(statistics.plan_audits, service), 60.0),
    ]
    await service.sources.folder.refresh()  # Even in an outage, so that no request finds the folder empty.
    with suppress(Unavailable):  # The jobs try again.
        await service.keyring.refresh()
        await service.files.refresh(wait=True)
        await service.catalog.refresh(wait=True)
    await service.note_readiness()
    if service.files.scanned and not service.catalog.load_failed:
        logs.warning("there is no model yet; one is served as soon as it appears", folder=service.options.models_dir)
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        senders.close()
        service.files.close()
        service.catalog.close()
        await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(Unavailable):
            await statistics.save_histograms(service)
