from hypothesis import given
from hypothesis import strategies as st

from demur.bundle.cells import as_cell, from_cell


@given(st.text("'=+-@\t1.a", max_size=5))
def test_any_text_comes_back_from_its_cell(text):
    assert from_cell(as_cell(text)) == text


def test_formulas_are_guarded_and_numbers_and_plain_text_are_not():
    texts = ["=1+1", "@x", "-a", "+1+1", "-1.5", "'tis", "a=b"]
    assert list(map(as_cell, texts)) == ["'=1+1", "'@x", "'-a", "'+1+1", "-1.5", "'tis", "a=b"]
