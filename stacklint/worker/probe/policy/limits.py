"""How far any call of a tool can get on one route. Only what is proved holds a call back."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from langchain_core.messages import HumanMessage, ToolMessage

from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.snapshot.policy import REACHES, Reach
from stacklint.worker.describe.permissions.escapes import file_layer
from stacklint.worker.describe.stack.hooks import called_and_decorator, hook_names
from stacklint.worker.library.classes import is_a
from stacklint.worker.probe.policy.file_rules import limit_by_rules, may_change_rules
from stacklint.worker.probe.policy.subagent_graphs import is_behind_a_pause
from stacklint.worker.probe.proof import hooks
from stacklint.worker.probe.proof.call_inputs import ARGUMENTS, Calls
from stacklint.worker.probe.proof.hooks import HandOver, HookLimit, Review, hook_limit, understood, widest
from stacklint.worker.probe.proof.inputs import Inputs
from stacklint.worker.probe.proof.reachable import CORE_PACKAGES
from stacklint.worker.probe.proof.root_code import RootCode, hook_of, is_exclusion, is_stock, jumps_of, tools_run_by
from stacklint.worker.probe.proof.tool_functions import bodies_of, entries_of
from stacklint.worker.probe.proof.written_state import WrittenState
from stacklint.worker.source.functions import is_users, key_of, package_of
from stacklint.worker.spy.tree import LiveAgent

BODY, PERMISSIONS, NODE = "the tool itself", "`permissions`", "a node"
_GATE = "HumanInTheLoopMiddleware"
_PAUSES = HookLimit("pauses")

_PASSED_BY = HookLimit("runs", "the order of the nodes, and some code may jump straight to the tools")
_CHANGED_LATER = HookLimit("runs", "calls that a hook may change afterwards")
T = TypeVar("T")
NamedLimit = tuple[str, HookLimit]
"""A limit, with the name that a message gives to whatever sets it."""


@dataclass(frozen=True)
class Limit:
    at_most: Reach = "runs"
    doubts: dict[str, HookLimit] = field(default_factory=dict)
    """By name, the layers that hold back some calls, or may."""

    def then(self, other: "Limit") -> "Limit":
        """A call must get past both."""
        return Limit(min(self.at_most, other.at_most, key=REACHES.index), self.doubts | other.doubts)

    def or_else(self, other: "Limit") -> "Limit":
        return Limit(max(self.at_most, other.at_most, key=REACHES.index), self.doubts | other.doubts)


def _limit_of(held: list[NamedLimit]) -> Limit:
    reaches: list[Reach] = [verdict.at_most for _, verdict in held]
    return Limit(min(reaches, key=REACHES.index, default="runs"), {who: each for who, each in held if each.why})


def _after_question(limit: HookLimit, *, may_have_asked: bool) -> HookLimit:
    """LangGraph hands out the answers of one task by their order. A question that the replay skips leaves its own."""
    is_unsafe = may_have_asked and limit.at_most == "pauses"
    return HookLimit("runs", "an answer that may have been given to an earlier question") if is_unsafe else limit


def _variant(layer: Any, event: str, *, is_async: bool) -> str | None:
    """The hook that a run of this kind calls. If only the other kind is there, the run fails, or falls back to it."""
    names = [f"a{event}", event] if is_async else [event, f"a{event}"]
    return next((name for name in names if name in hook_names(layer)), None)


def _hooks_for(agent: LiveAgent, event: str, *, is_async: bool) -> list[tuple[Any, Any]]:
    named = ((layer, _variant(layer, event, is_async=is_async)) for layer in agent.middleware)
    return [(layer, hook_of(layer, name)) for layer, name in named if name]


def _wraps_model(layer: Any) -> bool:
    """With code of its own. A dynamic prompt gets no handler."""
    name = _variant(layer, "wrap_model_call", is_async=False)
    return name is not None and not is_stock(layer) and called_and_decorator(layer, name)[1] != "dynamic_prompt"


def is_stock_file_tool(agent: LiveAgent, name: str) -> bool:
    """The library's own, from the middleware whose backend and permissions count."""
    tool = tools_run_by(agent).get(name)
    is_supplied = any(each is tool for each in getattr(file_layer(agent), "tools", ()))
    return is_supplied and not any(map(is_users, bodies_of(tool)))


