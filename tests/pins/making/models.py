"""A models folder with a bundle of each kind, and the questions that its models are asked."""

import base64
import csv
import io
from contextlib import redirect_stdout
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from demur.cli import main
from tests.support import bundles, content, learning
from tests.support.cli import write_csv
from tests.support.tickets import tickets

SETTINGS = """\
version = 1
policy = { max_class_reject_rates = { "*" = 0.3 } }
allow_request_policy = true
cost_range = [0.0, 0.9]
novel_inputs = "review"
review_everything = false
audit_rate = 0.5
audits_per_day = 1000
lease_seconds = 600
verdicts_needed = 1
show_suggestion = true
review_ttl_seconds = 1e10
max_pending = 5000
when_full = "abstain"
retain_days = 100000

[targets]
max_error_rate = 0.2
max_reject_rate = 0.4
max_class_reject_rates = { "*" = 0.5 }
max_class_error_rates = { bad = 0.3 }
max_wait_seconds = 3600
window_seconds = 600
"""
DESK_SETTINGS = """\
version = 1
policy = { cost = 0.2 }
managed_by = "anyone"
missing_values = "novel"
feedback = "complete"
group_by = ["plan", "customer.region"]
audit_rate = 1
audits_per_day = 100000
audit_by_doubt = false
confirm_audits = true
known_answer_rate = 0.5
max_queues = 10
max_priority = 5
due_seconds = 3600
when_overdue = "escalate"
machine_seconds = 600
machine_audit_rate = 0
guidelines = '''
# Claims

Pay a claim **only** if it has a receipt.
'''

[class_notes]
bad = "No receipt, or a forged one."

[targets]
max_machine_error_rate = 0.25

[learning]
every_labels = 1000000
promote = "ask"
recipe = "best"
"""
LIVE_SETTINGS = """\
version = 1
policy = { max_error_rate = 0.08 }
live = true
audit_rate = 0.2
audits_per_day = 1000000
"""
LEARNING_SETTINGS = """\
version = 1
audit_rate = 1
audits_per_day = 100000

[learning]
every_labels = 100
promote = "auto"
"""
RED, GREEN, YELLOW = (
    base64.b64encode(content.photo(colour)).decode() for colour in ((230, 15, 15), (15, 230, 15), (120, 120, 15))
)
_AMOUNTS = {"instances": [[amount, "gold"] for amount in (-9, -2, -1, -0.3, 0.05, 0.5, 1, 2, 9, None)]}
MORE_QUESTIONS = {
    "ngrams": {
        "instances": [["Hi, I lost my card thanks"], ["Urgent: I want a loan again"], ["my crad"], ["我的卡丢了"]]
    },
    "encoded-text": {"instances": [[0, "lost card"], [0.5, "card loan"], [1, "repay " * 12], [0, "the weather"]]},
    "photos": {"instances": [[RED], [GREEN], [YELLOW]]},
    "best": {"instances": [[x, y] for x in (-0.7, -0.3, 0.01, 0.3) for y in (-0.5, None)]},
    "created": {"instances": [["a text", 3]]},
    "desk": _AMOUNTS,
    "desk/versions/1": _AMOUNTS,
    "shadowed/versions/2": _AMOUNTS,
    "promised": _AMOUNTS,
    "learnt": {"instances": [[-4], [1], [3], [5]]},
    "pushed": {"instances": [["stolen pin"], ["borrow rate"], ["card loan"]]},
    "created-by-api": {"instances": [[RED]]},
}


def demur(*arguments):
    """Runs a command in this process, so that torch is imported only once. Returns what it printed."""
    with redirect_stdout(io.StringIO()) as printed:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stopped:
            if stopped.code:
                raise
    return printed.getvalue().strip()


