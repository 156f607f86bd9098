"""`demur learn`: looks at each model in turn, and takes the step that is due."""

import asyncio
import time
from pathlib import Path

from demur import logs
from demur.bundle.folder import Model
from demur.bundle.settings import parse_settings
from demur.db.async_database import AsyncDatabase
from demur.db.database import Database, Transaction
from demur.errors import DemurError, InvalidInput, Unavailable
from demur.learning import changes, child, plan, runs
from demur.learning.plan import Step
from demur.learning.runs import Run
from demur.learning.situation import Situation
from demur.learning.training import Trainer, Training
from demur.metrics import Metrics
from demur.registry import patches, revisions
from demur.registry.loader import Loader
from demur.registry.models_folder import ModelsFolder
from demur.registry.patches import Values
from demur.registry.problems import Problems
from demur.registry.pushed.cache import Cache
from demur.registry.pushed.source import PushedVersions
from demur.registry.revisions import Revision
from demur.registry.sources import Sources
from demur.shadow import cases, comparisons

_PAUSE_SECONDS = 1.0
_VISIT_SECONDS = 30.0
_RETRY_SECONDS = 3600.0


class Learner:
    def __init__(
        self, database: Database, models_dir: Path, cache_dir: str | None, trainer: Trainer = child.run
    ) -> None:
        self._database = AsyncDatabase(database)
        pushed = PushedVersions(self._database, Cache(cache_dir))
        self._sources = Sources(ModelsFolder(models_dir), pushed, Problems(Metrics()))
        self._loader = Loader(self._sources, self._database)
        self._training = Training(database, self._database, self._sources, trainer)
        self._one_training = asyncio.Lock()
        self._served: dict[str, Model] = {}  # Keeps each served version loaded.
        self._problems: dict[str, str] = {}
        self._started_at, self._visited = database.read(lambda tx: tx.now()), -_VISIT_SECONDS

    async def run_once(self) -> bool:
        """Does all that is due. Returns whether every model could be looked at, and no training failed."""
        models = await self._models()
        if not models:
            logs.warning("no model learns; add [learning] to its settings, and let the service load it")
        await asyncio.gather(*map(self._catch_up, models))
        newest = [(await self._database.read(runs.newest, model))[:1] for model in models]
        failed = [run for own in newest for run in own if run.state == "failed" and run.changed_at >= self._started_at]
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
        self._served = {name: model for name, model in self._served.items() if name in models}
        if time.monotonic() - self._visited >= _VISIT_SECONDS:
            await self._database.write(runs.note_visits, [model for model in models if model not in self._problems])
            self._visited = time.monotonic() if models else self._visited
        return models

    async def _catch_up(self, name: str) -> None:
        try:
            while await self._advance(name):
                pass
            self._problems.pop(name, None)
        except DemurError as error:
            self._report(name, error)
        except Exception as error:  # One model must not stop the others.
            if self._problems.get(name) != type(error).__name__:
                logs.exception("learning failed", model=name)
            self._problems[name] = type(error).__name__

    async def _advance(self, name: str) -> bool:
        """Takes one step. Returns whether to look again."""
        revision = await self._database.read(revisions.in_force, name)
        now = await self._look(name, revision)
        run, learning = now.open_run, now.model.settings.learning
        if not now.current:  # They changed while it looked.
            return revision != await self._database.read(revisions.in_force, name)
        try:
            if changed := next(((each, step) for each in now.runs if (step := now.by_owner(each))), None):
                await self._follow_owner(now, revision, *changed)
            elif run and run.state == "training":
                await self._await_other_learner(now, run)
            elif run and not (learning and now.trial):
                step = Step("promoted", run.reason) if run.watched else Step("dropped", "Learning was turned off.")
                await self._take(run, revision, step, None if "managed_by" in revision.values else {"shadow": None})
            elif run and learning and now.trial:
                if not (due := plan.next_step(now.trial, learning, now.new_labels)):
                    return False
                await self._end_trial(now, revision, run, due)
            elif learning and not comparisons.shadow_of(now.model) and self._is_due(now):
                return await self._train(now, revision)
            else:
                return False
        except changes.Outdated:
            await asyncio.sleep(0.1)
        return True

    async def _look(self, name: str, revision: Revision) -> Situation:
        settings = parse_settings(revision.values)
        await self._sources.refresh()  # After the revision, so that every version that it names is known.
        if (version := settings.version or self._sources.unnamed(name)) not in self._sources.versions_of(name):
            raise InvalidInput("its served version is not in this models folder; name the service's own folder")
        model = self._served[name] = await self._loader.load(name, version or 0, settings)
        now = await self._database.read(Situation.read, model)
        if now.comparison and (labels := (await self._database.read(cases.find_settled, now.comparison, ""))[0]):
            await self._database.write(cases.count_labels, now.comparison, labels)  # The service may not be running.
            return await self._look(name, revision)
        return now

    def _is_due(self, now: Situation) -> bool:
        """A failed training is also tried again after a while, and by a learner that was started since."""
        assert now.model.settings.learning
        last = now.runs[0] if now.runs else None
        retry = last and last.state == "failed" and last.changed_at < max(self._started_at, now.now - _RETRY_SECONDS)
        return bool(retry) or plan.is_due(now.model.settings.learning, now.new_labels)

    async def _train(self, now: Situation, revision: Revision) -> bool:
        async with self._one_training:
            model, last = now.model, now.runs[0] if now.runs else None
            run = await self._database.write(changes.begin, model.name, revision.number, model.version, last)
            await self._training.run(run, model, revision.values)
        return True

    async def _await_other_learner(self, now: Situation, run: Run) -> None:
        if (run.lease_expires_at or 0) > now.now:
            await asyncio.sleep(_PAUSE_SECONDS)
        else:
            await self._database.write(changes.give_up, run)

    async def _follow_owner(self, now: Situation, revision: Revision, run: Run, step: Step) -> None:
        """A candidate that an owner promoted is watched like any other."""
        shadow, may_change = comparisons.shadow_of(now.model), "managed_by" not in revision.values
        if run.state in ("shadow", "ready") and step.state == "promoted" and not shadow and now.model.settings.learning:
            watched = await self._can_watch(run)
            await self._take(run, revision, step, {"shadow": run.base} if watched else None, watched)
        else:
            left_over = run.is_open and shadow == (run.base if run.watched else run.version)
            await self._take(run, revision, step, {"shadow": None} if left_over and may_change else None)

    async def _end_trial(self, now: Situation, revision: Revision, run: Run, step: Step) -> None:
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

    def _report(self, model: str, error: Exception) -> None:
        if self._problems.get(model) != str(error):
            logs.error("learning is waiting", model=model or None, cause=str(error))
        self._problems[model] = str(error)


def _learning_models(tx: Transaction) -> list[str]:
    """Those that learn, and those that stopped with a run still open."""
    learning = {model for model in revisions.numbers(tx) if "learning" in revisions.in_force(tx, model).values}
    return sorted(learning | set(runs.open_models(tx)))
