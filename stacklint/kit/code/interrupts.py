"""What can pause an agent from inside one of its tool calls."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stacklint.kit.code.catching import swallower_of
from stacklint.kit.code.hooks import hooks_of, user_hooks
from stacklint.snapshot import Agent, Function, Middleware, Place, Snapshot, Tool
from stacklint.syntax.values import Body, Project, Value


@dataclass(frozen=True)
class Pause:
    tool: str | None
    """The agent's tool during which it happens. None if that may be any."""
    description: str
    place: Place


def pauses_under(wrapper: Middleware, agent: Agent, snapshot: Snapshot) -> Iterator[Pause]:
    """The agent's own approvals are not among them: they pause before any tool wrapper runs."""
    yield from _pauses_in_tools(agent, snapshot)
    position = next(index for index, layer in enumerate(agent.middleware) if layer is wrapper)
    inner = [hook for layer in agent.middleware[position + 1 :] for hook in hooks_of(layer, snapshot)]
    for hook in (hook for hook in inner if hook.hook.event == "wrap_tool_call"):
        for call in _escaping_interrupts([hook.body]):
            yield Pause(None, f"`{hook.title}` calls `interrupt`", call.place())
    for subagent in list(agent.walk())[1:] if "task" in agent.offered_tools else ():
        for description, place in _pauses_in_subagent(subagent, snapshot):
            yield Pause("task", description, place)


def _pauses_in_tools(agent: Agent, snapshot: Snapshot) -> Iterator[Pause]:
    for tool in agent.tools.values():
        for call in _escaping_interrupts(_bodies_of(tool, snapshot)):
            yield Pause(tool.name, f"{agent.route_to(tool.name)} calls `interrupt`", call.place())


def _pauses_in_subagent(subagent: Agent, snapshot: Snapshot) -> Iterator[tuple[str, Place]]:
    for gate in subagent.safety.gates:
        if gate.enabled and (gate.tool in subagent.offered_tools or snapshot.tools_unknown):
            yield f"{subagent.route_to(gate.tool)} waits for approval", gate.mapping.key(gate.tool)
    for pause in _pauses_in_tools(subagent, snapshot):
        yield pause.description, pause.place
    for hook in user_hooks(subagent, snapshot):
        for call in _escaping_interrupts([hook.body]):
            yield f"`{hook.title}` calls `interrupt` in {subagent.route_to()}", call.place()


def _bodies_of(tool: Tool, snapshot: Snapshot) -> list[Body]:
    """A tool's function, or each method of its class."""
    if tool.definition is None or tool.definition.sites[0].path not in snapshot.sources:
        return []
    project, name = Project(snapshot.sources), tool.definition.qualname.rpartition(".")[2]
    if function := project.body_of(Function(name, tool.definition, is_async=False)):
        return [function]
    return project.methods_of(tool.definition)


def _escaping_interrupts(functions: Iterable[Body]) -> Iterator[Value]:
    return (call for call in interrupt_calls(functions) if not swallower_of(call))


def interrupt_calls(functions: Iterable[Body]) -> Iterator[Value]:
    for body in (body for function in functions for body in function.with_helpers):
        for call in (node for node in body.nodes if isinstance(node, ast.Call)):
            names = [origin.library_name() or "" for origin in body.at(call.func).origins()]
            if any(name.startswith("langgraph.") and name.endswith(".interrupt") for name in names):
                yield body.at(call)
