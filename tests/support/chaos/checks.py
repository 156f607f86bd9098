"""What must hold after any faults. Each check takes the record and what is stored, and yields each violation."""

from collections import Counter
from io import BytesIO
from itertools import combinations

import numpy as np
from scipy.special import expit

from demur.bundle.decisions import REASON_NAMES
from tests.support.chaos import ledger, models
from tests.support.chaos.models import LEARNT, MODELS, PUSHED
from tests.support.chaos.stored import CLASSES

CHECKS = {}


def check(function):
    CHECKS[function.__name__.replace("_", " ")] = function
    return function


@check
def decisions_lost(record, stored):
    for name, answer in record.answers.items():
        told, kept = answer.decision, stored.decisions.get(name)
        expected = answer.model, answer.version, answer.amount, told["reason"], told["suggestion"], told["confidence"]
        if kept is None:
            yield answer
        elif expected != (
            *kept[:3],
            REASON_NAMES[(made := kept.result).reason],
            CLASSES[made.suggestion],
            made.confidence,
        ):
            yield answer, kept


@check
def decisions_doubled(_, stored):
    """No amount was sent in two requests."""
    return [amount for amount, times in Counter(each.amount for each in stored.decisions.values()).items() if times > 1]


@check
def verdicts_lost(record, stored):
    kept = set(stored.verdicts)
    return [verdict for verdict in record.verdicts if verdict not in kept or verdict[0] not in stored.labels]


@check
def verdicts_doubled(record, stored):
    """Each review needs one verdict, and a reviewer asks until they know whether theirs was taken."""
    yield from (name for name, times in Counter(name for name, *_ in record.verdicts).items() if times > 1)
    yield from Counter(stored.verdicts) - Counter(record.verdicts)
    yield from (name for name, _, label in stored.verdicts if stored.labels.get(name, label) != label)


@check
def feedback_lost(record, stored):
    return record.feedback.items() - stored.feedback.items()


@check
def reviews_under_two_leases(record, _):
    """A lease starts when its claim does, so another may be taken and released before that claim finds the review."""
    for name, leases in record.leases.items():
        for earlier, later in combinations(sorted(leases, key=lambda lease: lease.start), 2):
            if later.start < earlier.end - 1e-3 and (later.end > later.start or later.start > earlier.received_at):
                yield name, earlier, later


@check
def reviews_never_answered(record, stored):
    judged = {name for name, *_ in record.verdicts}
    return [name for name, each in stored.decisions.items() if _needs_review(each) and name not in judged]


@check
def events_skipped_or_repeated(record, stored):
    """A verdict is news unless it confirms an audited label."""
    answered = {
        name: CLASSES[each.result.suggestion] for name, each in stored.decisions.items() if not each.result.reason
    }
    news = Counter((name, label) for name, _, label in record.verdicts if label != answered.get(name))
    announced = Counter((event["decision"], event["label"]) for event in record.feed)
    return (news - announced) + (announced - news)


@check
def events_never_delivered(record, _):
    return [event for event in record.feed if record.delivered.get(event["id"]) != event]


@check
def doubts_accepted(record, stored):
    """A cost's threshold is known beforehand. A live one is in the decision's stored rule, and is on the log-odds."""
    lines = _lines(record, stored)
    for name, answer in record.answers.items():
        told, line = answer.decision, lines.get((answer.model, answer.version))
        if told["label"] is None and told["outcome"] == "rejected":
            continue
        if told["reason"] or answer.amount > models.NOVEL_FROM:
            yield answer
        elif answer.by_cost:
            if told["confidence"] <= 1 - models.COST:
                yield answer
        elif line and name in stored.decisions:
            threshold = float(stored.decisions[name].rule["thresholds"][CLASSES.index(told["label"])])
            if _log_odds(answer, *line) < threshold - 1e-5 * line[0]:  # The graph works in single precision.
                yield answer, threshold


@check
def answers_of_another_version(record, stored):
    """The version that an answer names was promoted. If it was pushed, its answer can be worked out by hand."""
    lines = _lines(record, stored)
    promoted = {(model, each["version"]) for model in MODELS for each in stored.revisions[model].values()}
    for answer in record.answers.values():
        if (answer.model, answer.version) not in promoted:
            yield answer
        elif answer.model == PUSHED:
            expected = expit(_log_odds(answer, *lines[PUSHED, answer.version]))
            if abs(expected - answer.decision["confidence"]) > 1e-5:
                yield answer


