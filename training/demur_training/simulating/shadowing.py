"""A shadow in a simulation. It keeps the service's own tallies."""

from collections import defaultdict

import numpy as np

from demur.arrays import Ints
from demur.bundle.decisions import Decisions, decide
from demur.bundle.folder import Model
from demur.learning.objections import objection
from demur.rejection.live.cases import Cases
from demur.shadow import tally
from demur.shadow.costs import Costs
from demur.shadow.judging import judge_skill
from demur.shadow.pairing import Answers, paired, priced
from demur.shadow.skill import Skill
from demur_training.simulating.versions import Version


class Shadowing:
    def __init__(self, served: Version, shadow: Version) -> None:
        self.shadow, self._served = shadow, served.model
        model, classes = served.model, served.model.bundle.manifest.classes
        cost = priced(model.policy, (model, shadow.model), Model.rule)
        self._costs, self._decisions = Costs(classes, cost, model.policy.error_costs), 0
        self._sums: defaultdict[int, tally.Tally] = defaultdict(lambda: np.zeros((), tally.LAYOUT))
        self._waiting: list[tuple[int, Ints, tally.Pairs]] = []  # a period, some of its rows, and their answers

    def add_decisions(self, rows: slice, made: Decisions, cases: Cases) -> None:
        settings = self._served.settings
        own = decide(self.shadow.score(rows), self.shadow.model.rule(), settings)
        answers = (Answers.of(each.reason, each.suggestion, each.confidence) for each in (made, own))
        pairs = paired(next(answers), next(answers), cases["chance"].astype(float), cases["awaited"], settings)
        for period, part in tally.periods(self._decisions, len(cases)):
            self._add(period, tally.of_decisions(some := pairs[part], self._costs))
            self._waiting.append((period, np.arange(rows.start, rows.stop)[part][some.awaited], some[some.awaited]))
        self._decisions += len(cases)

    def add_labels(self, truth: Ints) -> None:
        """`truth` has the labels that have arrived, from the first row on."""
        waiting, self._waiting = self._waiting, []
        for period, rows, pairs in waiting:
            if (came := rows < len(truth)).any():
                self._add(period, tally.of_labels(pairs[came], self._costs, truth[rows[came]]))
            if not came.all():
                self._waiting.append((period, rows[~came], pairs[~came]))

    def judge(self) -> tuple[Skill, str | None]:
        """The versions' skill, and any objection to the shadow."""
        periods = np.array([self._sums[period] for period in sorted(self._sums)], tally.LAYOUT)
        return judge_skill(periods), objection(periods, self._served, self.shadow.model.version)

    def _add(self, period: int, more: tally.Tally) -> None:
        tally.numbers(self._sums[period])[:] += tally.numbers(more)
