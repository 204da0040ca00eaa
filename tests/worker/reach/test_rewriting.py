"""The rewriter, without a worker."""

import ast
import textwrap
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from stacklint.snapshot import Source
from stacklint.worker.load.skipping import skip_step
from stacklint.worker.load.skipping.rewriting import RUNTIME, Rewriter
from stacklint.worker.source.code import Code

PRELUDE = """\
import contextlib
x = y = 0
def note(value):
    log.append(value)
    return len(log) % 3
@contextlib.contextmanager
def managed():
    try:
        yield note("enter")
    finally:
        note("exit")
"""
VALUES = st.sampled_from(["note(x)", "note(y) or note(0)", "x + note(1)", "(y := note(2))", "1 // note(3)", "None"])
SIMPLE = st.builds(
    str.format,
    st.sampled_from(["x = {}", "x, y = {}, x", "y: int = {}", "{}", "assert {}", "raise KeyError({})", "note({})"]),
    VALUES,
)
COMPOUND = [
    "if {value}:\n{0}\nelse:\n{1}",
    "for x in range(note(4)):\n{0}\n    if note(5): continue\n    break\nelse:\n{1}",
    "while note(6) and len(log) < 40:\n{0}",
    "try:\n{0}\nexcept (KeyError, AssertionError) as error:\n{1}\nfinally:\n    note('finally')",
    "with managed() as x, managed():\n{0}",
    "match {value}:\n    case 1: note('one')\n    case _: note('other')",
    "def inner(x=x, y=y):\n{0}\n    return sorted(locals())\nnote(inner())",
    "def items(x=x, y=y):\n    yield {value}\n{0}\n    yield note('last')\nnote(list(items()))",
    "class Holder:\n    a = note(x)\nnote(sorted(name for name in vars(Holder) if 'stack' in name))",
]


def compound(blocks):
    def written(form, value, first, second):
        return form.format(*(textwrap.indent(each, "    ") for each in (first, second)), value=value)

    return st.builds(written, st.sampled_from(COMPOUND), VALUES, blocks, blocks)


def joined(statements):
    return st.lists(statements, min_size=1, max_size=3).map("\n".join)


PROGRAMS = joined(st.recursive(SIMPLE, lambda inner: compound(joined(inner)), max_leaves=8))


def effects(statements, *, may_skip=False):
    runtime = SimpleNamespace(**vars(skip_step) | {"may_skip": lambda *_, **__: may_skip, "by_name": str.upper})
    namespace = {"log": [], RUNTIME: runtime}
    try:
        exec(compile(ast.Module(statements, []), "<test>", "exec"), namespace)
        ending = None
    except Exception as error:
        ending = type(error)
    return namespace["log"], ending, namespace.get("x"), namespace.get("y"), sorted(namespace)


def rewritten(text):
    source = Source("<test>", text)
    return Rewriter(Code(source, source.tree)).block(source.tree.body)


@given(PROGRAMS)
def test_code_that_is_not_forgiven_has_the_effects_of_the_original(program):
    text = PRELUDE + program
    if Source("<test>", text).tree and _compiles(text):
        assert effects(rewritten(text)) == effects(ast.parse(text).body)


def _compiles(text):
    try:
        return bool(compile(text, "<test>", "exec"))
    except SyntaxError:  # Such as an annotation behind a `global`.
        return False


def test_a_forgiven_step_runs_once_and_its_names_get_stand_ins():
    log, ending, x, y, _ = effects(rewritten(f"{PRELUDE}x, y = note('a'), 1 // 0\nnote('b')"), may_skip=True)
    assert (log, ending, x, y) == (["a", "b"], None, "X", "Y")