def write_models(models, scratch):
    _write_first_kinds(models, scratch)
    _write_texts_and_images(models, scratch)
    _write_trees(models / "best", scratch)
    features = "--text body --number age --encoder none"
    demur("create", models / "created", "--classes", "card,loan", *features.split(), "--policy", '{"cost": 0.1}')
    bundles.write_claims(models / "desk", DESK_SETTINGS)
    bundles.write_claims(models / "promised", LIVE_SETTINGS)
    bundles.write_claims(models / "busy", "audit_rate = 0\n")
    bundles.write_claims(models / "shadowed")
    bundles.write_claims(models / "shadowed", "version = 1\nshadow = 2\naudit_rate = 0\n", slope=10)
    learning.write_imported(models / "learnt")
    (models / "learnt" / "serving.toml").write_text(LEARNING_SETTINGS)


def _write_first_kinds(models, scratch):
    rng = np.random.default_rng(0)
    amounts = rng.normal(0, 2, 600).round(2)
    good = 1 / (1 + np.exp(-amounts))
    labels = np.where(rng.random(600) < good, "good", "bad")

    def table(name, **columns):
        with (scratch / name).open("w", newline="") as file:
            csv.writer(file).writerows([[*columns, "label"], *zip(*columns.values(), labels, strict=True)])
        return scratch / name

    claims = table(
        "claims.csv",
        amount=np.where(rng.random(600) < 0.05, "", amounts.astype(str)),
        plan=rng.choice(["gold", "basic"], 600),
        urgent=rng.choice(["true", "false"], 600),
        filed=np.datetime64("2024-01-01") + rng.integers(0, 700, 600),
    )
    for name, options in {
        "trained": "--calibrator temperature --class-shares bad=0.3,good=0.7",
        "isotonic": "--loss ova-logistic --calibrator isotonic",
        "one-cost": "--loss apc-logistic --cost 0.2",
    }.items():
        demur("train", claims, "--label", "label", "--recipe", "paper", "--out", models / name, *options.split())
    (models / "trained" / "serving.toml").write_text(SETTINGS)
    (graph := scratch / "model.onnx").write_bytes(bundles.linear([[0, 1]]).SerializeToString())
    importing = ("import", "--label", "label", "--classes", "bad,good", "--calibration")
    demur(*importing, table("x.csv", amount=amounts), graph, "--link", "softmax", "--out", models / "imported")
    demur(*importing, table("p.csv", bad=1 - good, good=good), "--link", "probabilities", "--out", models / "scores")


def _write_texts_and_images(models, scratch):
    table = write_csv(scratch / "tickets.csv", ["body", "label"], zip(*tickets(150), strict=True))
    options = "--label label --text body --encoder none --recipe fast"
    demur("train", table, "--out", models / "ngrams", *options.split())
    content.write_tickets(models / "encoded-text", windows=2, with_amount=True)
    content.write_photos(models / "photos")


def _write_trees(folder, scratch):
    """The classes lie in stripes, which trees learn better than networks do.

    The recipe's graph would take 2 MB, so it gets fewer trees and narrower networks here. The nodes are the same.
    """
    from demur_training.networks import recipes
    from demur_training.trees import configs

    def few_trees(*table):
        found = configs.tree_configs(*table)
        return [replace(c, trees=2) if isinstance(c, configs.Forest) else replace(c, rounds=20) for c in found]

    recipe = recipes.recipe_for(recipes.RecipeName.BEST, 240)
    narrow = replace(recipe, configs=tuple(replace(config, width=8) for config in recipe.configs), members=3)
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, (2, 300)).round(2)
    labels = np.where((np.floor(2 * x) % 2 == 0) != (rng.random(300) < 0.03), "even", "odd")
    table = write_csv(scratch / "stripes.csv", ["x", "y", "label"], zip(x, y, labels, strict=True))
    with (
        patch("demur_training.trees.fitting.tree_configs", few_trees),
        patch.object(recipes, "_small", lambda _: narrow),
    ):
        demur("train", table, "--label", "label", "--recipe", "best", "--out", folder)
    assert b"TreeEnsemble" in (folder / "1" / "model.onnx").read_bytes(), "the blend has no trees"
