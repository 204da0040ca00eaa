"""The tools in a rehearsal: no body of the user's runs, and `task` leads to an observed subagent."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph.pregel import Pregel
from langgraph.types import Command
from pydantic import ValidationError

from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.snapshot.script import Call, Reply
from stacklint.worker.describe.tools.registered import tools_of
from stacklint.worker.library import names
from stacklint.worker.probe.rehearsal import changes
from stacklint.worker.probe.rehearsal.hook_calls import MAX_ROUNDS, current_hook_call, enclosing_wrapper
from stacklint.worker.probe.rehearsal.observing import observed_graph
from stacklint.worker.probe.rehearsal.play import AgentTurn, ScriptedFailure, current_play, current_turn
from stacklint.worker.probe.rehearsal.tool_results import body_of, built_in_name, content_of, result_of
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.conversions import as_json, text_of
from stacklint.worker.runtime.patching import intercept
from stacklint.worker.source.functions import subclasses_of
from stacklint.worker.spy.tree import LiveAgent, builder_of

MAX_FAILURES = 10
"""A hook may retry until the tool works."""
FAILURE = "the tool failed, as the script asks"

_delegated: ContextVar[AgentTurn | None] = ContextVar("delegated", default=None)
_hosting: ContextVar[Callable[[Any], AgentTurn | None] | None] = ContextVar("hosting", default=None)
"""While a subagent's own graph runs: gives the turn of the agent that a graph in it is."""
ENTRIES = {name: f"_replaced_{name}" for name in ("invoke", "ainvoke", "run", "arun")}
"""The ways into a tool, each with the name under which a class keeps its own for a proof to read."""


def install(agents: list[LiveAgent]) -> None:
    intercept(BaseTool, "run", _run)
    intercept(BaseTool, "arun", _run_async)
    intercept(Pregel, "invoke", _run_graph)
    intercept(Pregel, "ainvoke", _run_graph_async)
    for kind in subclasses_of(BaseTool):
        _close_class(kind)
    for tool in {id(tool): tool for agent in agents for tool in tools_of(agent)}.values():
        if isinstance(tool, BaseTool) and not built_in_name(tool):
            for name in ("func", "coroutine"):
                if callable(vars(tool).get(name)):
                    vars(tool)[name] = functools.wraps(vars(tool)[name])(lambda *_, **__: _called_directly())


def _close_class(kind: type) -> None:
    """A class may do its work in any of these, past the patch of `run`."""
    if kind in (StructuredTool, Tool):
        return
    for name, kept_as in ENTRIES.items():
        if name in vars(kind) or getattr(kind, name) is not getattr(BaseTool, name):
            setattr(kind, kept_as, getattr(kind, name))
            setattr(kind, name, getattr(BaseTool, name))
    for name in (body.name for body in names.TOOL_BODIES):
        if callable(vars(kind).get(name)):
            intercept(kind, name, _called_directly)


def _called_directly(*_: Any, **__: Any) -> None:
    current_play().give_up("a hook calls the body of a tool itself", "call the tool, or the handler", frames.here())


