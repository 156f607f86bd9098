import pytest

from tests.pins import surface


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    return surface.current(tmp_path_factory.mktemp("surface"))


@pytest.mark.parametrize("name", ["openapi", "python", "commands", "settings", "metrics"])
def test_nothing_public_has_changed_unnoticed(current, name):
    pinned = surface.pinned(name)
    assert sorted(pinned - current[name]) == [], "gone or changed: this breaks programs, unless it was only widened"
    assert sorted(current[name] - pinned) == [], "new: pin it with `python -m tests.pins.surface`"
