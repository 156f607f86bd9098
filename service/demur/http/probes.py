"""/healthz, /readyz and /metrics"""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import Metric

from demur import metrics
from demur.auth.roles import Principal, Role
from demur.db.database import Transaction
from demur.errors import Unavailable
from demur.http.dependencies import TheService, allowing
from demur.http.problems import responses
from demur.learning import report as learning
from demur.live import gauges as live
from demur.predict.pipeline import Snapshot
from demur.quality.gauges import read_gauges
from demur.shadow import report as shadow

router = APIRouter(tags=["operations"])

_GAUGES_SECONDS = 3.5  # With the check of its key, a scrape then answers within 5 s even if the database is silent.


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """Whether the process is alive."""
    return {"status": "ok"}


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", responses=responses(503))
async def readyz(service: TheService) -> dict[str, str]:
    """Whether this replica should get traffic: from when it first has all its models, until it stops.

    It never asks the database: an outage would take every replica out at once.
    """
    if not service.ready():
        raise Unavailable("the service is stopping, or has not yet loaded all of its models; its log says why")
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse, responses=responses(401, 403, 503))
async def get_metrics(who: Annotated[Principal, allowing(Role.MONITOR)], service: TheService) -> PlainTextResponse:
    """For Prometheus. A key for some models gets only their series."""
    gauges, served = None, list(service.catalog.served_in(who.scope))
    with suppress(Unavailable, TimeoutError):
        gauges = await asyncio.wait_for(service.database.report(_gauges, served), _GAUGES_SECONDS)
    return PlainTextResponse(
        service.metrics.expose(gauges, service.catalog.load_failed, who.models), media_type=metrics.CONTENT_TYPE
    )


def _gauges(tx: Transaction, served: list[Snapshot]) -> list[Metric]:
    return [
        *read_gauges(tx, [snapshot.monitor for snapshot in served]),
        *shadow.gauges(tx, [snapshot.model for snapshot in served]),
        *learning.gauges(tx, [snapshot.model for snapshot in served]),
        *live.gauges(tx, [snapshot.live for snapshot in served if snapshot.live]),
    ]
