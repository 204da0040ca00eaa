"""The stand-in for Claude's tokenizer, on one short prompt in each language. Its weights were not fitted to these."""

import json
import statistics
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint.tokens.claude_estimate import estimated
from stacklint.tokens.vocabularies import o200k

PROMPTS = json.loads((Path(__file__).parent / "prompts_by_language.json").read_text(encoding="utf-8")).values()


@pytest.mark.parametrize("is_new", [False, True])
def test_each_language_is_near_ctok(is_new):
    errors = [abs(estimated(each["text"], is_new=is_new) / each["ctok"][is_new] - 1) for each in PROMPTS]

    assert statistics.median(errors) < 0.04
    assert max(errors) < 0.09


@given(st.text(min_size=1), st.integers(1, 50), st.booleans())
def test_text_that_is_no_language_stays_near_o200k(text, times, is_new):
    assert 0.5 <= estimated(text * times, is_new=is_new) / o200k(text * times) <= 4
