"""Each reviewer's error rate, time for a case and confusions, and who stands out from the others."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from demur.arrays import NO_LABEL
from demur.db.database import Transaction
from demur.quality.rates import ratio
from demur.quality.shapes import Checked, Confusion, Estimate, ReviewerFigures
from demur.quality.window import Window
from demur.records import cohorts
from demur.records.counts import CHECKS, NOBODY, PACE
from demur.reviews import confirming, pace
from demur.reviews.checks import RANDOM_SOURCES, Source
from demur.stats import peers
from demur.stats.intervals import Weighed, share
from demur.stats.peers import Errors

_MOST_REVIEWERS = 100
_MOST_CONFUSIONS = 5


@dataclass
class Record:
    """What one reviewer did in a window."""

    work: Mapping[str, float] = field(default_factory=Counter)
    checked: Counter[str] = field(default_factory=Counter)  # these two: by source
    errors: Counter[str] = field(default_factory=Counter)
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # by the true class and the given one
    seconds: dict[float, int] = field(default_factory=dict)  # how many cases took so long
    disputed: int = 0  # verdicts that wait for a second opinion

    def under(self, sources: Collection[str]) -> Errors:
        return Errors(sum(self.errors[each] for each in sources), sum(self.checked[each] for each in sources))

    def at_least(self) -> Errors:
        """Every error that was found in real cases, out of all the verdicts on real cases."""
        found = self.under(set(Source) - {Source.KNOWN_ANSWERS})
        return Errors(found.errors, max(round(self.work["verdicts"]), found.cases))


@dataclass(frozen=True)
class Team:
    records: Mapping[str, Record]
    unbiased: Collection[str] = RANDOM_SOURCES
    machines: Collection[str] = ()  # They are no yardstick for people.

    def error_rate(self) -> Estimate | None:
        """Of all the people together, from the unbiased sources."""
        people = list(self._people())
        pooled = _total(each.under(self.unbiased) for each in people)
        return _interval(pooled, sum(each.disputed for each in people))

    def figures(self) -> list[ReviewerFigures]:
        names = sorted(self.records, key=lambda name: (-self.records[name].work["verdicts"], name))
        return [self._figures(name, self.records[name]) for name in names[:_MOST_REVIEWERS]]

    def stands_out(self, name: str) -> list[Literal["errors", "slow"]]:
        """Like is compared with like, since the cases of one source may be harder than those of another."""
        own, others = self.records[name], list(self._people(besides=name))
        pairs = [(own.under([each]), _total(other.under([each]) for other in others)) for each in self.unbiased]
        if own.under(set(Source).difference(self.unbiased)).errors:
            pairs.append((own.at_least(), _total(other.at_least() for other in others)))
        found: list[Literal["errors", "slow"]] = ["errors"] if any(peers.errs_more(*pair) for pair in pairs) else []
        timed = (other.seconds for other in others if sum(other.seconds.values()) >= peers.LEAST_CASES)
        usual = [median for median in map(peers.median, timed) if median]
        return [*found, "slow"] if usual and peers.is_slower(own.seconds, statistics.median(usual)) else found

    def _people(self, besides: str = NOBODY) -> Iterable[Record]:
        return (record for name, record in self.records.items() if name != besides and name not in self.machines)

    def _figures(self, name: str, own: Record) -> ReviewerFigures:
        sampled, chosen = own.under(self.unbiased), own.under(set(Source).difference(self.unbiased))
        unbiased = sampled.cases >= min(peers.LEAST_CASES, chosen.cases)
        rate = _interval(sampled, own.disputed) if unbiased else _floor(own)
        confusions = sorted(own.confusions.items(), key=lambda pair: (-pair[1], pair[0]))[:_MOST_CONFUSIONS]
        return ReviewerFigures(
            name=name,
            machine=name in self.machines,
            verdicts=round(own.work["verdicts"]),
            pairs=round(own.work["pairs"]),
            agreement=ratio(own.work["agreed"], own.work["pairs"]),
            overturned=round(own.work["overturned"]),
            median_seconds=peers.median(own.seconds),
            error_rate=rate,
            error_rate_unbiased=unbiased if rate else None,
            sources={
                source: Checked(checked=checked, errors=own.errors[source], unbiased=source in self.unbiased)
                for source in Source
                if (checked := own.checked[source])
            },
            confusions=[Confusion(true=true, given=given, verdicts=count) for (true, given), count in confusions],
            stands_out=self.stands_out(name),
        )


def read(tx: Transaction, model: str, version: int | None, window: Window) -> dict[str, Record]:
    bundles = cohorts.of_model(tx, model, version)
    records = defaultdict(Record, {name: Record(sums) for name, sums in window.work.items() if name != NOBODY})
    by = ["bundle", "reviewer", "source", "truth", "given"]
    for (bundle, reviewer, source, truth, given), sums in CHECKS.read(tx, bundles, window.since, by):
        if (verdicts := round(sums["verdicts"])) > 0:
            records[reviewer].checked[source] += verdicts
            if truth != NO_LABEL:
                records[reviewer].errors[source] += verdicts
                records[reviewer].confusions[bundles[bundle].classes[truth], bundles[bundle].classes[given]] += verdicts
    for (reviewer, band), sums in PACE.read(tx, bundles, window.since, ["reviewer", "band"]):
        records[reviewer].seconds[pace.seconds_of(band)] = round(sums["verdicts"])
    for reviewer, waiting in confirming.waiting_verdicts(tx, model, window.since).items():
        if reviewer in records:
            records[reviewer].disputed = waiting
    return dict(records)


def _total(parts: Iterable[Errors]) -> Errors:
    return Errors(*map(sum, zip(*parts, strict=True)))


def _interval(found: Errors, doubtful: int = 0) -> Estimate | None:
    """Clopper and Pearson's. The upper limit takes the `doubtful` verdicts, which are not checked yet, as errors."""
    right = Weighed.of(1, found.cases - found.errors)
    checked, at_worst = (share(Weighed.of(1, found.errors + more), right) for more in (0, doubtful))
    return Estimate(**vars(checked) | {"upper": at_worst.upper}) if checked and at_worst else None


def _floor(own: Record) -> Estimate | None:
    """Complaints find errors, and say nothing of the other verdicts. The rate lies between those two shares."""
    least, most = _interval(own.at_least()), _interval(own.under(set(Source) - {Source.KNOWN_ANSWERS}))
    return least.model_copy(update={"upper": most.upper}) if least and most else None
