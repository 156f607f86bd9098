"""Expiring the reviews that have waited longer than `review_ttl_seconds`, and escalating unconfirmed audits."""

from demur.jobs.loops import in_chunks
from demur.registry.review_settings import all_settings
from demur.reviews import confirming, lifecycle
from demur.service import Service


async def expire_reviews(service: Service) -> None:
    for model, settings in (await service.database.read(all_settings)).items():
        if settings.review_ttl_seconds:
            await in_chunks(service, lifecycle.expire, model, settings.review_ttl_seconds)


async def escalate_unconfirmed(service: Service) -> None:
    await in_chunks(service, confirming.escalate_unconfirmed, confirming.ESCALATE_AFTER_SECONDS)
