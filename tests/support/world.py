"""Claims whose truth is known: the log-odds of "good" are `amount`, and the model knows it."""

import numpy as np

from demur.bundle.manifest import CategoryFeature, Histogram, NumberFeature, Scaling
from tests.support.bundles import linear, write_bundle

CLASSES = ("bad", "good")
PLANS = ("gold", "basic")


def draw(rng, rows, amount=0.0, age=40.0, gold=0.7):
    """Instances and their true classes. The other arguments shift the traffic."""
    amounts, ages = rng.normal(amount, 3, rows).round(4), rng.normal(age, 10, rows).round(2)
    plans = np.where(rng.random(rows) < gold, *PLANS)
    good = rng.random(rows) < 1 / (1 + np.exp(-amounts))
    instances = [list(row) for row in zip(amounts.tolist(), ages.tolist(), plans.tolist(), strict=True)]
    return instances, [CLASSES[int(is_good)] for is_good in good]


def number_like(name, values):
    edges = np.unique(np.quantile(values, np.arange(1, 10) / 10, method="lower"))
    counts = np.bincount(edges.searchsorted(values), minlength=len(edges) + 1)
    histogram = Histogram(edges=edges.tolist(), counts=counts.tolist(), missing=0)
    limits = {"minimum": float(min(values)), "maximum": float(max(values))}
    scaling = Scaling(fill=0, center=0, scale=1)
    return NumberFeature(name=name, **limits, had_missing=False, histogram=histogram, scaling=scaling)


def write_world(folder, settings=None, slope=1.0):
    instances, truth = draw(np.random.default_rng(0), 2000)
    amounts, ages, plans = zip(*instances, strict=True)
    histogram = Histogram(counts=(*map(plans.count, PLANS), 0), missing=0)
    plan = CategoryFeature(name="plan", categories=PLANS, had_rare=False, had_missing=False, histogram=histogram)
    features = [number_like("amount", amounts), number_like("age", ages), plan]
    scores = np.c_[np.zeros(len(amounts)), np.array(amounts) * slope]
    graph = linear([[0, slope], [0, 0], [0, 0], [0, 0]])
    version = write_bundle(folder, CLASSES, features, graph, calibration=(scores, list(map(CLASSES.index, truth))))
    if settings is not None:
        (folder / "serving.toml").write_text(settings)
    return version


def send(api, model, instances, truth, **more):
    """Returns the decisions, each with its `truth`, which reviewers also find in the context."""
    decisions = api.predict(model, instances, context=[{"truth": name} for name in truth], **more)
    return [decision | {"truth": name} for decision, name in zip(decisions, truth, strict=True)]


def review_all(api, model, verdict=lambda truth: truth, reviewer="r1"):
    """Simulated verdicts on everything that waits. Returns the label given to each id."""
    given = {}
    while reviews := api.claim(model, reviewer, limit=1000):
        for review in reviews:
            given[review["id"]] = verdict(review["context"]["truth"])
            api.act(review, "resolve", label=given[review["id"]])
    return given


def flipped(truth):
    return CLASSES[1 - CLASSES.index(truth)]
