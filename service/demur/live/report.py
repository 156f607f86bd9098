"""How a promise stands, for the quality report."""

from datetime import UTC, datetime

from demur.db.database import Transaction
from demur.live import points
from demur.live.promise import LivePromise
from demur.live.shapes import Balance, Live, LivePoint
from demur.rejection.live import sentences

_SWITCHED_OFF = "The emergency switch sends everything to people, and those decisions do not count."


def report(tx: Transaction, live: LivePromise, with_series: bool = True) -> Live:
    model, control, account = live.model, live.control, live.latest.progress.account
    now = points.of(tx.now(), model.version, control, account, live.rule, live.audit_rate_now())
    classes = model.bundle.manifest.classes if control.excess.by_class else None
    bounds, closest = control.excess.bounds.tolist(), int(account.debt.argmax())
    allowance, state = max(now.sums[2]), control.state(account)
    course = [p for p in points.read(tx, live.id) if p.decisions < now.decisions] if with_series else []
    if with_series and now.decisions:
        course.append(now)
    return Live(
        **dict(_balance(now, bounds, closest)) | {"allowance": allowance},
        state=state,
        promise=sentences.promise(model.policy, control, allowance),
        action=_SWITCHED_OFF if model.settings.review_everything else sentences.action(control, state),
        policy=model.policy.as_dict(),
        since=datetime.fromtimestamp(tx.value("SELECT started_at FROM promises WHERE id = ?", live.id), UTC),
        confidence=control.confidence if control.excess.uses_labels else 1,
        first_allowance=control.first_allowance,
        unchecked=round(account.unchecked),
        decisions=account.decisions,
        rejected=account.rejected,
        audits=account.audits,
        thresholds=now.thresholds,
        audit_chance=now.audit_rate,
        closest_class=classes[closest] if classes else None,
        classes={name: _balance(now, bounds, k) for k, name in enumerate(classes)} if classes else None,
        series=[_point(*pair, bounds, closest) for pair in zip([None, *course], course, strict=False)],
    )


def _balance(point: points.Point, bounds: list[float], which: int) -> Balance:
    excess, base, allowance = (each[which] for each in point.sums)
    allowed = bounds[which] * max(base, 0)
    return Balance(counted=round(max(excess + allowed, 0), 1), allowed=round(allowed, 1), allowance=allowance)


def _point(before: points.Point | None, point: points.Point, bounds: list[float], which: int) -> LivePoint:
    earlier = (before.decisions, before.rejected, before.audits) if before else (0, 0, 0)
    decisions, rejected, audits = point.decisions - earlier[0], point.rejected - earlier[1], point.audits - earlier[2]
    return LivePoint(
        **dict(_balance(point, bounds, which)),
        at=datetime.fromtimestamp(point.at, UTC),
        decisions=point.decisions,
        version=point.version,
        thresholds=point.thresholds,
        audit_chance=point.audit_rate,
        reject_rate=rejected / decisions,
        review_rate=(rejected + audits) / decisions,
    )
