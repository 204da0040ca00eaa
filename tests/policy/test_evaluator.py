"""The evaluator behind a proof, without a worker: whatever Python can return is among the endings that it finds."""

import itertools
import runpy
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacklint.snapshot.rehearsal import Scene, Step
from stacklint.worker.probe.policy.call_results import call_result
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.reachable import Reachable
from stacklint.worker.probe.proof.statements import Evaluator
from stacklint.worker.probe.proof.values import NotUnderstood, Unknown

STEPS = [
    'names.append("refund")',
    "names.clear()",
    'names += ("refund",)',
    "names = list(names)",
    "alias = names",
    'alias.append("refund")',
    'table.setdefault("guest", alias).append("refund")',
    "table.update(guest=names)",
    'names = table.get("guest", [])',
    'for _, each in enumerate([names, alias]):\n    each.append("refund")',
    "names = [each for each in alias if each != 'refund']",
    "names = max([names, alias], key=len)",
    "names, alias = alias, names",
    "try:\n    names = table['guest']\nexcept KeyError:\n    names = []",
]
steps = st.sampled_from(STEPS)
conditional = st.builds(
    lambda head, body: f"{head}:\n{textwrap.indent(body, '    ')}",
    st.sampled_from(["if flag", "if not flag", "for _ in range(flag)"]),
    steps,
)
_numbers = itertools.count()


def function_of(folder, body):
    file = folder / f"hook_{next(_numbers)}.py"
    body = f"names, alias, table = [], [], {{}}\n{body}\nreturn 'refund' in names"
    file.write_text(f"def hook(flag):\n{textwrap.indent(body, '    ')}\n")
    return runpy.run_path(str(file))["hook"]


def answers(function, flag):
    evaluator = Evaluator(Changes(Reachable([function], (), lambda _: False)), Surroundings())
    try:
        truths = {evaluator.truth(end.value) for end in evaluator.endings(function, [flag])}
    except NotUnderstood:
        return {True, False}
    return {True, False} if None in truths else truths


@given(st.lists(steps | conditional, max_size=6))
def test_no_real_result_is_missed(tmp_path_factory, body):
    hook = function_of(tmp_path_factory.getbasetemp(), "\n".join(body))

    assert {hook(0), hook(1), hook(2)} <= answers(hook, Unknown("the flag"))
    assert hook(1) in answers(hook, 1)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if flag:\n    alias.append('refund')", {False}),
        ("names = alias\nalias.append('refund')", {True}),
        ("if flag:\n    names.append('refund')", {True, False}),
    ],
)
def test_what_does_not_depend_on_the_unknown_is_known(tmp_path, body, expected):
    assert answers(function_of(tmp_path, body), Unknown("the flag")) == expected


@pytest.mark.parametrize(
    ("body", "is_changed"),
    [
        ("names = set(ROLES['guest'])\nnames.add('refund')", False),
        ("names = ROLES['guest'] | {'help'}\nnames -= {'lookup'}", False),
        ("names = set()\nnames.update(ROLES['guest'])", False),
        ("names = ROLES['guest']\nnames.add('refund')", True),
        ("names = set()\nif flag:\n    names = ROLES['guest']\nnames.add('refund')", True),
        ("table = dict(ROLES)\ntable['guest'] |= {'refund'}", True),
        ("table = {}\ntable.update(ROLES)\ntable.setdefault('guest', set()).add('refund')", True),
        ("sets = []\nsets.append(ROLES['guest'])\nsets.pop().add('refund')", True),
    ],
)
def test_an_edit_of_a_copy_is_no_edit_of_the_table(tmp_path, body, is_changed):
    file = tmp_path / "roles.py"
    file.write_text(f"def hook(flag):\n{textwrap.indent(body, '    ')}\n")
    hook = runpy.run_path(str(file))["hook"]
    roles = {"guest": {"lookup"}}
    hook.__globals__["ROLES"] = roles

    assert Changes(Reachable([hook], (), lambda _: False)).may_change(roles, "ROLES") == is_changed
    hook(True)
    assert (roles != {"guest": {"lookup"}}) == is_changed


MAIN = ("main",)
RUN = Step("tool", MAIN, tool="refund")
REFUSAL = Step("return", MAIN, middleware="Guard", hook="wrap_tool_call", text="without calling its handler")


@pytest.mark.parametrize(
    ("steps", "reach"),
    [
        ([RUN], "runs"),
        ([REFUSAL], "refused"),
        ([Step("pause", MAIN, hook="before_model"), Step("resume", MAIN), RUN], "runs"),
        ([Step("tool", (*MAIN, "billing"), tool="refund")], None),
    ],
)
def test_what_became_of_a_played_call(steps, reach):
    assert call_result(Scene("refund", tuple(steps)), "refund", MAIN).reach == reach
