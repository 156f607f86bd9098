"""The learner's transactions. Each changes a run and the settings together, so a crash leaves no half step.

Each one checks under the model's lock that nothing has changed since it was decided on. So of two learners that take
the same step, one finds `Outdated`.
"""

import secrets
from collections.abc import Mapping
from dataclasses import replace

from demur.bundle.settings import parse_settings
from demur.db.database import Transaction
from demur.errors import Conflict
from demur.learning import runs
from demur.learning.job import Learnt
from demur.learning.plan import Step
from demur.learning.runs import Run
from demur.registry import patches, revisions
from demur.registry.patches import Values
from demur.registry.pushed import numbering
from demur.registry.pushed.numbering import Candidate
from demur.registry.revisions import Revision

AUTHOR = "demur learn"
LEASE_SECONDS = 10.0
_KEPT_PROMOTED, _KEPT_OTHERS = 5, 2  # of the learnt versions that are not in use
_TRAINED_FOR = ("version", "shadow", "policy", "live", "group_by")


class Outdated(Conflict):
    """An owner, or another learner, was quicker."""


def begin(tx: Transaction, model: str, revision: int, base: int, last: Run | None) -> Run:
    """`last` is the newest run, as it was read."""
    if _lock(tx, model).number != revision or runs.newest(tx, model)[:1] != [last][: bool(last)]:
        raise Outdated(f"another learner or an owner has changed {model}")
    now, counted = tx.now(), runs.count_labels(tx, model)
    run = Run(
        model, last.number + 1 if last else 1, "training", "It is being trained.", base, counted, counted, now, now
    )
    runs.save(tx, run := replace(run, holder=secrets.token_hex(8), lease_expires_at=now + LEASE_SECONDS))
    return run


def fail(tx: Transaction, run: Run, reason: str, labels: int) -> None:
    """A failure that only repeats the last one takes its place, so that retries do not bury the history."""
    _lock(tx, run.model)
    earlier = _require_held(tx, run)
    runs.save(tx, replace(run.after(Step("failed", reason), tx.now(), run.counted), labels=labels))
    if earlier and (earlier.state, earlier.reason) == ("failed", reason):
        runs.forget(tx, earlier)


def give_up(tx: Transaction, run: Run) -> None:
    """For a run whose learner has stopped. `run` is as it was read, so a lease that was renewed since is kept."""
    _lock(tx, run.model)
    _require_unchanged(tx, run)
    step = Step("failed", "The learner stopped while it was training. It starts again.")
    runs.save(tx, replace(run.after(step, tx.now(), run.counted), repeat=1))


def add_candidate(
    tx: Transaction,
    run: Run,
    before: Values,
    learnt: Learnt,
    new: Candidate,
    upload: int,
    in_folder: Mapping[int, str | None],
) -> Run:
    """Makes the upload a version, and that the shadow. `before` are the settings that it was trained for."""
    current = _lock(tx, run.model)
    _require_held(tx, run)
    run, counted = (
        replace(run, learnt=learnt, labels=learnt.examples + learnt.decisions),
        runs.count_labels(tx, run.model),
    )
    if "learning" not in current.values or any(current.values.get(key) != before.get(key) for key in _TRAINED_FOR):
        step = Step("dropped", "The settings changed while it was being trained.")
        run = replace(run.after(step, tx.now(), counted), repeat=1)
    else:
        step = Step("shadow", f"It was {learnt.method} on {run.labels:,} labels, and is tried on later ones.")
        run = replace(run.after(step, tx.now(), counted), version=numbering.add(tx, new, upload, in_folder, None))
        _revise(tx, run, current, {"shadow": run.version})
    runs.save(tx, run)
    return run


def take_step(tx: Transaction, run: Run, revision: int, step: Step, patch: Values | None, watched: bool) -> None:
    """With a `patch`, even an empty one, the step is also a revision of the settings."""
    if (current := _lock(tx, run.model)).number != revision:
        raise Outdated(f"the settings of {run.model} have changed")
    _require_unchanged(tx, run)
    runs.save(tx, run := run.after(step, tx.now(), runs.count_labels(tx, run.model), watched))
    if patch is not None:
        _revise(tx, run, current, patch)


def _revise(tx: Transaction, run: Run, current: Revision, patch: Values) -> None:
    """Old versions go only with a revision. An owner who was about to promote one then finds their revision stale."""
    values = patches.stored(parse_settings(patches.patched(current.values, patch)))
    note = f"Version {run.version}, {run.state.replace('_', ' ')}. {run.reason}"
    revisions.add(tx, run.model, current.number, values, AUTHOR, note)
    in_use = (None, values.get("version"), values.get("shadow"))
    unused = [each for each in runs.newest(tx, run.model) if each.version not in in_use]
    promoted = [each.version for each in unused if each.state == "promoted"]
    others = [each.version for each in unused if each.state != "promoted"]
    numbering.remove(tx, run.model, [*filter(None, promoted[_KEPT_PROMOTED:] + others[_KEPT_OTHERS:])])


def _lock(tx: Transaction, model: str) -> Revision:
    tx.run("SELECT 1 FROM model_settings WHERE model = ? FOR UPDATE", model)
    return revisions.in_force(tx, model)


def _require_unchanged(tx: Transaction, run: Run) -> None:
    if run not in runs.newest(tx, run.model):
        raise Outdated(f"another learner has changed run {run.number} of {run.model}")


def _require_held(tx: Transaction, run: Run) -> Run | None:
    """Returns the run before it."""
    own, *earlier = runs.newest(tx, run.model)
    if own.holder != run.holder:
        raise Outdated(f"another learner has taken over {run.model}")
    return next(iter(earlier), None)
