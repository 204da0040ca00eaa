"""The settings are added by insertion alone, however the file spells its tables."""

import pytest

from stacklint.errors import StacklintError
from stacklint.init.pyproject import TABLE, held_at, with_keys

NEW = {"targets": ["a.py"], "rehearse": True}
FILES = {
    "empty": "",
    "other tables": "[project]\nname   = 'x'  # Mine.\n\n[tool.ruff]\nlimit = nan\n\n[build-system]\n",
    "a table": "[tool.stacklint]  # Ours.\ncache = true\n\n[tool.ruff]\n",
    "an empty table": "[tool.stacklint]\n",
    "quoted": "[ 'tool' . \"stacklint\" ]\ncache = true\n",
    "only a subtable": "[tool.stacklint.policy]\ndeny = ['x']\n",
    "dotted": "tool.stacklint.cache = true\n[project]\n",
    "dotted in tool": "[tool]\nruff.fix = true\nstacklint.cache = true\n",
    "inline": "[tool]\nstacklint = { cache = true }\n",
    "inline and empty": "[tool]\nstacklint = {}\n",
    "inline tool": "tool = { ruff = { fix = true } }\n",
    "a header in a string": 'text = """\n[tool.stacklint]\n"""\n[tool.stacklint]\ncache = true\n',
}
FORMS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: f"\ufeff{text}",
    "no final newline": lambda text: text.rstrip("\n"),
}


def is_one_insertion(before, after):
    return any(after.startswith(before[:cut]) and after.endswith(before[cut:]) for cut in range(len(before) + 1))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("file", FILES)
def test_every_byte_of_the_file_stays(file, form):
    before = FORMS[form](FILES[file])
    path = (*TABLE, "target", "a.py")

    after = with_keys(before, TABLE, NEW)
    with_table = with_keys(after, path, {"env": {"A": "b"}})

    assert held_at(after, TABLE) == held_at(before, TABLE) | NEW
    assert held_at(with_table, path) == {"env": {"A": "b"}}
    assert is_one_insertion(before, after) and is_one_insertion(after, with_table)
    assert "\r" not in before or "\n" not in with_table.replace("\r\n", "")


def test_a_key_that_is_set_keeps_its_value():
    text = "[tool.stacklint]\ntargets = []\nrehearse = false\n"

    assert with_keys(text, TABLE, NEW) == text


@pytest.mark.parametrize("name", ['a"]\nallow = ["write"]\n#.py', "a\\b'''.py", "ü\t\x7f\x1b.py"])
def test_a_name_stays_text(name):
    text = with_keys(with_keys("", TABLE, {"targets": [name]}), (*TABLE, "target", name), {"env": {name: name}})

    assert held_at(text, TABLE) == {"targets": [name], "target": {name: {"env": {name: name}}}}


def test_a_tool_that_is_no_table_is_refused():
    with pytest.raises(StacklintError, match="`tool` is not a table"):
        with_keys("tool = 1\n", TABLE, NEW)
