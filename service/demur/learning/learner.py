"""`demur learn`: keeps looking at every model that learns, and reports what goes wrong."""

import asyncio
import time
from pathlib import Path

from demur import logs
from demur.db.async_database import AsyncDatabase
from demur.db.database import Database, Transaction
from demur.errors import DemurError, Unavailable
from demur.learning import child, runs
from demur.learning.steps import Steps
from demur.learning.training import Trainer, Training
from demur.metrics import Metrics
from demur.registry import revisions
from demur.registry.models_folder import ModelsFolder
from demur.registry.problems import Problems
from demur.registry.pushed.cache import Cache
from demur.registry.pushed.source import PushedVersions
from demur.registry.sources import Sources

_PAUSE_SECONDS = 1.0
_VISIT_SECONDS = 30.0


class Learner:
    def __init__(
        self, database: Database, models_dir: Path, cache_dir: str | None, trainer: Trainer = child.run
    ) -> None:
        self._database = AsyncDatabase(database)
        pushed = PushedVersions(self._database, Cache(cache_dir))
        self._sources = Sources(ModelsFolder(models_dir), pushed, Problems(Metrics()))
        training = Training(database, self._database, self._sources, trainer)
        self._steps = Steps(self._database, self._sources, training, database.read(lambda tx: tx.now()))
        self._problems: dict[str, str] = {}
        self._visited = -_VISIT_SECONDS
        self._visited_models: list[str] = []

    async def run_once(self) -> bool:
        """Does all that is due. Returns whether every model could be looked at, and no training failed."""
        models = await self._models()
        if not models:
            logs.warning("no model learns; add [learning] to its settings, and let the service load it")
        await asyncio.gather(*map(self._catch_up, models))
        newest = [await self._database.read(runs.last, model) for model in models]
        failed = any(run and run.state == "failed" and run.changed_at >= self._steps.started_at for run in newest)
        return not (failed or self._problems)

    async def run_forever(self) -> None:
        tasks: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                try:
                    for model in await self._models():
                        if model not in tasks or tasks[model].done():
                            tasks[model] = asyncio.create_task(self._catch_up(model))
                    self._problems.pop("", None)
                except (Unavailable, OSError) as error:
                    self._report("", error)
                await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)

    def close(self) -> None:
        self._database.close()

    async def _models(self) -> list[str]:
        await self._sources.folder.refresh()
        await self._sources.refresh()
        models = await self._database.read(_learning_models)
        self._steps.keep_only(models)
        if models != self._visited_models or time.monotonic() - self._visited >= _VISIT_SECONDS:
            await self._database.write(runs.note_visits, [model for model in models if model not in self._problems])
            await asyncio.to_thread(self._sources.pushed.cache.sweep)
            self._visited, self._visited_models = time.monotonic(), models
        return models

    async def _catch_up(self, name: str) -> None:
        try:
            while await self._steps.advance(name):
                pass
            self._problems.pop(name, None)
        except DemurError as error:
            self._report(name, error)
        except Exception as error:  # One model must not stop the others.
            if self._problems.get(name) != type(error).__name__:
                logs.exception("learning failed", model=name)
            self._problems[name] = type(error).__name__

    def _report(self, model: str, error: Exception) -> None:
        if self._problems.get(model) != str(error):
            logs.error("learning is waiting", model=model or None, cause=str(error))
        self._problems[model] = str(error)


def _learning_models(tx: Transaction) -> list[str]:
    """Those that learn, and those that stopped with a run still open."""
    learning = {model for model in revisions.numbers(tx) if "learning" in revisions.in_force(tx, model).values}
    return sorted(learning | set(runs.open_models(tx)))
