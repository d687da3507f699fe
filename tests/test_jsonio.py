import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from py_agent.toolkit import jsonio

PIECES = ["a", "\\", "ud83d", '"', "\ud83d", "\ude00", "😀", "é"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_halves_of_surrogate_pairs_are_replaced_or_kept(text):
    source = json.dumps({text: [text]})
    assert jsonio.loads(source, keep_halves=True) == json.loads(source)
    for form in (source, source.encode(), json.dumps({text: [text]}, ensure_ascii=False)):
        assert jsonio.loads(form) == jsonio.well_formed({text: [text]})


@pytest.mark.parametrize("rest", ["NaN]", "oops]", "[" * 100_000, ""], ids=len)
def test_a_half_excuses_nothing_else(rest):
    with pytest.raises(ValueError):
        jsonio.loads(f'["\\ud83d", {rest}')
