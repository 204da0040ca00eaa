import ast
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygls.workspace import PositionCodec

from stacklint.editor.actions import ignore_edits
from stacklint.editor.documents import InspectedFile
from stacklint.editor.roots import Root, root_of
from stacklint.editor.trust import Trust
from stacklint.kit.declaring import Severity
from stacklint.lint.results.report import Diagnostic, Span
from stacklint.settings import load_project

ENCODINGS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
TEXTS = st.text("a 审🧐\f\u2028\n", max_size=30)


@given(TEXTS, st.data(), st.sampled_from(list(ENCODINGS)))
def test_an_offset_counts_in_the_units_that_the_editor_chose(text, data, encoding):
    offset, (codec, width) = data.draw(st.integers(0, len(text))), ENCODINGS[encoding]
    position = InspectedFile(text, text.replace("\n", "\r\n"), PositionCodec(encoding)).at_offset(offset)
    *above, own = text[:offset].split("\n")
    assert (position.line, position.character) == (len(above), len(own.encode(codec)) // width)


@given(TEXTS, TEXTS)
def test_a_line_that_is_kept_is_found_in_the_edited_buffer(saved, buffer):
    document = InspectedFile(saved, buffer, PositionCodec())
    for number, line in enumerate(saved.split("\n")):
        now = buffer.split("\n")[document.position(number, 0).line]
        assert now == line or not document.has_line(number)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = 1  ", "x = 1  # stacklint: ignore[new]"),
        ("x = 1  # noqa", "x = 1  # noqa  # stacklint: ignore[new]"),
        ("x = 1  # stacklint: ignore[old, ] why", "x = 1  # stacklint: ignore[old, new, ] why"),
        ("x = '# stacklint: ignore[old]'", "x = '# stacklint: ignore[old]'  # stacklint: ignore[new]"),
        ('x = """a\nb"""', 'x = """a\nb"""  # stacklint: ignore[new]'),
        ("x = 1 + \\\n2", "x = 1 + \\\n2  # stacklint: ignore[new]"),
    ],
)
def test_an_ignore_comment_never_changes_the_program(before, after):
    finding = Diagnostic("new", Severity.WARNING, "", "", "", Span("/a.py", 0, 1, 1, before.count("\n") + 1, 2))
    (edit,) = ignore_edits(finding, lambda _: InspectedFile(before, None, PositionCodec()))[Path("/a.py")]
    lines = before.split("\n")
    line = lines[edit.range.start.line]
    lines[edit.range.start.line] = line[: edit.range.start.character] + edit.new_text + line[edit.range.end.character :]
    assert "\n".join(lines) == after
    assert ast.dump(ast.parse(after)) == ast.dump(ast.parse(before))


def test_settings_above_the_trusted_folder_only_choose_rules(tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        "[tool.stacklint]\nignore = ['prompt']\npython = 'x'\nbefore-import = 'x'\nsetup = 'x'\nrule-paths = ['inner']"
    )
    project, (loss,) = Trust([tmp_path / "inner"]).narrowed(load_project(tmp_path / "inner"))
    assert project.settings == type(project.settings)(ignore=["prompt"])
    assert "outside the trusted folders" in loss


def test_the_root_never_reaches_past_the_trust_or_the_workspace(tmp_path):
    file = tmp_path / "a" / "b" / "agent.py"
    file.parent.mkdir(parents=True)
    file.write_text("from deepagents import create_deep_agent\ncreate_deep_agent()")
    assert root_of(file, [tmp_path], Trust([file.parent])) == Root(file.parent)
    assert root_of(file, [tmp_path / "a"], Trust([tmp_path])) == Root(tmp_path / "a")
    assert root_of(file, [], Trust([tmp_path])) == Root(file.parent, "agent.py")
    assert root_of(file, [tmp_path], Trust([tmp_path / "a" / "bb"])) is None