class Limits:
    def __init__(self, run: RootCode) -> None:
        self._run, self._written = run, WrittenState(run)
        self._known: dict[object, Any] = {}

    def inputs(self, agent: LiveAgent, calls: Calls) -> Inputs:
        return Inputs(self._run, agent, calls, self._written)

    def _once(self, key: object, make: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = make()
        return cast(T, self._known[key])

    def within(self, agent: LiveAgent, calls: Calls) -> Limit:
        """Once the agent runs."""

        def make() -> Limit:
            sync, other = (_limit_of(list(self._stack(agent, calls, is_async=each))) for each in (False, True))
            return sync.or_else(other)

        return self._once((agent.route, repr(calls)), make)

    def in_tool(self, agent: LiveAgent, calls: Calls) -> Limit:
        """What the body of the tool does before its work."""
        tool = tools_run_by(agent).get(calls.tool or "")
        calls = Calls(calls.tool) if calls.arguments and self._may_edit(agent, calls) else calls
        if tool is not None and self._run.described[agent.route].is_file_tool(tool.name):
            permitted = limit_by_rules(self._run, agent, calls)
            if permitted != HookLimit() and not is_stock_file_tool(agent, tool.name):
                permitted = HookLimit("runs", "rules that this tool may not look at")
            return _limit_of([(PERMISSIONS, permitted)])
        if tool is None or "interrupt" not in self._run.code_of(tool).words:
            return Limit()
        asks = (functools.partial(hooks.asks_first, self.inputs(agent, calls), body) for body in entries_of(tool))
        limits = [*map(hook_limit, asks)] or [HookLimit()]
        if HookLimit() in limits[len(bodies_of(tool)) :] and _PAUSES in limits:
            return _limit_of([(BODY, HookLimit("runs", "a method of its class that comes before its question"))])
        wrappers = (each for kind in (False, True) for each in _hooks_for(agent, "wrap_tool_call", is_async=kind))
        hand_overs = (self.hand_over(agent, layer, hook, calls) for layer, hook in wrappers if not is_stock(layer))
        return _limit_of(
            [(BODY, _after_question(widest(limits), may_have_asked=any(each.may_ask for each in hand_overs)))]
        )

    def entry(self, agent: LiveAgent) -> Limit:
        """From the agent's parent to the agent."""
        assert agent.parent
        if agent.parent.graph is None:
            is_held = is_behind_a_pause(self._run, agent, functools.partial(self.inputs, agent, Calls(None)))
            return _limit_of([(NODE, _PAUSES if is_held else HookLimit())])
        # A call that names another subagent, or this one in another spelling, may be turned into one that leads here.
        is_named = not self._may_edit(agent.parent, Calls(DELEGATING_TOOL))
        return self.within(agent.parent, Calls(DELEGATING_TOOL, {"subagent_type": agent.name} if is_named else {}))

    def _stack(self, agent: LiveAgent, calls: Calls, *, is_async: bool) -> Iterator[NamedLimit]:
        having = functools.partial(_hooks_for, agent, is_async=is_async)
        before = agent.graph.interrupt_before_nodes
        yield from [(NODE, _PAUSES)] if before == "*" or "tools" in before else []
        reviews, may_edit = self._after_reply(agent, calls, having("after_model")[::-1])
        yield from self._around_tool(agent, Calls(calls.tool) if may_edit else calls, having("wrap_tool_call"))
        # A jump to the tools passes by all the hooks of the state.
        jumps = {jump for layer in agent.middleware for jump in jumps_of(layer, "model", "agent")}
        after = agent.graph.interrupt_after_nodes
        held = [*reviews]
        if after == "*" or "model" in after:
            held.insert(0, (NODE, _CHANGED_LATER if may_edit and after != "*" else _PAUSES))
        held += self._once((agent.route, is_async), lambda: list(self._before_reply(agent, having)))
        may_jump = self._run.may_go_to_tools or "tools" in jumps
        yield from ((who, _PASSED_BY if may_jump and limit != HookLimit() else limit) for who, limit in held)

    def _may_edit(self, agent: LiveAgent, calls: Calls) -> bool:
        """Whether such a call may get to the tool with other arguments than the model gave it."""
        for is_async in (False, True):
            having = functools.partial(_hooks_for, agent, is_async=is_async)
            wrappers = (each for each in having("wrap_tool_call") if not is_stock(each[0]))
            if self._after_reply(agent, calls, having("after_model")[::-1])[1] or any(
                self.hand_over(agent, layer, hook, calls).may_edit for layer, hook in wrappers
            ):
                return True
        return False

    def _around_tool(self, agent: LiveAgent, first: Calls, chain: list[tuple[Any, Any]]) -> Iterator[NamedLimit]:
        calls: Calls | None = first
        may_have_asked = False
        for layer, hook in chain:
            who = f"`{layer.name}`"
            if is_stock(layer) and not is_exclusion(layer) and getattr(layer, "interrupt_mode", "") != "per_call":
                continue
            if calls is None:
                yield who, HookLimit("runs", "a request that a hook before it may have changed")
            elif is_stock(layer) and is_a(layer, _GATE):
                yield who, _after_question(self._gate(agent, layer, calls), may_have_asked=may_have_asked)
            else:
                hand_over = self.hand_over(agent, layer, hook, calls)
                calls = hand_over.passed_on
                yield who, _after_question(hand_over.verdict, may_have_asked=may_have_asked)
                may_have_asked |= hand_over.may_ask
                if hand_over.may_do_the_work:
                    return

    def hand_over(self, agent: LiveAgent, layer: Any, hook: Any, calls: Calls) -> HandOver:
        def make() -> HandOver:
            hand_over: HandOver = understood(
                lambda: hooks.around_tool(self.inputs(agent, calls), hook, calls),
                lambda verdict: HandOver(
                    verdict, Calls(calls.tool), is_lost=True, may_ask="interrupt" in self._run.code_of(layer).words
                ),
            )
            if not hand_over.is_lost:
                return hand_over
            edits = self._run.edits_to_requests(layer)
            passed_on = None if edits or hand_over.passed_on is None else Calls(calls.tool)
            supplied = (*hand_over.supplied, *([None] if "tool" in edits else []))
            may_edit = hand_over.may_edit or bool(edits)
            return replace(hand_over, passed_on=passed_on, supplied=supplied, is_lost=False, may_edit=may_edit)

        return self._once((agent.route, key_of(hook), repr(calls)), make)

    def supplied_by(self, agent: LiveAgent, layer: Any) -> list[Any]:
        """The tools that the layer may put into a request. Each is a live one, or unknown."""
        names = [] if is_stock(layer) else [name for name in hook_names(layer) if name.endswith("wrap_tool_call")]
        hand_overs = (self.hand_over(agent, layer, hook_of(layer, name), Calls(None)) for name in names)
        return [tool for hand_over in hand_overs for tool in hand_over.supplied]

    def _after_reply(
        self, agent: LiveAgent, calls: Calls, chain: list[tuple[Any, Any]]
    ) -> tuple[list[NamedLimit], bool]:
        """`chain` is in the order in which the hooks run. Also tells whether any of them may edit a call."""
        held: list[NamedLimit] = []
        may_edit = False
        added: set[type] = {ToolMessage} if agent.build and agent.build.arguments.get("response_format") else set()
        added |= {ToolMessage, HumanMessage} if self._may_extend_reply(agent) else set()
        for layer, hook in chain:
            who = f"`{layer.name}`"
            if is_stock(layer):
                is_gate = is_a(layer, _GATE) and getattr(layer, "interrupt_mode", "") != "per_call"
                held += [(who, self._gate(agent, layer, calls))] if is_gate else []
                added.add(ToolMessage)
                continue
            # The graph follows any jump of the last hook, and of the others only those that they declare.
            jumps = {"end", "model"} if layer is chain[-1][0] else jumps_of(layer, "after_model")
            reviews = [self._review(agent, calls, hook, jumps, behind) for behind in [(), *((each,) for each in added)]]
            if any(each.may_add_calls for each in reviews) or self._may_call_unasked(agent, hook):
                held = [(name, HookLimit("runs", f"calls that {who} may change afterwards")) for name, _ in held]
                added.add(HumanMessage)
                may_edit = True
            added |= {ToolMessage, HumanMessage} if any(each.may_add_messages for each in reviews) else set()
            held.append((who, widest(each.verdict for each in reviews)))
        return held, may_edit

    def _review(self, agent: LiveAgent, calls: Calls, hook: Any, jumps: set[str], behind: tuple[type, ...]) -> Review:
        def make() -> Review:
            return understood(lambda: hooks.after_reply(self.inputs(agent, calls), hook, jumps, behind), Review)

        return self._once((agent.route, key_of(hook), repr(calls), behind), make)

    def _may_call_unasked(self, agent: LiveAgent, hook: Any) -> bool:
        evaluate = functools.partial(hooks.may_call_unasked, self.inputs(agent, Calls(None)), hook)
        return self._once((agent.route, key_of(hook)), lambda: understood(evaluate, lambda _: True))

    def _may_extend_reply(self, agent: LiveAgent) -> bool:
        def may_extend(hook: Any) -> bool:
            inputs = self.inputs(agent, Calls(None))
            return bool(understood(lambda: hooks.may_extend_reply(inputs, hook), lambda _: True))

        wrappers = (
            hook_of(layer, name)
            for layer in filter(_wraps_model, agent.middleware)
            for name in hook_names(layer)
            if name.endswith("wrap_model_call")
        )
        return bool(self._once((agent.route, "extends"), lambda: any(map(may_extend, wrappers))))

    def _gate(self, agent: LiveAgent, layer: Any, calls: Calls) -> HookLimit:
        if (gate := layer.interrupt_on.get(calls.tool)) is None:
            return HookLimit()
        changes = self._run.changes
        is_edited = any(changes.may_change(each, "interrupt_on") for each in (layer.interrupt_on, gate))
        if is_edited or type(layer.interrupt_on) is not dict or changes.may_rebind("interrupt_on", layer):
            return HookLimit("runs", changes.doubt_about("`interrupt_on`"))
        if (when := gate.get("when")) is None:
            return _PAUSES
        if package_of(when) in CORE_PACKAGES and not is_users(when):  # That of a file permission reads only the path.
            if may_change_rules(self._run):
                return HookLimit("runs", self._run.changes.doubt_about("its rules"))
            if calls.has_more and "file_path" not in calls.arguments:
                return HookLimit("runs", ARGUMENTS)
            return _PAUSES if when(SimpleNamespace(tool_call={"args": calls.arguments})) else HookLimit()
        return hook_limit(lambda: hooks.when_gated(self.inputs(agent, calls), when))

    def _before_reply(self, agent: LiveAgent, having: Callable[[str], list[tuple[Any, Any]]]) -> Iterator[NamedLimit]:
        def held(layer: Any, question: Callable[..., HookLimit], hook: Any, **options: bool) -> NamedLimit:
            inputs = self.inputs(agent, Calls(None))
            return f"`{layer.name}`", hook_limit(lambda: question(inputs, hook, is_first=is_first, **options))

        may_skip, is_first = False, True
        may_return = any("model" in jumps_of(layer, "after_agent") for layer in agent.middleware)
        for event in ("before_agent", "before_model"):
            for layer, hook in having(event):
                if not is_stock(layer) and not may_skip:
                    may_end = "end" in jumps_of(layer, event) and not may_return
                    yield held(layer, hooks.before_reply, hook, may_end=may_end)
                    is_first = is_first and not self._written.may_add_messages(agent, hook)
                may_skip |= "model" in jumps_of(layer, event)
        # A wrapper further out could answer with calls of its own.
        for layer, hook in [each for each in having("wrap_model_call") if _wraps_model(each[0])][:1]:
            yield held(layer, hooks.around_model, hook)
