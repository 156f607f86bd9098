"""One run, from its rows to a version in shadow, under a lease."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from demur import logs
from demur.bundle.folder import Model
from demur.db.async_database import AsyncDatabase
from demur.db.database import Database
from demur.errors import DatabaseUnavailable, DemurError, Unavailable
from demur.learning import changes, runs
from demur.learning.job import BUNDLE, Job, JobResult, Learnt
from demur.learning.runs import Run
from demur.learning.training_rows import write_rows
from demur.registry.patches import Values
from demur.registry.pushed.storing import store
from demur.registry.sources import Sources

Trainer = Callable[[Job, Path], Awaitable[JobResult]]  # as `child.run`


class Training:
    def __init__(self, blocking: Database, database: AsyncDatabase, sources: Sources, trainer: Trainer) -> None:
        self._blocking, self._database, self._sources, self._trainer = blocking, database, sources, trainer

    async def run(self, run: Run, model: Model, values: Values) -> None:
        """Raises `Outdated` if another learner has taken the run over."""
        work = asyncio.create_task(self._train(run, model, values))
        try:
            while not (await asyncio.wait([work], timeout=changes.LEASE_SECONDS / 4))[0]:
                with suppress(Unavailable):  # The lease may well outlast an outage.
                    if not await self._database.write(runs.renew, run, changes.LEASE_SECONDS):
                        break
        finally:
            work.cancel()
            with suppress(asyncio.CancelledError):
                await work

    async def _train(self, run: Run, model: Model, values: Values) -> None:
        logs.info("training", model=model.name, run=run.number)
        labels = 0
        try:
            async with self._sources.pushed.cache.scratch(run.holder or "") as folder:
                labels = await asyncio.to_thread(write_rows, self._blocking, model, folder)
                base = str((await self._sources.fetch(model.name, model.version)).absolute())
                job = Job(model=model.name, base=base, version=model.version, settings=model.settings, seed=run.number)
                result = await self._trainer(job, folder)
                if result.learnt:
                    return await self._store(run, values, result.learnt, folder / BUNDLE)
            failure = result.failure
        except (changes.Outdated, DatabaseUnavailable):  # The lease ends, and the run begins again.
            raise
        except DemurError as error:
            failure = str(error)
        except Exception as error:
            logs.exception("training crashed", model=model.name, run=run.number)
            failure = f"an unexpected {type(error).__name__}; the learner's log has its place"
        logs.error("training failed", model=model.name, run=run.number, cause=failure)
        await self._database.write(changes.fail, run, f"Training failed: {failure}", labels)
        return None

    async def _store(self, run: Run, values: Values, learnt: Learnt, folder: Path) -> None:
        run = replace(run, learnt=learnt, labels=learnt.examples + learnt.decisions)
        note, serve = (
            f"{learnt.method.capitalize()} on {run.labels:,} labels",
            partial(changes.start_shadow, run=run, before=values),
        )
        try:
            version = await store(self._database, self._sources, run.model, folder, changes.AUTHOR, note, serve)
            logs.info("training ended", model=run.model, run=run.number, version=version)
        except changes.SettingsChanged as error:
            await self._database.write(changes.discard, run, str(error))
