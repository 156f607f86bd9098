"""Someone in several groups may do what one of them allows, and nothing that only a mix of two would."""

import sqlite3
from contextlib import closing, suppress
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from demur.auth.roles import Role
from demur.auth.sign_on.grants import Grant, Person
from demur.errors import Forbidden

CASES = list(product(["claims", "refunds", "other"], ["de", "fr", "other"]))
INCLUDED = {"reviewer": {"reviewer"}, "monitor": {"monitor"}, "owner": {"owner", "monitor"}, "admin": set(Role)}


def some_of(*names):
    return st.none() | st.lists(st.sampled_from(names), min_size=1, unique=True)


GRANTS = st.builds(
    Grant, role=st.sampled_from(list(INCLUDED)), models=some_of("claims", "refunds"), queues=some_of("de", "fr")
)


def granted(grants, role):
    return {
        (model, queue)
        for (model, queue), each in product(CASES, grants)
        if role in INCLUDED[each.role] and model in (each.models or [model]) and queue in (each.queues or [queue])
    }


def reached(scope):
    """The cases that the scope covers, which must be the same in Python and in SQL."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE cases (model, queue)")
        database.executemany("INSERT INTO cases VALUES (?, ?)", CASES)
        found = set(database.execute(f"SELECT * FROM cases WHERE {scope.case_condition}", scope.case_values))
    assert found == {case for case in CASES if scope.covers_queue(*case)}
    return found


@settings(max_examples=150)
@given(st.lists(GRANTS, min_size=1, max_size=3), st.sampled_from(Role), st.sampled_from([None, "claims"]))
def test_a_route_reaches_exactly_the_cases_on_which_one_group_gives_its_role(grants, role, model):
    expected = {case for case in granted(grants, role) if model in (None, case[0])}
    found = set()
    with suppress(Forbidden):
        who = Person.holding("Ann", "hash", grants).acting_as(role, model=model)
        found = reached(who.scope)
        assert who.may(role)
        assert all(found <= granted(grants, other) for other in Role if who.may(other))
        assert (who.scope.actor is None) == (who.role is Role.ADMIN) == (found <= granted(grants, "admin"))
        with suppress(Forbidden):
            assert reached(who.scope.in_queue("de")) == {case for case in found if case[1] == "de"}
    assert found == expected
