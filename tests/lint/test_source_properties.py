"""Spans, ignores and fixes, on sources with CJK text, tabs and any line ends."""

import ast
from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint import Fix, Place, Severity
from stacklint.lint.fixes.edits import resolve, stays_valid
from stacklint.lint.fixes.positions import change, extent_of
from stacklint.lint.places.locate import Locator
from stacklint.lint.results.patch import changed_bytes, changed_text
from stacklint.lint.results.report import Diagnostic
from stacklint.lint.suppress.ignores import Ignores
from stacklint.snapshot import Source
from stacklint.syntax.files import read_source

WORDS = st.text("a é名前ｶ😀\t\u3000#{}'\"\\", max_size=8)
COMMENTS = st.text("a é名前😀\t\u3000\x0c\u2028", max_size=8)


@dataclass
class Sample:
    data: bytes
    encoding: str
    literal: str
    value: str


@st.composite
def samples(draw, comment="# note"):
    value, prefix = draw(WORDS), draw(st.sampled_from(["", "f"]))
    literal = prefix + repr(value.replace("{", "{{").replace("}", "}}") if prefix else value)
    lines = [
        *(f"# {text}" for text in draw(st.lists(COMMENTS, max_size=3))),
        "if 名 := True:",
        f"\t名 = {draw(WORDS)!r};\tf({draw(WORDS)!r},\tx={literal})  {comment} {draw(COMMENTS)}",
        "\t'# stacklint: ignore[in-a-string]'",
    ]
    text = "".join(line + draw(st.sampled_from(["\n", "\r\n"])) for line in lines)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "gb18030"]))
    header = "# coding: gb18030\r\n" if encoding == "gb18030" else ""
    return Sample((header + text).encode(encoding), encoding, literal, value)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Gives the sources, and the place of the argument `x`."""
    file = tmp_path_factory.mktemp("sources") / "agent.py"

    def load(data):
        file.write_bytes(data)
        source = read_source(str(file))
        (call,) = (node for node in source.nodes if isinstance(node, ast.Call))
        return {source.path: source}, Place("call", (source.site_of(call),)).argument("x")

    return load


def value_of_x(data):
    passed = []
    exec(data, {"f": lambda _, x: passed.append(x)})
    return passed[0]


@given(samples())
def test_a_span_marks_the_very_characters(load, sample):
    sources, place = load(sample.data)
    (span,) = Locator(sources).spans(place)
    line = sample.data.decode(sample.encoding).split("\n")[span.line - 1]
    assert line[span.column - 1 : span.end_column - 1] == sample.literal


@given(samples(comment="# 理由\t# stacklint:ignore[ used,\tidle ]"))
def test_a_comment_silences_its_line_and_its_unused_name_is_marked(load, sample):
    sources, place = load(sample.data)
    ignores = Ignores()
    ignores.read(*sources.values())
    (span,) = Locator(sources).spans(place)
    used, other = (Diagnostic(rule, Severity.ERROR, "", "", "", span) for rule in ("used", "other"))
    assert ignores.unsilenced([used, other]) == [other]
    (idle,) = (ignore.span for ignore in ignores.unused())
    assert (idle.line, idle.text[idle.column - 1 : idle.end_column - 1]) == (span.line, "idle")


@given(samples())
def test_a_fix_changes_no_other_byte(load, sample):
    sources, place = load(sample.data)
    patch = resolve(Fix("").to_list(place), sources)
    expected = sample.data.decode(sample.encoding).replace(f"\tx={sample.literal})", f"\tx=[{sample.literal}])")
    assert changed_bytes(sample.data, patch.changes) == expected.encode(sample.encoding)


@given(samples(), st.text("a 名😀\t\n\r{}'\"\\", min_size=1, max_size=6))
def test_appended_text_is_what_python_then_reads(load, sample, text):
    sources, place = load(sample.data)
    patch = resolve(Fix("").append_text(place, text), sources)
    assert value_of_x(changed_bytes(sample.data, patch.changes)) == sample.value + text


NESTED = """\
def hook(request, handler):
    if request.tools:
        request.override(tools=[one, {"two": 2}])
    elif other: print(request)
    else:
        for each in request:
            note = f"{each}"
        del note
    return handler(request)
"""


@pytest.mark.parametrize("text", ["", "request = ", "x", " ", "\n", "pass\n", ")", "# ", "else:"])
def test_an_edit_is_called_valid_exactly_if_the_whole_file_still_parses(text):
    source = Source("/agent.py", NESTED)
    for start, end in {extent_of(source, node) for node in source.nodes if hasattr(node, "col_offset")}:
        for edit in (change(source, *extent, text) for extent in ((start, end), (start, start), (end, end))):
            whole = Source(source.path, changed_text(NESTED, [edit]))
            assert stays_valid(source, [edit]) == (whole.tree is not None), whole.text
