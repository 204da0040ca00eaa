"""Whether a piece of the project's code is about a given agent."""

import ast
import enum
from collections.abc import Iterable, Iterator

from stacklint.kit.code.modes import RUNNERS, builds_behind, is_build_of
from stacklint.kit.excuses.excuse import Excuse
from stacklint.snapshot import Agent
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Value

RUNNING = (*RUNNERS["sync"], *RUNNERS["async"])


class Relevance(enum.IntEnum):
    NO = enum.auto()
    MAYBE = enum.auto()
    YES = enum.auto()

    def excuses(self, reason: str, at: Value) -> Iterator[Excuse]:
        if self is not Relevance.NO:
            yield Excuse(reason, at.line(), is_certain=self is Relevance.YES)


def relevance_of(value: Value, agent: Agent) -> Relevance:
    """Whether an expression is the agent, or a graph that runs it."""
    makers = list(builds_behind(value))
    if not makers:
        return Relevance.NO if all(isinstance(each.node, ast.ClassDef) for each in value.origins()) else Relevance.MAYBE
    return max(_relevance_of_call(call, agent) for call in makers)


def _relevance_of_call(call: Value, agent: Agent) -> Relevance:
    if is_build_of(call, agent.place):
        return Relevance.YES
    match call.node:
        case ast.Call(func=ast.Attribute(value=builder, attr="compile")):
            return relevance_of_host([call.at(builder)], agent)
    # A class makes an object of its own. A function that was not followed may return anything.
    return (
        Relevance.NO
        if call.called() in (*CONSTRUCTORS, "init_chat_model") or call.called()[:1].isupper()
        else Relevance.MAYBE
    )


def relevance_of_host(parts: Iterable[Value], agent: Agent) -> Relevance:
    """Whether the agent is among what a graph is made of, or is run by its nodes."""
    relevance = Relevance.NO
    for part in parts:
        for each in part.dependencies(into_definitions=True):
            if isinstance(each.node, ast.Call) and is_build_of(each, agent.place):
                return Relevance.YES
            if (each.is_open_parameter and each.body.node is part.body.node) or _runs_anything(each):
                relevance = Relevance.MAYBE
    return relevance


def _runs_anything(value: Value) -> bool:
    if not isinstance(value.node, ast.Attribute) or last_name(value.node) not in RUNNING:
        return False
    return not any(builds_behind(value.at(value.node.value)))
