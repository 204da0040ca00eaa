import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint.syntax.notebooks import join_cells

IMPORT = "from langchain.agents import create_agent as build"


def write_notebook(project, *cells):
    notebook = {"cells": [{"cell_type": "code", "source": text} for text in cells]}
    project.write("demo.ipynb", json.dumps(notebook).encode())


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("!pip install a \\\n    'b>=1' \\\n    c\nx = 1", "pass\nx = 1"),
        ("%pip install -q a\n! echo it's (\nx = 1", "pass\npass\nx = 1"),
        ("%%bash\nif true; then exit; fi", ""),
        ("# setup\n%%capture out\n!ls\nx = 1", "pass\nx = 1"),
        ("%%writefile agent.py\nagent = create_agent()", ""),
        ("files = !ls\nd['a'] = %pwd\nprint('a = %s' % files)", "files = []\nd['a'] = []\nprint('a = %s' % files)"),
        ("for f in fs:\n    !cat {f}", "for f in fs:\n    pass"),
        ("agent?\nagent.get_*??\n?agent\nrows[0]?", "pass\npass\npass\npass"),
        ("!ls\nx = (a\n% b\n!= c)\ny = '''\n!keep\nwhy?\n'''", "pass\nx = a % b != c\ny = '\\n!keep\\nwhy?\\n'"),
        ("%time x = f()\ny = %time g()", "x = f()\ny = g()"),
        ("pip install langchain", "pass"),
        ("  x = 1\n  y = await f()", "x = 1\ny = await f()"),
        (">>> if x:\n...     y = 1", "if x:\n    y = 1"),
        ("%%timeit\nagent.invoke({})", ""),
    ],
)
def test_valid_ipython_is_read_and_is_no_gap(cell, python):
    source = join_cells("demo.ipynb", "", [(1, cell), (2, "last")])

    assert source.gaps == ()
    assert ast.unparse(source.tree) == f"{python}\nlast".lstrip()
    assert source.tree.body[-1].lineno == source.cells[1].first_line == cell.count("\n") + 2


def test_a_lone_carriage_return_ends_a_line_and_shifts_no_later_cell():
    source = join_cells("demo.ipynb", "", [(1, "a = 1\rb = 2\r\nc = 3"), (2, "d = 4")])

    assert [source.cell_at(each.lineno).number for each in source.tree.body] == [1, 1, 1, 2]


@pytest.mark.parametrize(
    ("cell", "is_gap"),
    [
        ("%%timeit\nbuild('m')", True),
        ("%%python\nfrom deepagents import create_deep_agent", True),
        ("%timeit make()", True),
        ("%run uses_factory.py", True),
        ("%run missing.py", True),
        ("%run -m package", True),
        ("%run -i plain.py --flag", False),
        ("%timeit sum(range(9))", False),
    ],
)
def test_skipped_python_is_a_gap_if_it_may_build_an_agent(tmp_path, cell, is_gap):
    (tmp_path / "factory.py").write_text(IMPORT)
    (tmp_path / "uses_factory.py").write_text("import factory")
    (tmp_path / "plain.py").write_text("import plain")
    source = join_cells(str(tmp_path / "demo.ipynb"), "", [(1, f"{IMPORT}\ndef make(): build('m')"), (2, cell)])

    assert [(gap.kind, gap.place.sites[0].line) for gap in source.gaps] == [("skipped-magic", 3)] * is_gap


@given(st.lists(st.text("ab =!%?\\\n\r'\"(#:\t\0\x0c\ud800", max_size=14), max_size=4))
def test_no_cell_spoils_another(cells):
    source = join_cells("demo.ipynb", "", list(enumerate([*cells, "last"], 1)))

    assert source.tree.body[-1].lineno == source.cells[-1].first_line


def test_a_cell_that_does_not_parse_is_a_gap_at_that_cell(project):
    write_notebook(project, f"{IMPORT}\nfirst = build('anthropic:claude-haiku-4-5')", "x = 1\nsecond = build('m'")

    (target,) = project.json("check", "demo.ipynb")["targets"]

    assert (target["status"], target["agents"]) == ("partial", ["main"])
    assert target["reason"].startswith("demo.ipynb:cell 2:2:1: this cell cannot be parsed, so it was not run: '('")


def test_a_notebook_whose_only_agent_is_in_such_a_cell_is_still_discovered(project):
    write_notebook(project, "from langchain.agents import create_agent", "agent = create_agent('m'")

    (target,) = project.json("check")["targets"]

    assert (target["target"], target["status"]) == ("demo.ipynb", "failed")
    assert [gap["place"]["cell"] for gap in target["gaps"]] == [2]
