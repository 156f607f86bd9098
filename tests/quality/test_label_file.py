import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.label_file import as_cell, find_extras, from_cell, name_extras


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "\tx", "\rx", " =1"])
def test_a_formula_is_guarded(text):
    assert as_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "+2.5", "-", "a=b", "'quoted'", ""])
def test_other_text_stays(text):
    assert as_cell(text) == text


@given(st.text("'=+-@ \t1.a", max_size=6))
def test_a_guard_can_be_undone(text):
    assert from_cell(as_cell(text)) == text


@given(
    st.lists(st.sampled_from(["age", "label", "label_source", "weight", "demur_weight", "context"]), unique=True),
    st.booleans(),
)
def test_extra_columns_are_told_from_features_of_the_same_name(features, context):
    extras = name_extras(features, context)
    header = [*features, *filter(None, extras)]
    assert len(set(header)) == len(header)
    assert find_extras(header) == extras


def test_a_table_with_a_body_weight_is_no_export():
    assert find_extras(["age", "weight", "label"]) is None
