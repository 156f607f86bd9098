"""Takes the step that is due for one model: following its owner, ending a trial, or training."""

import asyncio

from demur import logs
from demur.bundle.folder import Model
from demur.bundle.settings import parse_settings
from demur.db.async_database import AsyncDatabase
from demur.errors import InvalidInput
from demur.learning import changes, plan
from demur.learning.overview import Overview
from demur.learning.plan import Step
from demur.learning.runs import Run
from demur.learning.training import Training
from demur.registry import patches, revisions
from demur.registry.loader import Loader
from demur.registry.patches import Values
from demur.registry.revisions import Revision
from demur.registry.sources import Sources
from demur.shadow import cases, comparisons

_WAIT_SECONDS = 1.0
_RETRY_SECONDS = 3600.0


class Steps:
    def __init__(self, database: AsyncDatabase, sources: Sources, training: Training, started_at: float) -> None:
        self._database, self._sources, self._training, self.started_at = database, sources, training, started_at
        self._loader, self._one_training = Loader(sources, database), asyncio.Lock()
        self._served: dict[str, Model] = {}  # Keeps each served version loaded.

    def keep_only(self, models: list[str]) -> None:
        for name in self._served.keys() - models:
            del self._served[name]
            self._loader.forget(name)

    async def advance(self, name: str) -> bool:
        """Takes one step. Returns whether to look again."""
        revision = await self._database.read(revisions.in_force, name)
        overview = await self._look(name, revision)
        if not overview.current:  # The settings changed while it looked.
            return revision != await self._database.read(revisions.in_force, name)
        try:
            return await self._step(overview, revision)
        except changes.Outdated:
            await asyncio.sleep(0.1)
            return True

    async def _step(self, overview: Overview, revision: Revision) -> bool:
        """Returns whether there was one to take. What an owner has done comes first."""
        for run in overview.runs:
            if step := overview.by_owner(run):
                await self._follow_owner(overview, revision, run, step)
                return True
        if open_run := overview.open_run:
            return await self._continue(overview, revision, open_run)
        if not self._is_due(overview):
            return False
        await self._train(overview, revision)
        return True

    async def _continue(self, overview: Overview, revision: Revision, run: Run) -> bool:
        learning = overview.model.settings.learning
        if run.state == "training":
            await self._await_other_learner(overview, run)
        elif not (learning and overview.trial):
            step = Step("promoted", run.reason) if run.watched else Step("dropped", "Learning was turned off.")
            await self._take(run, revision, step, None if "managed_by" in revision.values else {"shadow": None})
        elif due := plan.next_step(overview.trial, learning, overview.new_labels):
            await self._end_trial(revision, run, due)
        else:
            return False
        return True

    async def _look(self, name: str, revision: Revision) -> Overview:
        settings = parse_settings(revision.values)
        await self._sources.refresh()  # After the revision, so that every version that it names is known.
        if (version := settings.version or self._sources.unnamed(name)) not in self._sources.versions_of(name):
            raise InvalidInput("its served version is not in this models folder; name the service's own folder")
        model = self._served[name] = await self._loader.load(name, version or 0, settings)
        overview = await self._database.read(Overview.read, model)
        if overview.comparison is None:
            return overview
        await cases.count_settled(self._database, overview.comparison)  # The service may not be running.
        return await self._database.read(Overview.read, model)

    def _is_due(self, overview: Overview) -> bool:
        """Whether to train now. Nothing is trained while an owner has a shadow of their own."""
        learning, last = overview.model.settings.learning, overview.last_run
        if not learning or comparisons.shadow_of(overview.model):
            return False
        # A failed training is tried again after a while, and by a learner that was started since.
        retry_before = max(self.started_at, overview.time - _RETRY_SECONDS)
        if last and (last.cut_short or (last.state == "failed" and last.changed_at < retry_before)):
            return True
        return plan.is_due(learning, overview.new_labels)

    async def _train(self, overview: Overview, revision: Revision) -> None:
        async with self._one_training:
            model, last = overview.model, overview.last_run
            run = await self._database.write(changes.begin, model.name, revision.number, model.version, last)
            await self._training.run(run, model, revision.values)

    async def _await_other_learner(self, overview: Overview, run: Run) -> None:
        if (run.lease_expires_at or 0) > overview.time:
            await asyncio.sleep(_WAIT_SECONDS)
        else:
            await self._database.write(changes.give_up, run)
            await asyncio.to_thread(self._sources.pushed.cache.discard, run.holder or "?")  # It holds users' rows.

    async def _follow_owner(self, overview: Overview, revision: Revision, run: Run, step: Step) -> None:
        """A candidate that an owner promoted is watched like any other."""
        shadow, may_change = comparisons.shadow_of(overview.model), "managed_by" not in revision.values
        if (
            run.state in ("shadow", "ready")
            and step.state == "promoted"
            and not shadow
            and overview.model.settings.learning
        ):
            watched = await self._can_watch(run)
            await self._take(run, revision, step, {"shadow": run.base} if watched else None, watched)
        else:
            left_over = run.is_open and shadow == (run.base if run.watched else run.version)
            await self._take(run, revision, step, {"shadow": None} if left_over and may_change else None)

    async def _end_trial(self, revision: Revision, run: Run, step: Step) -> None:
        patch: dict[str, int | None] = {} if step.state == "ready" else {"shadow": None}
        if step.state == "rolled_back":
            patch = {"version": run.base, "shadow": None}
        elif step.state == "promoted" and not run.watched:
            patch = {"version": run.version, "shadow": run.base if await self._can_watch(run) else None}
        if "version" in patch:
            try:
                await self._loader.check(run.model, parse_settings(patches.patched(revision.values, patch)))
            except InvalidInput as error:
                cause = f"{step.reason} But version {patch['version']} cannot be served: {error}"
                step, patch = Step("promoted" if run.watched else "dropped", cause), {"shadow": None}
        await self._take(run, revision, step, patch, watched=bool(patch.get("shadow")))

    async def _can_watch(self, run: Run) -> bool:
        """Whether the version before can be the shadow of a promoted one, and is worth going back to."""
        present = run.base in self._sources.versions_of(run.model)
        return present and not (await self._sources.manifest(run.model, run.base)).no_model

    async def _take(
        self, run: Run, revision: Revision, step: Step, patch: Values | None, watched: bool = False
    ) -> None:
        await self._database.write(changes.take_step, run, revision.number, step, patch, watched)
        logs.info("learning", model=run.model, version=run.version, state=step.state, reason=step.reason)
