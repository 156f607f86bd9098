import pytest

from tests.pins import surface


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    return surface.current(tmp_path_factory.mktemp("surface"))


def refuses_with_more(fact, facts):
    """Whether a route still has every status of refusal that `fact` lists. A new option may add one."""
    route, verb, statuses = fact.partition(" refuses with ")
    return bool(verb) and any(
        now.startswith(route + verb) and set(statuses.split()) < set(now.split()) for now in facts
    )


def takes_more(fact, facts):
    """Whether a function still has every parameter that `fact` lists, and after them only optional ones."""
    start = fact.removesuffix(")") + ", "
    added = (now.removeprefix(start).split(", ") for now in facts if now.startswith(start))
    return fact.endswith(")") and any(all("=" in each or each == "*" for each in more) for more in added)


def has_more_values(fact, facts):
    """Whether an enum still has every value that `fact` lists."""
    start, bracket, end = fact.partition('"],')
    return '{"enum":[' in start and any(now.startswith(f'{start}",') and now.endswith(bracket + end) for now in facts)


def is_now_optional(fact, facts):
    """Whether a command still has an option that `fact` lists as required."""
    return fact.endswith(", required") and fact.replace(", required", ", default None") in facts


@pytest.mark.parametrize("name", ["openapi", "python", "commands", "settings", "metrics"])
def test_nothing_public_has_changed_unnoticed(current, name):
    pinned = surface.pinned(name)
    gone = [fact for fact in sorted(pinned - current[name]) if not refuses_with_more(fact, current[name])]
    gone = [fact for fact in gone if not takes_more(fact, current[name])]
    gone = [fact for fact in gone if not has_more_values(fact, current[name])]
    gone = [fact for fact in gone if not is_now_optional(fact, current[name])]
    assert gone == [], "gone or changed: this breaks programs, unless it was only widened"
    assert sorted(current[name] - pinned) == [], "new: pin it with `python -m tests.pins.surface`"
