"""Known answers, verdicts and reviewers' figures for a `StoredModel`."""

from dataclasses import replace

from demur.auth.scopes import EVERYTHING
from demur.examples import adding
from demur.quality import rates, reviewers, window
from demur.registry.review_settings import ReviewSettings, save_settings
from demur.reviews import leases
from tests.support.store import CLASSES

FIRST_KNOWN = 1_000_000  # A known answer's `x` is this or more, and a real case's is less.


def configure(model, **settings):
    model.database.write(save_settings, model.name, ReviewSettings(**settings), ())


def add_known(model, count, label="b", context=None):
    new = (adding.NewExample.of(model.bundle, [FIRST_KNOWN + i], context, CLASSES.index(label)) for i in range(count))
    return model.database.write(adding.add, model.bundle, [replace(each, known=True, suggestion=0) for each in new], "")


def is_known(claimed):
    return claimed.instance["x"] >= FIRST_KNOWN


def act(model, action, claimed, *arguments):
    return model.database.write(action, leases.Lease(claimed.id, claimed.lease, EVERYTHING), *arguments)


def work(model, reviewer, verdict=lambda _: "b", limit=100):
    """Gives a verdict on every case that this reviewer can get. Returns the cases."""
    done = []
    while claimed := model.claim(reviewer, limit):
        with model.database.transaction(write=True) as tx:
            for each in claimed:
                leases.give_verdict(tx, leases.Lease(each.id, each.lease, EVERYTHING), verdict(each), None)
        done += claimed
    return done


def counted(model):
    return model.database.read(window.read, model.name, None, 3600)


def rates_of(model):
    return rates.rates_of(counted(model), CLASSES)


def team_of(model):
    return reviewers.Team(model.database.read(reviewers.read, model.name, None, counted(model)))


def figures(model):
    return {each.name: each for each in team_of(model).figures()}


def errors_by_source(model, reviewer):
    return {source: (each.errors, each.checked) for source, each in figures(model)[reviewer].sources.items()}
