"""Acting on deadlines, handing cases from machines to people, and removing the queues that are no longer used."""

from demur.jobs.loops import in_chunks
from demur.registry.review_settings import all_settings
from demur.reviews import deadlines, machines, routing
from demur.service import Service


async def follow_deadlines(service: Service) -> None:
    if await service.database.read(deadlines.any_newly_overdue):
        await in_chunks(service, deadlines.mark_overdue)
    for model, settings in (await service.database.read(all_settings)).items():
        if settings.when_overdue == "escalate":
            await in_chunks(service, deadlines.escalate_overdue, model)


async def hand_over_from_machines(service: Service) -> None:
    if models := await service.database.read(machines.models_with_kept_reviews):
        settings = await service.database.read(all_settings)
        for model in models:
            await in_chunks(service, machines.hand_over_due, model, settings[model].machine_seconds)


async def remove_unused_queues(service: Service) -> None:
    await in_chunks(service, routing.remove_unused)
