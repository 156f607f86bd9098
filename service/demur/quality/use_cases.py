"""What those who monitor a model ask for."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from demur.db.async_database import AsyncDatabase
from demur.errors import ModelUnavailable, NotFound
from demur.live import report as live
from demur.live.promise import LivePromise
from demur.quality.monitor import Monitor
from demur.quality.report import report
from demur.quality.shapes import Quality


class Loaded(Protocol):
    """What a report needs of a snapshot."""

    @property
    def monitor(self) -> Monitor: ...

    @property
    def live(self) -> LivePromise | None: ...


class QualityReports:
    def __init__(self, database: AsyncDatabase, load: Callable[[str, int | None], Awaitable[Loaded]]) -> None:
        self._database, self._load = database, load

    async def of(self, model: str, version: int | None, seconds: int) -> Quality:
        try:
            loaded = await self._load(model, version)
        except (NotFound, ModelUnavailable):
            if version is None:
                raise
            # The version's files are gone or damaged, but its counts are stored.
            return await self._database.report(report, model, None, version, seconds)
        quality = await self._database.report(report, model, loaded.monitor, version, seconds)
        if loaded.live:
            await loaded.live.catch_up()
            quality.live = await self._database.report(live.report, loaded.live)
        return quality
