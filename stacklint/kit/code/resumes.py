"""The project's own `Command(resume=...)`, and the pauses that it has to answer."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from stacklint.kit.code.hooks import user_hooks
from stacklint.kit.code.runs import code_around, given, given_entries, mentions, runs_in
from stacklint.snapshot import Agent, Gate, Snapshot
from stacklint.syntax.scopes import last_name
from stacklint.syntax.values import Value

_OURS = ("langchain", "deepagents", "project")
_OF_A_GATE = ("decisions", "action_requests", "HITLRequest")


@dataclass(frozen=True)
class Resume:
    payload: Value
    is_for_a_gate: bool
    """It can only be the answer to a `HumanInTheLoopMiddleware`. Otherwise only a dict with `decisions` is one."""

    @property
    def answers(self) -> list[Value]:
        """What it gives to a gate, directly or under the id of a pause."""
        origins = [each for origin in origins_given(self.payload) for each in _under_ids(origin)]
        return [origin for origin in origins if self.is_for_a_gate or decisions_of(origin)]


def gates_of(root: Agent) -> list[Gate]:
    return [gate for member in root.reachable() for gate in member.safety.gates if gate.enabled]


def resumes_of(root: Agent, snapshot: Snapshot) -> Iterator[Resume]:
    """Those that are traced to the agent. And if no other agent has a gate, those that have `decisions` and are
    traced to nothing."""
    for keyword in mentions(snapshot, "resume") if not root.parent_name else ():
        command = keyword.at(keyword.parent)
        if not isinstance(keyword.node, ast.keyword) or "langgraph.types.Command" not in command.library_names():
            continue
        payload = keyword.at(keyword.node.value)
        runs = [run for run in runs_in(snapshot) if any(each.node is command.node for each in given(run.input))]
        if any(run.is_of(root) for run in runs):
            yield Resume(payload, is_for_a_gate=not _has_other_pauses(root, snapshot))
        elif not any(_runs_a_known_graph(run.builds) for run in runs) and _is_alone_gated(root, snapshot):
            yield from [resume] if (resume := Resume(payload, is_for_a_gate=False)).answers else ()


def has_stock_gates(root: Agent, snapshot: Snapshot) -> bool:
    """Whether it has gates, and nothing of the user's may read `decisions` in a way of its own."""
    layers = (layer for member in root.reachable() for layer in member.layers_of("HumanInTheLoopMiddleware"))
    if not gates_of(root) or any(layer.definition for layer in layers):
        return False
    code = (node for pause in own_pauses(snapshot) for node in pause.body.walk())
    return not any(getattr(each.node, "value", None) in _OF_A_GATE or each.called() in _OF_A_GATE for each in code)


def own_pauses(snapshot: Snapshot) -> list[Value]:
    """The project's calls of LangGraph's `interrupt`, under any alias."""
    sources = (each for each in code_around(snapshot).sources.values() if "interrupt as " in each.text)
    imported = (node for source in sources for node in source.nodes if isinstance(node, ast.alias))
    aliases = [alias.asname for alias in imported if alias.name == "interrupt"]
    calls = (each.at(each.parent) for each in mentions(snapshot, "interrupt", *filter(None, aliases)) if each.is_called)
    return [call for call in calls if "langgraph.types.interrupt" in call.library_names()]


def origins_given(value: Value) -> list[Value]:
    """As `given`, without what a test on the way may have ruled out."""

    def is_tested(step: Value) -> bool:
        return isinstance(step.node, ast.arg) and _is_tested(step)

    found = []
    sifted = {origin.node for each in filter(is_tested, value.origins(stop=is_tested)) for origin in each.origins()}
    for origin in value.certain_origins():
        if isinstance(origin.node, ast.Name) or is_tested(origin):
            found.append(origin)
        elif origin.node not in sifted:
            found += given(origin)
    return found


def decisions_of(answer: Value) -> list[Value]:
    return [entry.value for entry in given_entries(answer) if entry.key == "decisions"]


def _is_tested(parameter: Value) -> bool:
    name, nodes = getattr(parameter.node, "arg", ""), parameter.body.nodes
    tests = [node.test for node in nodes if isinstance(node, ast.If | ast.IfExp)]
    tests += [node.subject for node in nodes if isinstance(node, ast.Match)]
    return any(last_name(each) == name for test in tests for each in ast.walk(test))


def _under_ids(origin: Value) -> list[Value]:
    if isinstance(origin.node, ast.DictComp):
        return origins_given(origin.at(origin.node.value))
    entries = given_entries(origin)
    if entries and all(entry.key is None or len(entry.key) == 32 for entry in entries):  # An id is a hash.
        return [each for entry in entries for each in origins_given(entry.value)]
    return [origin]


def _runs_a_known_graph(builds: list[Value]) -> bool:
    return any(build.called().startswith("create_") or build.called() == "compile" for build in builds)


def _is_alone_gated(root: Agent, snapshot: Snapshot) -> bool:
    gated = {each.place.sites[:1] for each in snapshot.roots if each.assembled and gates_of(each)}
    return gated == {root.place.sites[:1]} and not snapshot.repeated


def _has_other_pauses(root: Agent, snapshot: Snapshot) -> bool:
    return bool(own_pauses(snapshot)) or any(
        not member.assembled or any(not layer.package.startswith(_OURS) for layer in member.middleware)
        for member in root.walk()
    )


def may_call_one_at_a_time(root: Agent, snapshot: Snapshot) -> bool:
    """Whether the project turns parallel calls off, or has a hook that looks at the calls of a reply."""
    if any(mentions(snapshot, "parallel_tool_calls", "disable_parallel_tool_use")):
        return True
    members = list(root.reachable())
    hooks = (hook for member in members for hook in user_hooks(member, snapshot, "after_model", "wrap_model_call"))
    limits = (layer.options for member in members for layer in member.layers_of("ToolCallLimitMiddleware"))
    return any(1 in (each.run_limit, each.thread_limit) for each in limits) or any(
        "tool_calls" in (last_name(value.node), getattr(value.node, "value", None))
        for hook in hooks
        for value in hook.walk()
    )


def counts(snapshot: Snapshot, word: str) -> bool:
    """Whether the project compares the length of something whose name or origin has the word."""
    for name in mentions(snapshot, "len"):
        call = name.at(name.parent)
        if name.is_called and isinstance(call.parent, ast.Compare) and (counted := call.argument("", 0)):
            nodes = (each.node for each in (counted, *counted.origins()))
            if any(isinstance(node, ast.expr) and word in ast.unparse(node).lower() for node in nodes):
                return True
    return False
