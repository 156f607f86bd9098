"""Plays the demo's past into a new database, under a simulated clock.

Each ticket goes through the prediction pipeline, live control, the queue, the shadow and the learner's gate. The
verdicts are the tickets' own classes. Only the trainings are not run, since they need torch: `make models` played the
same weeks with real ones, and kept their bundles in `trainings/`.
"""

import asyncio
import random
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import orjson

from demur.auth.roles import Principal, Role
from demur.authoring.shapes import CreateQuestion
from demur.bundle.files import read_manifest
from demur.bundle.manifest import LEARNT
from demur.db import open_database
from demur.db.database import Transaction
from demur.demo import tickets
from demur.http.v1.predict import PredictRequest
from demur.jobs import indexing, live, statistics
from demur.learning.job import BUNDLE, Job, JobResult, Learnt
from demur.learning.learner import Learner
from demur.learning.training import Trainer
from demur.options import Options
from demur.records.buckets import DAY, HOUR
from demur.registry.patches import Values
from demur.reviews import claiming, leases
from demur.service import Service

MODEL = "simulated-tickets"
TRAININGS = Path(__file__).with_name("trainings")  # a bundle for each of the learner's runs, by its number

_OWNER, _REVIEWER = Principal("simulated owner", Role.ADMIN), Principal("simulated reviewer", Role.REVIEWER)
_SOURCE = {"Source": "A generated ticket, in a simulation"}
_TICKETS_AN_HOUR = 8
# These are hours before now. Tickets come in batches, which are smaller on the last day, for the sake of its charts.
_BATCHES = (*range(21 * 24, 24, -6), *range(24, -1, -1))
_LAUNCH, _OWNER_ASKS, _LAST_VERDICTS = 11 * 24, 4 * 24, 4


async def recorded_training(job: Job, folder: Path) -> JobResult:
    if not (bundle := TRAININGS / str(job.seed)).is_dir():
        return JobResult(failure="the demo has no bundle for this run; `make models` trains them again")
    shutil.copytree(bundle, folder / BUNDLE)
    return JobResult(learnt=Learnt.model_validate(read_manifest(bundle).origin[LEARNT]))


def play(database: Path, trainer: Trainer = recorded_training) -> None:
    """Makes this SQLite file. It replaces the process's clock meanwhile, so nothing else may be running."""
    clock = _Clock()
    with tempfile.TemporaryDirectory(prefix="demur-demo-") as scratch, patch("time.time", clock.now):
        (no_models := Path(scratch, "models")).mkdir()
        options = Options(str(no_models), database=f"sqlite:///{database}", cache_dir=f"{scratch}/cache")
        with (
            closing(Service(options, audit_rng=np.random.default_rng(0))) as service,
            closing(Learner(open_database(options.database), no_models, options.cache_dir, trainer)) as learner,
        ):
            asyncio.run(_Weeks(service, learner, clock).play())


class _Clock:
    def __init__(self) -> None:
        self._real: Callable[[], float] = time.time
        self.hours_ago: int = _BATCHES[0]

    def now(self) -> float:
        return self._real() - self.hours_ago * HOUR


class _Weeks:
    def __init__(self, service: Service, learner: Learner, clock: _Clock) -> None:
        self._service, self._learner, self._clock = service, learner, clock
        self._rng = random.Random(0)
        self._truth: dict[str, str] = {}  # by the decision's stored id

    async def play(self) -> None:
        service = self._service
        await self._create()
        for before, hours_ago in pairwise(_BATCHES):
            self._clock.hours_ago = hours_ago
            if hours_ago == _OWNER_ASKS:
                await self._change({"learning": {"promote": "ask"}}, "From now on, an owner promotes.")
            await self._send((before - hours_ago) * _TICKETS_AN_HOUR, launched=hours_ago < _LAUNCH)
            if hours_ago >= _LAST_VERDICTS:
                await service.database.write(self._answer)
                await live.follow_promises(service)
            await statistics.save_histograms(service)
            if hours_ago % 6 == 0:
                await self._learner.run_once()
                await service.catalog.refresh(wait=True)
            if hours_ago * HOUR % DAY == 0:
                await statistics.plan_audits(service)
        await statistics.roll_up(service)
        await indexing.index_decisions(service)

    async def _create(self) -> None:
        new = {
            "name": MODEL,
            "classes": tickets.CLASSES,
            "features": [{"name": "ticket", "type": "text"}],
            "encoder": "none",
            "policy": {"max_error_rate": 0.03},
            "learning": {"every_labels": 150, "promote": "auto"},
            "note": "the tickets are generated, and the verdicts are simulated",
        }
        await self._service.authoring.create(_OWNER, CreateQuestion.model_validate_json(orjson.dumps(new)))
        await self._change({"audit_rate": 0.1}, None)

    async def _change(self, settings: Values, note: str | None) -> None:
        registry = self._service.registry
        await registry.change(_OWNER.name, MODEL, (await registry.settings(MODEL)).revision, settings, note)

    async def _send(self, count: int, launched: bool) -> None:
        service, sent = self._service, [tickets.generate(self._rng, launched) for _ in range(count)]
        body = orjson.dumps({"instances": [[ticket.text] for ticket in sent], "context": [_SOURCE] * count})
        decode = partial(PredictRequest, {}, body)
        _, answer, _ = await service.pipeline.predict(_OWNER, MODEL, None, None, len(body), decode)
        for decision, ticket in zip(orjson.loads(answer)["decisions"], sent, strict=True):
            self._truth[service.mask(decision["id"])] = ticket.label
        if shadow := (await service.catalog.get(MODEL)).batcher.shadow:
            await shadow.finish()

    def _answer(self, tx: Transaction) -> None:
        """All that waits, in one transaction. A commit for each verdict would make the demo slow to start."""
        scope = _REVIEWER.scope
        for review in claiming.claim(tx, scope, _REVIEWER.name, MODEL, limit=1000, lease_seconds=None, images=False):
            leases.give_verdict(tx, leases.Lease(review.id, review.lease, scope), self._truth[review.id], None)
