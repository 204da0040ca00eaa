"""One made-up call proves that a tool can be reached. Whether it proves that it cannot, depends on what stopped it."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Agent, Place, Problem
from stacklint.snapshot.policy import Reach
from stacklint.snapshot.rehearsal import Step
from stacklint.snapshot.script import DELEGATING_TOOL
from stacklint.worker.load.assuming.constructors import LISTS, holds_made_up
from stacklint.worker.load.assuming.ledger import ledger
from stacklint.worker.load.assuming.marking import assumptions_gap
from stacklint.worker.probe.rehearsal.player import Cast
from stacklint.worker.probe.rehearsal.sight import user_hooks
from stacklint.worker.probe.rehearsal.standins import body_of
from stacklint.worker.probe.trials.fates import AROUND_TOOLS, Fate
from stacklint.worker.probe.trials.grounds import Asking, all_words, asking, deciding_words, variables_of, wrappers_of
from stacklint.worker.spy.tree import LiveAgent, is_a
from stacklint.worker.tracing.frames import definition_of

_DECIDING_ARGUMENTS = (*LISTS, "interrupt_on")
_FILE_ARGUMENTS = ("backend", "permissions")
_ARGUMENTS = "the arguments of the call"


def lineage_of(agent: LiveAgent) -> list[LiveAgent]:
    return [*lineage_of(agent.parent), agent] if agent.parent else [agent]


def _parameters(tool: Any) -> dict[str, Any]:
    with contextlib.suppress(Exception):
        return dict(tool.args)
    return {}


class Doubts:
    """About the calls of one tool by one agent."""

    def __init__(self, cast: Cast, agent: LiveAgent, name: str, described: Mapping[tuple[str, ...], Agent]) -> None:
        self._cast, self._agent, self._name, self._described = cast, agent, name, described
        self._route = {member.route: member for member in lineage_of(agent)}
        sent = described[agent.route].request
        offered = next((each for each in sent.tools if each.name == name), None) if sent else None
        self._tool = _tools_run_by(agent).get(name)
        self.parameters = _parameters(self._tool) or dict(offered.parameters.get("properties", {}) if offered else {})

    def assumption(self) -> Problem | None:
        """Something on the way was built from a value that was made up."""
        if not ledger.made:
            return None
        is_file_tool = self._described[self._agent.route].is_file_tool(self._name)
        deciding = {*_DECIDING_ARGUMENTS, *(_FILE_ARGUMENTS if is_file_tool else ())}
        rests = any(deciding.intersection(self._described[route].assumed) for route in self._route)
        return assumptions_gap() if rests or any(self._reads_made_up(*hook) for hook in self._hooks()) else None

    def _reads_made_up(self, layer: Any, function: Any) -> bool:
        words, given = deciding_words(function, layer), self._cast.invocation
        named = variables_of(function) | getattr(layer, "__dict__", {})
        named |= {"context": getattr(given.context, "__dict__", given.context), "configurable": given.configurable}
        is_assumed = any(each.name.casefold() == word.casefold() for each in ledger.made for word in words)
        return is_assumed or any(holds_made_up(named.get(word)) for word in words)

    def _hooks(self) -> Iterator[tuple[Any, Any]]:
        for member in self._route.values():
            yield from (
                (layer, function) for layer, name, function in user_hooks(member) if name.endswith(AROUND_TOOLS)
            )

    def may_be_declined(self, fate: Fate) -> bool:
        """The hook that asked has stopped the call, perhaps only for the made-up answer."""
        askers = {step.middleware for step in fate.pauses if step.by_user or not step.middleware}
        stoppers = {step.middleware for step in fate.refusals}
        return fate.reach in (None, "refused") and bool(askers) and (not stoppers or bool(askers & stoppers))

    def settled(self, fate: Fate) -> Fate:
        return replace(fate, reach="pauses") if self.may_be_declined(fate) else fate

    @property
    def has_conditional_gate(self) -> bool:
        return any(self._gate_grounds(self._agent, self._name))

    def weighs_arguments(self) -> bool:
        hooks = (deciding_words(function, layer) for layer, function in self._hooks())
        return self.has_conditional_gate or any(self._about_arguments(words, self._agent) for words in hooks)

    def always_pauses(self, fate: Fate) -> bool:
        return any(not self._ground(step) for step in fate.pauses) and not fate.asked_a_model

    def limit(self, fate: Fate) -> tuple[Reach, Problem | None]:
        """The furthest that another call may get, and why that is further."""
        if fate.reach == "runs":
            return "runs", None
        is_gated = self.always_pauses(fate)
        if fate.reach == "pauses" and is_gated:
            return "pauses", None
        verb, steps = ("pauses", fate.pauses) if fate.reach == "pauses" else ("is refused", fate.refusals)
        for step in steps:
            if ground := self._ground(step) or (fate.asked_a_model and step.by_user and "a made-up reply"):
                who = f"`{step.middleware}`" if step.middleware else "a node"
                message = f"each made-up call {verb}, but {who} goes by {ground}"
                advice = "give the scenario a `message`" if "user" in ground else ""
                return "pauses" if is_gated else "runs", Problem(message, advice, step.place, "depends")
        return fate.reach or "runs", None

    def _ground(self, step: Step) -> str:
        """What a hook went by, if a real run may differ in that."""
        member = self._route.get(step.agent)
        if member is None:
            return ""
        if not step.middleware:
            return "" if self._always_stops() else "something that cannot be read"
        if not step.by_user:
            tool = self._name if member is self._agent else DELEGATING_TOOL
            return next(self._gate_grounds(member, tool, step.middleware), "")
        line = step.place.sites[0].line if step.place and step.kind != "hook" else None
        hooks = [each for each in user_hooks(member) if each[0].name == step.middleware and each[1].endswith(step.hook)]
        return self._ground_in({word for hook in hooks for word in self._words(hook, step, line)}, step, member)

    def _words(self, hook: tuple[Any, str, Any], step: Step, line: int | None) -> set[str]:
        layer, _, function = hook
        is_here = step.place is not None and step.place.sites[0].path == function.__code__.co_filename
        return deciding_words(function, layer, line if is_here else None)

    def _ground_in(self, words: set[str], step: Step, member: LiveAgent) -> str:
        if step.hook in AROUND_TOOLS and self._about_arguments(words, member):
            return _ARGUMENTS
        if "store" in words and not is_a(self._cast.invocation.store, "InMemoryStore"):
            return "what is in the store"
        if step.hook == "wrap_tool_call" and words & {"ToolMessage", "tool_calls", "tool_call_id"}:
            return "earlier calls"
        is_given = self._cast.invocation.message is not None and member.parent is None
        reads_text = "messages" in words and (step.hook != "after_model" or "content" in words)
        return "what the user says" if reads_text and not is_given else ""

    def _about_arguments(self, words: set[str], member: LiveAgent) -> bool:
        """A test that names only the parameters of other tools is about those."""
        delegates = member is not self._agent or self._name == DELEGATING_TOOL
        own = {"description"} if delegates else set(self.parameters)
        if "args" not in words or not own:
            return False
        tools = _tools_run_by(member).values()
        return bool(words & own) or not any(words.intersection(_parameters(tool)) for tool in tools)

    def _gate_grounds(self, member: LiveAgent, tool: str, name: str | None = None) -> Iterator[str]:
        for layer in member.layers_of("HumanInTheLoopMiddleware"):
            when = layer.interrupt_on.get(tool, {}).get("when") if name in (None, layer.name) else None
            words = all_words(when)
            if when and (not words or self._about_arguments(words, member)):
                yield _ARGUMENTS

    def _always_stops(self) -> bool:
        """At a breakpoint, or in a node of a subagent's own graph."""
        graphs = [member.graph for member in self._route.values() if member.graph is not None]
        parts = [part for member in self._route.values() for part in member.parts]
        graphs += [part for part in parts if is_a(part, "Pregel")]
        has_breakpoint = any(graph.interrupt_before_nodes or graph.interrupt_after_nodes for graph in graphs)
        return has_breakpoint or any(asking(part) == "always" for part in parts if definition_of(part))

    def body_asks(self) -> tuple[Asking, Place | None]:
        if self._tool is None:
            return "never", None
        called = getattr(self._tool, "func", None) or getattr(self._tool, "coroutine", None) or body_of(self._tool)
        answers = {asking(function, self._tool): definition_of(function) for function in wrappers_of(called)}
        asks: Asking = "always" if "always" in answers else "sometimes" if "sometimes" in answers else "never"
        return asks, answers.get(asks)


def _tools_run_by(agent: LiveAgent) -> dict[str, Any]:
    node = agent.graph.builder.nodes.get("tools") if agent.graph is not None else None
    return dict(node.runnable.tools_by_name) if node else {}
