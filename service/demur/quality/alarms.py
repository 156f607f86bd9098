"""Which targets are exceeded. The answer may be asked for at any time, and is still seldom a false alarm."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from demur.bundle.folder import Model
from demur.db.database import Transaction
from demur.quality import rates, window
from demur.quality.monitor import Monitor
from demur.quality.rates import RateName, RateSample
from demur.quality.shapes import Exceeded, Rates, ReviewerFigures, TargetsInForce
from demur.quality.targets import least_reject_rate
from demur.records.cohorts import Cohort
from demur.stats import alarms
from demur.stats.intervals import Weighed


def judged_rates(counted: window.Window, model: Model) -> Rates:
    """The rates that targets are compared with."""
    general, for_errors = _judged(counted, model)
    judged = rates.rates_of(general, model.bundle.manifest.classes)
    judged.audited_error_rate = rates.audited_error_rate(for_errors.traffic, for_errors.labels)
    return judged


def verdicts(
    tx: Transaction,
    monitor: Monitor,
    judged: Rates,
    version: int | None,
    wanted: Callable[[Cohort], bool],
    seconds: int,
) -> dict[RateName, bool]:
    """For each rate that has a target: whether it is exceeded.

    The interval over the window must lie above the target, which says that the breach is not over. The sequential
    test must agree, which says that it is not chance.
    """
    bounds, least = _bounds(monitor.targets), _lower_limits(judged)
    found = dict.fromkeys(bounds, False)
    if suspects := [name for name, bound in bounds.items() if least.get(name, 0) > bound]:
        starts, stakes = alarms.starts(tx.now(), seconds)
        since_each = window.since_each(tx, monitor.model.name, version, starts.tolist())
        samples = [_samples(each.only(wanted), monitor.model) for each in since_each]
        for name in suspects:
            sums = np.array([_sums(own.get(name, RateSample(Weighed(), Weighed()))) for own in samples])
            found[name] = alarms.is_above(bounds[name], sums, stakes, len(bounds))
    return found


def exceeded(found: Mapping[RateName, bool], targets: TargetsInForce, oldest_seconds: float) -> list[Exceeded]:
    """The wait is known exactly, and so needs no test."""
    every = {**found, ("max_wait_seconds", None): oldest_seconds > targets.max_wait_seconds}
    return [Exceeded(target=target, class_name=name) for (target, name), above in every.items() if above]


def exceeded_by_machines(team: Iterable[ReviewerFigures], targets: TargetsInForce) -> list[Exceeded]:
    """The same rule as the alert's: a machine's whole interval lies above the target."""
    limits = (one.error_rate.lower for one in team if one.machine and one.error_rate)
    return (
        [Exceeded(target="max_machine_error_rate")] if max(limits, default=0) > targets.max_machine_error_rate else []
    )


def _judged(counted: window.Window, model: Model) -> tuple[window.Window, window.Window]:
    """The decisions that were made under the model's present policy, and those of them that the error target is for.

    A default error target comes from one version's calibration rows, so only that version is held to it.
    """
    counted = counted.only(lambda cohort: cohort.policy in (None, model.policy.text))
    if model.settings.targets.max_error_rate is None and model.policy.max_error_rate is None:
        return counted, counted.only(lambda cohort: cohort.version == model.version)
    return counted, counted


def _bounds(targets: TargetsInForce) -> dict[RateName, float]:
    found: dict[RateName, float | None] = {
        ("max_error_rate", None): targets.max_error_rate,
        ("max_reject_rate", None): targets.max_reject_rate,
        **{("max_class_reject_rates", name): bound for name, bound in targets.max_class_reject_rates.items()},
        **{("max_class_error_rates", name): bound for name, bound in targets.max_class_error_rates.items()},
    }
    return {name: bound for name, bound in found.items() if bound is not None}


def _lower_limits(judged: Rates) -> dict[RateName, float]:
    return {
        ("max_error_rate", None): judged.audited_error_rate.lower if judged.audited_error_rate else 0,
        ("max_reject_rate", None): least_reject_rate(judged) or 0,
        **{("max_class_reject_rates", name): rate.lower for name, rate in judged.class_reject_rates.items() if rate},
        **{("max_class_error_rates", name): rate.lower for name, rate in judged.class_error_rates.items() if rate},
    }


def _samples(counted: window.Window, model: Model) -> dict[RateName, RateSample]:
    general, for_errors = _judged(counted, model)
    return {
        ("max_error_rate", None): rates.error_sample(for_errors.traffic, for_errors.labels),
        ("max_reject_rate", None): rates.reject_sample(general.traffic),
        **rates.class_samples(general, model.bundle.manifest.classes),
    }


def _sums(sample: RateSample) -> tuple[float, ...]:
    return sample.part.total, sample.part.squares, sample.rest.total, sample.rest.squares, sample.heaviest_rest
