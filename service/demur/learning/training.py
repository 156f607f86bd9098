"""One run, from its lessons to a version in shadow, under a lease."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from demur import logs
from demur.archives.contents import digest_of, size_of
from demur.bundle.files import read_manifest
from demur.bundle.folder import Model
from demur.db.async_database import AsyncDatabase
from demur.db.database import Database
from demur.errors import BundleError, CacheUnavailable, Unavailable
from demur.learning import changes, runs
from demur.learning.job import BUNDLE, Job, Learnt, Outcome
from demur.learning.lessons import write_lessons
from demur.learning.runs import Run
from demur.registry.patches import Values
from demur.registry.pushed import uploads
from demur.registry.pushed.numbering import Candidate
from demur.registry.sources import Sources

Trainer = Callable[[Job, Path], Awaitable[Outcome]]  # as `child.run`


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
            async with self._sources.pushed.cache.scratch() as folder:
                labels = await asyncio.to_thread(write_lessons, self._blocking, model, folder)
                base = str((await self._sources.fetch(model.name, model.version)).absolute())
                job = Job(model=model.name, base=base, version=model.version, settings=model.settings, seed=run.number)
                outcome = await self._trainer(job, folder)
                if outcome.learnt:
                    return await self._store(run, values, outcome.learnt, folder / BUNDLE)
            failure = outcome.failure
        except (BundleError, CacheUnavailable) as error:
            failure = str(error)
        logs.error("training failed", model=model.name, run=run.number, cause=failure)
        await self._database.write(changes.fail, run, f"Training failed: {failure}", labels)
        return None

    async def _store(self, run: Run, values: Values, learnt: Learnt, folder: Path) -> None:
        note = f"{learnt.method.capitalize()} on {learnt.examples + learnt.decisions:,} labels"
        new = Candidate(run.model, digest_of(folder), read_manifest(folder), size_of(folder), changes.AUTHOR, note)
        async with uploads.writing(self._database, folder) as upload:
            in_folder = await self._sources.folder_digests(run.model)
            run = await self._database.write(changes.add_candidate, run, values, learnt, new, upload, in_folder)
        logs.info("training ended", model=run.model, run=run.number, version=run.version, state=run.state)
