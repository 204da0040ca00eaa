"""The reader of live code, without a worker."""

import ast
import functools

import pytest

from stacklint.snapshot import Site
from stacklint.worker.source import code, flow, functions

LIMIT = 3


def make_hook(role):
    def hook(self, names):
        return [name for name in names[:LIMIT] if name in self.allowed or role]

    return hook


def test_a_function_names_its_closure_its_globals_and_the_attributes_of_its_owner():
    owner = type("Owner", (), {"allowed": {"ls"}})()

    named = {name: value for name, value in functions.values_named_by(make_hook("guest"), owner) if value}

    assert named == {"role": "guest", "LIMIT": 3, "self.allowed": {"ls"}}


def test_each_lambda_of_a_line_has_its_own_syntax():
    pair = lambda: "first", lambda: "second"  # fmt: skip

    assert [functions.syntax_of(each.__code__).body.value for each in pair] == ["first", "second"]


def test_a_decorated_function_is_found_behind_its_wrappers():
    @functools.cache
    def load():
        return LIMIT

    assert functions.syntax_of(functions.wrappers_of(load)[-1].__code__).name == "load"


def test_members_are_read_without_running_the_object():
    class Lazy:
        __slots__ = ("name",)

        def __getattribute__(self, name):
            pytest.fail(f"{name} was read")

    lazy = Lazy()
    lazy.name = "billing"

    assert (functions.members_of(lazy), functions.is_users(lazy)) == ({"name": "billing"}, True)


def test_a_position_leads_to_its_expression_and_its_statement(tmp_path):
    (file := tmp_path / "hook.py").write_text("if ready:\n    total = add(rows[0], 1)\n")
    site = Site(str(file), 2, 2, 16, 23)

    assert ast.unparse(code.expression_at(site)) == "rows[0]"
    assert ast.unparse(code.statement_at(site)) == "total = add(rows[0], 1)"
    assert code.expression_at(Site(str(file), 2, 2, 16, 22)) is None


def test_all_that_flows_into_a_value_is_found_and_nothing_else():
    tree = ast.parse("a, b = read(), other()\nrows = []\nfor each in a:\n    rows.append(each)\nsend(rows)")

    fed = {ast.unparse(each) for each in flow.feeding(tree, [tree.body[-1]])}

    assert fed == {"send(rows)", "[]", "rows.append(each)", "a", "read()"}