@check
def ledger_sums_that_differ(record, stored):
    """Live control keeps doubts and chances in single precision, which the tolerance allows for."""
    for name, answer in record.answers.items():
        if name in stored.decisions and stored.decisions[name].is_live == answer.by_cost:
            yield "counted under the wrong policy", answer
    for model in MODELS:
        account = stored.accounts[model] | stored.accounts[model]["ledger"]
        for name, value in ledger.implied(stored, model, np.array(account["bets"])).items():
            if not np.allclose(np.ravel(account[name]), value, rtol=0, atol=1e-3):
                yield model, name, account[name], value


@check
def counts_that_differ(_, stored):
    """The running sums behind the reports and the gauges."""
    rejected = sum(each.result.reason > 0 for each in stored.decisions.values())
    implied = {
        "accepted": len(stored.decisions) - rejected,
        "rejected": rejected,
        "labels": len(stored.labels),
        "feedback": len(stored.feedback),
        "verdicts": len(stored.verdicts),
        "open reviews": sum(map(_needs_review, stored.decisions.values())) - len(stored.labels),
    }
    return [(name, stored.counts[name], value) for name, value in implied.items() if stored.counts[name] != value]


@check
def pushes_lost_or_doubled(record, stored):
    kept = {version: files for (model, version), files in stored.files.items() if model == PUSHED}
    sent = {version: files for version, (_, files) in record.pushes.items()}
    return [version for version in kept.keys() | sent.keys() if kept.get(version) != sent.get(version)]


@check
def promotions_lost_or_undone(record, stored):
    """Only the owner changes the pushed model, and every replica ends by serving what is in force."""
    revisions = stored.revisions[PUSHED]
    yield from (item for item in record.promotions.items() if revisions.get(item[0], {}).get("version") != item[1])
    yield from (revision for number, revision in revisions.items() if number > 1 and revision["by"])
    yield from (served for served in record.served_in_the_end if stored.settings(served[0])["version"] != served[1])


@check
def half_steps_of_the_learner(_, stored):
    """Its runs, the history of the settings and the stored versions tell the same story."""
    revisions, runs, settings = stored.revisions[LEARNT].values(), stored.runs, stored.settings(LEARNT)
    shadows = [
        run["base"] if run["watched"] else run["version"] for run in runs if run["watched"] or run["state"] == "shadow"
    ]
    served = [run["version"] for run in runs if run["state"] == "promoted"][-1:] or [1]
    stories = {
        "tried": ({run["version"] for run in runs}, {each.get("shadow") for each in revisions}),
        "promoted": ({run["version"] for run in runs if run["promoted_at"]}, {each["version"] for each in revisions}),
    }
    yield from ((name, one, other) for name, (one, other) in stories.items() if (one ^ other) - {None, 1})
    if (served, shadows or [None]) != ([settings["version"]], [settings.get("shadow")]):
        yield "in force", served, shadows, settings
    yield from (("no files", v) for v in {*served, *shadows} - {1} if (LEARNT, v) not in stored.files)


@check
def unexpected_errors(record, _):
    return record.errors


def _needs_review(decision):
    return bool(decision.result.reason or decision.result.drawn)


def _lines(record, stored):
    """Each version's log-odds of "good" are a line in the amount. The learner removes its old versions."""
    lines = {(model, 1): (models.FIRST_SLOPE, 0) for model in MODELS}
    lines |= {(PUSHED, version): (slope, 0) for version, (slope, _) in record.pushes.items()}
    for (model, version), files in stored.files.items():
        if model == LEARNT:
            with np.load(BytesIO(files["calibration.npz"])) as learnt:
                lines[model, version] = learnt.get("slope", 1), np.diff(learnt.get("intercepts", [0, 0]))[0]
    return lines


def _log_odds(answer, slope, intercept):
    """Of the answer's suggestion."""
    return (slope * answer.amount + intercept) * (1 if answer.decision["suggestion"] == "good" else -1)
