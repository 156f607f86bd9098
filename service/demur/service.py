"""One worker's parts, wired together. Routes and jobs reach every feature through it."""

import asyncio
import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from demur.auth.keyring import Keyring
from demur.auth.sign_on.config import read_config
from demur.auth.sign_on.use_cases import SignOn
from demur.authoring.use_cases import Authoring
from demur.bundle.folder import Model
from demur.db.async_database import AsyncDatabase
from demur.decisions.use_cases import Decisions
from demur.events.use_cases import Events
from demur.examples.use_cases import Examples
from demur.live.promise import LivePromise
from demur.long_polls import LongPolls
from demur.metrics import SHARED_FOLDER, Metrics
from demur.options import Options
from demur.predict.admission import Admission
from demur.predict.batcher import Batcher
from demur.predict.pipeline import Pipeline, Snapshot
from demur.predict.policy_cache import PolicyCache
from demur.predict.solver import Solver
from demur.quality import doubts, window
from demur.quality.monitor import Monitor
from demur.quality.sample import Sample
from demur.quality.use_cases import QualityReports
from demur.records import cohorts
from demur.registry.bundles import StoredBundle
from demur.registry.catalog import Catalog
from demur.registry.file_sync import FileSync
from demur.registry.loader import Loader
from demur.registry.models_folder import ModelsFolder
from demur.registry.problems import Problems
from demur.registry.pushed.cache import Cache
from demur.registry.pushed.source import PushedVersions
from demur.registry.pushed.use_cases import Pushes
from demur.registry.sources import Sources
from demur.registry.use_cases import Registry
from demur.registry.versions import Versions
from demur.reviews.audits import Auditor
from demur.reviews.use_cases import Reviews
from demur.shadow.queue import Shadows
from demur.startup import wait_for_database


class Service:
    def __init__(self, options: Options, audit_rng: np.random.Generator | None = None) -> None:
        """`audit_rng` lets a simulation draw the same audits each time."""
        self.options, self._audit_rng = options, audit_rng
        # A worker that replaces a dead one waits out an outage. If it gave up, uvicorn would stop the others too.
        database, self.mask = wait_for_database(options, math.inf)
        self.database = AsyncDatabase(database)
        self.metrics = Metrics()
        self.sign_on = SignOn(config, self.database) if (config := read_config(os.environ)) else None
        self.keyring = Keyring(self.database, self.sign_on)
        self.polls = LongPolls(self.keyring)
        self.solver = Solver()
        folder, problems = ModelsFolder(Path(options.models_dir)), Problems(self.metrics)
        self.sources = Sources(folder, PushedVersions(self.database, Cache(options.cache_dir)), problems)
        self.loader = Loader(self.sources, self.database)
        self.catalog = Catalog(self.loader, self.database, problems, self._snapshot)
        self.files = FileSync(folder, self.loader, self.database, problems, self.catalog)
        self.registry = Registry(self.loader, self.database, self.catalog.catch_up)
        self.versions = Versions(self.sources, self.database)
        self.pushes = Pushes(options, self.sources, self.versions, self.registry, self.database, self.catalog.catch_up)
        self.authoring = Authoring(self.loader, self.pushes, self.database, self.catalog.catch_up)
        self.shadows = Shadows(self.loader, self.database, self.metrics)
        self.pipeline = Pipeline(self.catalog, self.solver, self.database, self.mask)
        self.reviews = Reviews(self.database, self.metrics, self.polls, self.mask)
        self.decisions = Decisions(self.database, self.metrics, self.polls, self.mask)
        self.quality = QualityReports(self.database, self.catalog.get)
        self.examples = Examples(self.database, self.mask)
        self.events = Events(self.database, self.polls, self.mask)
        self.unsaved_samples: dict[Monitor, Sample] = {}
        self.accepted_last_day: dict[str, float] = {}  # By model, over all replicas. It paces the audits.
        self._was_complete = False

    def ready(self) -> bool:
        """True from when this replica first has all its models, until it stops.

        So a new replica that lacks a model does not replace a good one. A running one stays when a folder breaks,
        because that would happen to every replica at once.
        """
        return self._was_complete and not self.polls.draining

    async def note_readiness(self) -> None:
        """Workers tell each other through a file that they share."""
        if not self._was_complete and self.files.scanned:
            mark = Path(folder, "ready") if (folder := os.environ.get(SHARED_FOLDER)) else None
            self._was_complete = self.catalog.complete or bool(mark and mark.exists())
            if mark and self._was_complete:
                with suppress(OSError):
                    mark.touch()

    async def measure_traffic(self, model: str) -> None:
        self.accepted_last_day[model] = await self.database.read(window.accepted_last_day, model)

    def close(self) -> None:
        self.solver.close()
        self.shadows.close()
        self.database.close()

    async def _snapshot(self, model: Model, stored: StoredBundle, served: bool) -> Snapshot:
        cohort = await self.database.predictions.write(cohorts.register, stored, model.policy.text, served)
        if served:
            self.metrics.start_counting(model.name, model.version)
        if model.name not in self.accepted_last_day:
            await self.measure_traffic(model.name)
        monitor = await asyncio.to_thread(Monitor, model, cohort, self.unsaved_samples)
        shadow = self.shadows.of(model) if served else None
        auditor = Auditor(await asyncio.to_thread(doubts.of_calibration, model), self._audit_rng)
        auditor.learn(await self.database.read(doubts.of_audits, model))
        traffic, live = self.accepted_last_day, None
        if served and model.is_live:
            live = await asyncio.to_thread(LivePromise, model, stored, self.database, traffic)
            await live.open()
        # What the emergency switch rejects says nothing of the thresholds, and must not spend a budget.
        governing = None if model.settings.review_everything else live
        batcher = Batcher(monitor, stored, traffic, self.database, self.metrics, self.mask, auditor, shadow, governing)
        policies = PolicyCache(model, stored.id, cohort, governing)
        return Snapshot(model, Admission(model.name), policies, batcher, monitor, live)
