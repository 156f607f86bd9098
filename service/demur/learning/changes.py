"""The learner's transactions. Each changes a run and the settings together, so a crash leaves no half step.

Each one checks under the model's lock that nothing has changed since it was decided on. So of two learners that take
the same step, one finds `Outdated`.
"""

import secrets
from dataclasses import replace

from demur.bundle.settings import parse_settings
from demur.db.database import Transaction
from demur.errors import Conflict
from demur.learning import counting, runs
from demur.learning.plan import Step
from demur.learning.runs import Run
from demur.registry import patches, revisions
from demur.registry.patches import Values
from demur.registry.pushed import numbering
from demur.registry.revisions import Revision

AUTHOR = "demur learn"
LEASE_SECONDS = 10.0
_KEPT_PROMOTED, _KEPT_OTHERS = 5, 2  # of the learnt versions that are not in use
_TRAINED_FOR = ("version", "shadow", "policy", "live", "group_by")


class Outdated(Conflict):
    """An owner, or another learner, was quicker."""


class SettingsChanged(Conflict):
    """A version was trained for settings that are no longer in force."""


def begin(tx: Transaction, model: str, revision: int, base: int, last: Run | None) -> Run:
    """`last` is the newest run, as it was read."""
    if _lock(tx, model).number != revision or runs.last(tx, model) != last:
        raise Outdated(f"another learner or an owner has changed {model}")
    now, counted = tx.now(), counting.of_decisions(tx, model)
    number = last.number + 1 if last else 1
    run = Run(model, number, "training", "It is being trained.", base, counted, counted, now, now)
    runs.save(tx, run := replace(run, holder=secrets.token_hex(8), lease_expires_at=now + LEASE_SECONDS))
    return run


def fail(tx: Transaction, run: Run, reason: str, labels: int) -> None:
    _lock(tx, run.model)
    _require_held(tx, run)
    _save_failure(tx, replace(run, labels=labels), reason)


def give_up(tx: Transaction, run: Run) -> None:
    """For a run whose learner has stopped. `run` is as it was read, so a lease that was renewed since is kept."""
    _lock(tx, run.model)
    _require_unchanged(tx, run)
    _save_failure(tx, replace(run, cut_short=1), "The learner stopped while it was training. It starts again.")


def _save_failure(tx: Transaction, run: Run, reason: str) -> None:
    """A failure that only repeats the last one takes its place, so that retries do not bury the history."""
    runs.save(tx, run.after(Step("failed", reason), tx.now(), run.counted))
    earlier = runs.last(tx, run.model, up_to=run.number - 1)
    if earlier and (earlier.state, earlier.reason) == ("failed", reason):
        runs.forget(tx, earlier)


def start_shadow(tx: Transaction, version: int, run: Run, before: Values) -> None:
    """In the transaction that stores the version. `before` are the settings that it was trained for."""
    current = _lock(tx, run.model)
    _require_held(tx, run)
    if "learning" not in current.values or any(current.values.get(key) != before.get(key) for key in _TRAINED_FOR):
        raise SettingsChanged("The settings changed while it was being trained.")
    assert run.learnt
    step = Step("shadow", f"It was {run.learnt.method} on {run.labels:,} labels, and is tried on later ones.")
    runs.save(tx, run := replace(run.after(step, tx.now(), counting.of_decisions(tx, run.model)), version=version))
    _revise(tx, run, current, {"shadow": version})


def discard(tx: Transaction, run: Run, reason: str) -> None:
    _lock(tx, run.model)
    _require_held(tx, run)
    runs.save(tx, replace(run.after(Step("dropped", reason), tx.now(), run.counted), cut_short=1))


def take_step(tx: Transaction, run: Run, revision: int, step: Step, patch: Values | None, watched: bool) -> None:
    """With a `patch`, even an empty one, the step is also a revision of the settings."""
    if (current := _lock(tx, run.model)).number != revision:
        raise Outdated(f"the settings of {run.model} have changed")
    _require_unchanged(tx, run)
    runs.save(tx, run := run.after(step, tx.now(), counting.of_decisions(tx, run.model), watched))
    if patch is not None:
        _revise(tx, run, current, patch)


def _revise(tx: Transaction, run: Run, current: Revision, patch: Values) -> None:
    """Old versions go only with a revision. An owner who was about to promote one then finds their revision stale."""
    values = patches.stored(parse_settings(patches.patched(current.values, patch)))
    note = f"Version {run.version}, {run.state.replace('_', ' ')}. {run.reason}"
    revisions.add_for_versions(tx, run.model, current.number, values, AUTHOR, note)
    in_use = (None, values.get("version"), values.get("shadow"))
    unused = [each for each in runs.recent(tx, run.model) if each.version not in in_use]
    unused.sort(key=lambda each: each.promoted_at or each.started_at, reverse=True)
    promoted = [each.version for each in unused if each.state == "promoted"]
    others = [each.version for each in unused if each.state != "promoted"]
    numbering.remove(tx, run.model, AUTHOR, [*filter(None, promoted[_KEPT_PROMOTED:] + others[_KEPT_OTHERS:])])


def _lock(tx: Transaction, model: str) -> Revision:
    revisions.lock(tx, model)
    return revisions.in_force(tx, model)


def _require_unchanged(tx: Transaction, run: Run) -> None:
    if runs.last(tx, run.model, up_to=run.number) != run:
        raise Outdated(f"another learner has changed run {run.number} of {run.model}")


def _require_held(tx: Transaction, run: Run) -> None:
    if (last := runs.last(tx, run.model)) is None or last.holder != run.holder:
        raise Outdated(f"another learner has taken over {run.model}")