class _ToolRun:
    """One attempt at a call."""

    def __init__(self, tool: Any, arguments: Any, call_id: str | None) -> None:
        self._tool, self._arguments, self._id, self._play = tool, arguments, call_id, current_play()
        self._agent_turn = current_turn.get(self._play.root_turn)
        self._call = self._play.scripted.get(call_id or "", Call())
        caller = current_hook_call.get()
        wrapper = caller or enclosing_wrapper()
        self._depth = wrapper.depth + 1 if wrapper else 0
        self._step = self._play.record("tool", self._agent_turn, self._depth, tool=tool.name)
        if self._call.is_last and tool.name == self._call.tool:
            self._play.finish()
        self._child = self._subagent(arguments) if built_in_name(tool) == DELEGATING_TOOL else None
        self._is_opaque = self._child is not None and self._child.graph is None and not self._call.within
        if caller and call_id is None:
            caller.used_made_up_tool = True
        self._play.attempts[call_id or ""] += 1
        if call_id and self._play.attempts[call_id] > MAX_ROUNDS and self._child is None:
            advice = "give a result that ends the wait in the `tool-results` setting"
            self._play.give_up(f"a hook keeps calling `{tool.name}`", advice, wrapper.place() if wrapper else None)

    def _subagent(self, arguments: Any) -> LiveAgent | None:
        name = arguments.get("subagent_type") if isinstance(arguments, dict) else None
        unknown = LiveAgent(str(name), "opaque", self._agent_turn.agent.place, {}, self._agent_turn.agent.call)
        return next((child for child in self._agent_turn.agent.children if child.name == name), unknown)

    @property
    def is_real(self) -> bool:
        return (
            built_in_name(self._tool) is not None
            and not self._is_opaque
            and self._given() is None
            and not self._fails()
        )

    @contextlib.contextmanager
    def delegating(self) -> Iterator[None]:
        play, key = self._play, self._id or ""
        child = None if self._call.within else self._child
        if child and play.completions[key]:
            play.agent_turns.pop(key, None)
        token = _delegated.set(self._turn_of(key, child, self._call.replies) if child else None)
        hosting = _hosting.set(self._hosted if self._call.within else None)
        try:
            yield
        finally:
            _delegated.reset(token)
            _hosting.reset(hosting)

    def _turn_of(self, key: str, agent: LiveAgent, replies: tuple[Reply, ...]) -> AgentTurn:
        if key not in self._play.agent_turns:
            self._play.agent_turns[key] = self._play.begin_turn(
                agent, replies, self._agent_turn.depth + self._depth + 1
            )
        return self._play.agent_turns[key]

    def _hosted(self, graph: Any) -> AgentTurn | None:
        for agent in self._child.children if self._child else ():
            if builder_of(agent.graph) is builder_of(graph):
                replies = self._call.replies if agent.name == self._call.within else ()
                return self._turn_of(f"{self._id}/{agent.name}", agent, replies)
        return None

    def stand_in(self) -> Any:
        play, tool = self._play, self._tool
        if self._call.is_invalid and (refusal := self._validated()):
            return refusal
        if self._fails():
            play.amend(self._step, failed=True)
            if getattr(tool, "handle_tool_error", None):
                text = as_json({"error": FAILURE}) if play.mode.style == "json" else FAILURE
                return ToolMessage(text, tool_call_id=self._id, name=tool.name, status="error")
            raise ScriptedFailure(FAILURE)
        content = self._given()
        if content is None:
            content = content_of(tool, play.attempts.total(), play.mode, long=play.script.long_results)
        if self._id is None:
            return content
        if self._is_opaque:
            return self.completed(Command(update={"messages": [ToolMessage(as_json(content), tool_call_id=self._id)]}))
        return self.completed(
            result_of(tool, content, self._id, self._agent_turn.agent.graph.builder.channels, play.mode)
        )

    def completed(self, result: Any) -> Any:
        play, update = self._play, changes.update_of(result)
        text = " ".join(message.text for message in changes.messages_in(result))
        outcome: dict[str, Any] = {"text": text or text_of(result), "changes": tuple(changes.state_changes(update))}
        if self._child and not self._is_opaque:
            play.record("return", self._agent_turn, self._depth, tool=self._tool.name, **outcome)
        else:
            play.amend(self._step, **outcome)
        for key in update:
            place = frames.definition_of(body_of(self._tool))
            play.writers.setdefault(key, []).append((self._agent_turn.agent, self._tool.name, place))
        play.completions[self._id or ""] += 1
        if fault := play.repeats_on_resume.get(self._id or ""):
            play.end_with_fault(fault)
        if play.mode.plain and isinstance(result, Command) and (built_in_name(self._tool) or len(update) == 1):
            return ToolMessage(text, tool_call_id=self._id, name=self._tool.name)
        return result

    def _validated(self) -> ToolMessage | None:
        """Raises as the tool would, unless it handles invalid arguments itself."""
        schema, tool = self._tool.tool_call_schema, self._tool
        try:
            if hasattr(schema, "model_validate"):
                schema.model_validate(self._arguments)
        except ValidationError as error:
            self._play.amend(self._step, failed=True)
            if not tool.handle_validation_error:
                raise
            return ToolMessage(str(error), tool_call_id=self._id, name=tool.name, status="error")
        return None

    def _given(self) -> Any:
        return self._play.results.get(self._tool.name) if self._call.result is None else self._call.result

    def _fails(self) -> bool:
        is_early = self._play.attempts[self._id or ""] <= MAX_FAILURES
        return self._call.fails and is_early and not self._play.mode.plain


def _run(original: Callable[..., Any], tool: Any, /, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    run = _ToolRun(tool, tool_input, kwargs.get("tool_call_id"))
    if not run.is_real:
        return run.stand_in()
    with run.delegating():
        return run.completed(original(tool, tool_input, *args, **kwargs))


async def _run_async(original: Callable[..., Any], tool: Any, /, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    run = _ToolRun(tool, tool_input, kwargs.get("tool_call_id"))
    if not run.is_real:
        return run.stand_in()
    with run.delegating():
        return run.completed(await original(tool, tool_input, *args, **kwargs))


async def _run_graph_async(original: Callable[..., Any], graph: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A node is awaited in a context of its own, which is where its turn must be set."""
    return await _run_graph(original, graph, *args, **kwargs)


def _run_graph(original: Callable[..., Any], graph: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The first graph that `task` runs is the subagent. Any other is a hook's own business."""
    hosted = _hosting.get()
    agent_turn = _delegated.get() or (hosted(graph) if hosted else None)
    if agent_turn is not None:
        _delegated.set(None)
        current_turn.set(agent_turn)
        current_hook_call.set(None)
        graph = observed_graph(agent_turn.agent).with_config(graph.config or {})
    return original(graph, *args, **kwargs)
