import numpy as np
import pytest

from demur.bundle import grouping
from demur.bundle.manifest import DateFeature
from tests.support.bundles import category
from tests.support.world import number_like


@pytest.mark.parametrize(
    ("context", "group"),
    [
        ({"a.b": " north "}, "north"),
        ({"a": {"b": "NA"}}, "NA"),
        ({"a.b": "cafe\u0301"}, "café"),
        ({"a.b": "x" * 5000}, "x" * 100),
        ({"a.b": True}, "true"),
        ({"a.b": 7}, "7"),
        ({"a.b": 7.0}, "7"),
        ({"a.b": 0.0}, "0"),
        ({"a.b": 123.45}, "100 to 1000"),
        ({"a.b": -0.02}, "-0.1 to -0.01"),
        *(({"a.b": value}, "(other)") for value in ([1], {}, float("nan"), float("inf"))),
        *((context, "(missing)") for context in (None, "text", [], {}, {"a": 3}, {"a.b": None}, {"a.b": " "})),
    ],
)
def test_a_contexts_field_names_a_group_whatever_it_holds(context, group):
    assert grouping.of_context(context, "a.b") == group


def test_a_number_is_cut_into_fifths_of_the_bundles_rows():
    names = grouping.of_feature(number_like("age", np.arange(1.0, 101)), np.array([-5, 20, 20.5, 1e9, np.nan]), None)
    assert names == ["up to 20", "up to 20", "over 20, up to 40", "over 80", "(missing)"]


def test_a_few_whole_numbers_are_each_a_group():
    assert grouping.of_feature(number_like("site", np.arange(300) % 3), np.array([0.0, 2]), None) == ["0", "2"]


def test_a_dates_ranges_are_written_as_dates():
    feature = DateFeature(**dict(number_like("filed", np.arange(1.0, 101) * 86_400)) | {"type": "date"})
    assert grouping.of_feature(feature, np.zeros(1), None) == ["up to 1970-01-21"]


def test_a_category_that_the_model_does_not_know_keeps_its_own_name():
    feature, sent = category("plan", ("gold", "basic")), ["BASIC?", "platinum", None]
    assert grouping.of_feature(feature, np.array([1, -1, np.nan]), sent.__getitem__) == [
        "basic",
        "platinum",
        "(missing)",
    ]


@pytest.mark.parametrize(
    "ranges",
    [
        ["up to -10", "over -10, up to 2e-05", "over 2e-05, up to 9.5", "over 9.5, up to 100", "over 100"],
        ["up to 2024-01-05", "over 2024-01-05, up to 2025-01-01", "over 2025-01-01"],
    ],
)
def test_ranges_are_in_order_and_other_groups_follow_by_size(ranges):
    sizes = {"(other)": 50, "(missing)": 90} | {name: 10 - i for i, name in enumerate(reversed(ranges))}
    assert grouping.in_order(sizes) == [*ranges, "(missing)", "(other)"]
