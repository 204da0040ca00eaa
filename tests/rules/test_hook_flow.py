"""The flow graph against Python itself, on generated functions."""

import ast
import contextlib
import itertools
import textwrap

from hypothesis import given
from hypothesis import strategies as st

from stacklint.syntax.flow import Flow

CHOICES = 9


def compound(template, *blocks):
    return template.format(*(textwrap.indent("\n".join(block), "    ") for block in blocks))


def statements(inner):
    block = st.lists(inner, min_size=1, max_size=2)
    return st.one_of(
        st.builds(compound, st.just("if choose():\n{}"), block),
        st.builds(compound, st.just("if choose():\n{}\nelse:\n{}"), block, block),
        st.builds(compound, st.just("while True:\n    if choose():\n        break\n{}"), block),
        st.builds(compound, st.just("try:\n    risk()\n{}\nexcept KeyError:\n{}"), block, block),
        st.builds(compound, st.just("try:\n{}\nfinally:\n    pass"), block),
    )


STATEMENT = st.recursive(st.sampled_from(["pass", "return 1", "raise KeyError"]), statements, max_leaves=4)
FUNCTION = st.builds(compound, st.just("def function():\n{}"), st.lists(STATEMENT, min_size=1, max_size=2))


def results(text):
    """What the function returns, over every sequence of choices."""
    code = compile(text, "generated", "exec")
    for choices in itertools.product([False, True], repeat=CHOICES):
        choose = iter(choices).__next__
        namespace = {"choose": choose, "risk": lambda choose=choose: {False: 0}[choose()]}
        exec(code, namespace)
        with contextlib.suppress(KeyError, StopIteration):
            yield namespace["function"]()


@given(FUNCTION)
def test_the_end_is_reachable_exactly_if_some_run_returns_none(text):
    flow = Flow(ast.parse(text).body[0].body)

    assert (flow.end in flow.reachable) == (None in results(text))


def test_an_assignment_that_raised_leaves_the_earlier_one_in_force():
    first, attempt = ast.parse("x = 1\ntry:\n    x = risk()\nexcept KeyError:\n    print(x)").body
    second, use = attempt.body[0], attempt.handlers[0].body[0]

    assert first in Flow([first, attempt]).latest_before(use, frozenset({first, second}))


@given(FUNCTION, st.randoms(use_true_random=False))
def test_what_comes_last_before_a_point_does_not_depend_on_earlier_questions(text, random):
    statements = ast.parse(text).body[0].body
    flow = Flow(statements)
    points = [node for statement in statements for node in ast.walk(statement) if node in flow.reachable]
    candidates = frozenset(random.sample(points, len(points) // 2))
    random.shuffle(points)

    for point in points:
        assert flow.latest_before(point, candidates) == Flow(statements).latest_before(point, candidates)
