"""Assembling one model's quality report, within one read transaction."""

from collections.abc import Callable
from datetime import UTC, datetime

from demur.auth import keys
from demur.bundle.settings import Settings, Targets
from demur.db.database import Transaction
from demur.errors import NotFound, show
from demur.quality import alarms, groups, histograms, rates, reviewers, window, workload
from demur.quality.disputes import audit_noise
from demur.quality.drift import drift_of
from demur.quality.monitor import Monitor
from demur.quality.shapes import Drift, Point, Quality, TargetsInForce, VersionFigures
from demur.records import cohorts
from demur.records.buckets import HOUR
from demur.records.cohorts import Cohort
from demur.registry import history
from demur.reviews import queue
from demur.reviews.checks import RANDOM_SOURCES, Source

_MOST_REVISIONS = 100


def report(tx: Transaction, name: str, monitor: Monitor | None, version: int | None, seconds: int) -> Quality:
    """Without a `version`, it is of what was served at the time of each decision.

    The drift and the targets are those of `monitor`. A version that cannot be loaded has none, but still has counts.
    """

    def wanted(cohort: Cohort) -> bool:
        return cohort.served or version is not None

    known = cohorts.of_model(tx, name, version)
    if not known:
        raise NotFound(f"there is no version {show(version)} of a model {show(name)}")
    counted, step = window.read(tx, name, version, seconds), window.step_for(seconds)
    flow = window.flow(tx, name, queue.depths(tx).get(name, queue.Depth(0, 0, 0, 0.0)))
    if monitor:
        figures = rates.rates_of(counted.only(wanted), monitor.model.bundle.manifest.classes)
        targets, judged = monitor.targets, alarms.judged_rates(counted.only(wanted), monitor.model)
        verdicts = alarms.verdicts(tx, monitor, judged, version, wanted, seconds)
        exceeded = alarms.exceeded(verdicts, targets, flow.depth.oldest_seconds)
        drift, recent_drift = drifts(tx, monitor, seconds, served_only=version is None)
    else:
        stored = next(iter(known.values()))
        figures, exceeded = rates.rates_of(counted, stored.classes), []
        targets = TargetsInForce.model_validate(Targets(), from_attributes=True)
        drift = recent_drift = Drift(status="unknown", version=stored.version, since=_date(counted.since), decisions=0)
    settings = monitor.model.settings if monitor else Settings()
    complete = any(cohort.complete_feedback for cohort in known.values())
    unbiased = RANDOM_SOURCES | {Source.FEEDBACK} if complete else RANDOM_SOURCES
    team = reviewers.Team(reviewers.read(tx, name, version, counted), unbiased, keys.machine_names(tx))
    labels, each_reviewer = counted.only(wanted).labels, team.figures()
    if monitor:
        exceeded += alarms.exceeded_by_machines(each_reviewer, targets)
    return Quality(
        model=name,
        version=version,
        window=seconds,
        since=_date(counted.since),
        until=_date(counted.until),
        **dict(figures),
        review_everything=monitor is not None and monitor.model.settings.review_everything,
        targets=targets,
        exceeded=exceeded,
        queue=workload.queue_figures(counted, flow),
        agreement=workload.agreement(counted),
        reviewers=each_reviewer,
        audit_noise=audit_noise(figures.audited_error_rate, labels, team.error_rate(), settings.verdicts_needed),
        drift=drift,
        recent_drift=recent_drift,
        groups=groups.figures(
            tx, name, settings.group_by, {i: c for i, c in known.items() if wanted(c)}, counted.since
        ),
        versions=[_version(counted, number) for number in sorted({row.cohort.version for row in counted.traffic})],
        revisions=history.since(tx, name, counted.since, _MOST_REVISIONS),
        step=step,
        series=[_point(each, wanted) for each in window.series(tx, name, version, counted, step)],
    )


def drifts(
    tx: Transaction, monitor: Monitor, seconds: int, brief: bool = False, served_only: bool = True
) -> tuple[Drift, Drift]:
    """Over the window, and over the last hour."""
    now = tx.now()
    starts = [histograms.TIERS.start_of(length, now) for length in (seconds, HOUR)]
    own = cohorts.of_model(tx, monitor.model.name, monitor.model.version)
    counted = [each for each, cohort in own.items() if cohort.served or not served_only]
    rows = [row for each in counted for row in histograms.read(tx, each, min(starts))]
    whole, recent = (
        drift_of(
            monitor.profile, monitor.model.version, start, [counts for bucket, counts in rows if bucket >= start], brief
        )
        for start in starts
    )
    return whole, recent


def _date(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def _version(counted: window.Window, version: int) -> VersionFigures:
    own = [row for row in counted.traffic if row.cohort.version == version]
    return VersionFigures(version=version, decisions=rates.decisions_in(own), reject_rate=rates.reject_rate(own))


def _point(step: window.Step, wanted: Callable[[Cohort], bool]) -> Point:
    """All cohorts share one queue, so its arrivals are counted over all of them."""
    traffic = [row for row in step.traffic if wanted(row.cohort)]
    return Point(
        start=_date(step.start),
        decisions=rates.decisions_in(traffic),
        reject_rate=rates.reject_rate(traffic),
        audited_error_rate=rates.audited_error_rate(traffic, [row for row in step.audits if wanted(row.cohort)]),
        arrivals=rates.count(step.traffic, "reviews", "audits"),
        verdicts=round(step.verdicts),
    )
