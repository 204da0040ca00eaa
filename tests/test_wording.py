import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint.snapshot import Crash
from stacklint.wording import shortened


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("twenty characters ok", "twenty characters ok"),
        ("the library was not found", "the library was not…"),
        ("the library is unavailable", "the library is…"),
        ("in /srv/application/settings.py", "in /srv/application…"),
        ("x" * 30, f"{'x' * 19}…"),
    ],
)
def test_text_is_cut_between_words(text, expected):
    assert shortened(text, 20) == expected


@given(st.lists(st.from_regex(r"[a-z]{1,9}[ /,\n]", fullmatch=True)).map("".join), st.integers(10, 60))
def test_no_word_is_split(text, limit):
    short = shortened(text, limit)
    words = re.findall(r"\w+", short)

    assert len(short) <= limit
    assert words == re.findall(r"\w+", text)[: len(words)]


def test_the_summary_of_a_crash_ends_with_a_whole_word():
    assert Crash("ImportError", "unavailable " * 40).summary.endswith(" unavailable…")
