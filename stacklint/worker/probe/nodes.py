"""Runs one node of a graph by itself, on a made-up state, up to its first call of a model."""

import ast
import asyncio
import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import BaseTool
from langgraph.graph import START, StateGraph

from stacklint.snapshot import Site
from stacklint.snapshot.assumption import MARKER
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ChatCall, ProbeStopped, probe_graph
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.factories import THREAD_ID
from stacklint.worker.load.made_up.arguments import made_up_fields, required
from stacklint.worker.load.made_up.standins import StandIn
from stacklint.worker.probe.first_request import ASYNC_SECONDS
from stacklint.worker.probe.proof.reachable import Reachable
from stacklint.worker.probe.rebuild import Invocation, with_default_context
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import observed
from stacklint.worker.source.functions import members_of

GREETING = "hi"
_RUNNING = re.compile(r"a?(invoke|stream|batch|generate)")
_MODEL_CLASS = re.compile(r"(Azure)?Chat[A-Z]\w*(?<!Template)")


@dataclass(frozen=True)
class NodeRun:
    call: ChatCall | None = None
    sites: tuple[Site, ...] = ()
    """The user's calls that led to the model, or to the error."""
    error: BaseException | None = None

    @property
    def runs_a_graph(self) -> bool:
        return isinstance(self.error, ProbeStopped) and self.error.action == "runs a graph"


def code_of(runnable: Any) -> Reachable:
    return Reachable([runnable], (), lambda each: is_a(each, "Pregel") or is_a(each, "BaseTool"))


def holds_model(code: Reachable) -> bool:
    """Or may make one."""
    kinds = (each if issubclass(type(each), type) else type(each) for each in code.objects.values())
    imported = (node.name for node in code.nodes if isinstance(node, ast.alias))
    is_made = "init_chat_model" in code.words or any(map(_MODEL_CLASS.fullmatch, imported))
    return is_made or any(BaseChatModel in kind.__mro__ for kind in kinds)


def may_call_model(code: Reachable) -> bool:
    """Only such a node is run. One that names an agent or a tool, and no model, is taken to run that."""
    has_other = bool(code.tools) or any(is_a(each, "Pregel") for each in code.objects.values())
    may_bind = "bind_tools" in code.words
    return holds_model(code) or may_bind or (not has_other and any(map(_RUNNING.fullmatch, code.words)))


def run_node(builder: Any, name: str, invocation: Invocation, wait: Callable[[Any], Any]) -> NodeRun:
    """First with only the keys that the state requires, since an optional one may choose another branch. Then with
    all, and with a longer conversation.
    """
    schema = builder.nodes[name].input_schema
    every = made_up_fields(schema) if isinstance(schema, type) else {}
    every = {key: [StandIn()] if value == [] else value for key, value in every.items()}
    said = [HumanMessage(invocation.message or GREETING)]
    talks = [key for key in builder.schemas.get(schema, ()) if key.endswith("messages")]
    needed = getattr(schema, "__required_keys__", None) or {each.name for each in required(schema)}
    least: dict[str, Any] = {
        key: [] if isinstance(value, list) else value for key, value in every.items() if key in needed
    }
    longer = ([*said, AIMessage(MARKER), *said], [*said, AIMessage(MARKER)])
    starts = [(least, said), *((every, messages) for messages in (said, *longer))]
    states = [fields | {key: list(messages) for key in talks} for fields, messages in starts]
    runs = []
    for state in states if talks else states[:2]:
        runs.append(run := _run(builder, name, state | invocation.state, invocation, wait))
        if run.call or run.runs_a_graph or (run.error and failures.refusal_behind(run.error)):
            return run
    return next((run for run in runs if run.error is None), runs[0])


def _run(builder: Any, name: str, state: dict[str, Any], invocation: Invocation, wait: Callable[[Any], Any]) -> NodeRun:
    spec = builder.nodes[name]
    alone = StateGraph(builder.state_schema, builder.context_schema, input_schema=spec.input_schema)
    alone.add_node(name, spec.runnable, input_schema=spec.input_schema).add_edge(START, name)
    graph = alone.compile(store=invocation.safe_store())
    config: Any = {"configurable": {**invocation.configurable, "thread_id": THREAD_ID}}
    context = with_default_context(invocation, builder.context_schema).context

    async def run_async() -> None:
        probe_graph.set(graph)
        async with asyncio.timeout(ASYNC_SECONDS):
            await graph.ainvoke(state, config, context=context)

    blocked = dict(observed.times_blocked)
    try:
        with _without_tools_and_streams():
            if members_of(spec.runnable).get("afunc") and not members_of(spec.runnable).get("func"):
                wait(run_async())
            else:
                probe_graph.set(graph)
                graph.invoke(state, config, context=context)
    except BaseException as raised:
        error = failures.first_cause(raised)
        return NodeRun(getattr(error, "call", None), tuple(frames.user_sites(error)), error)
    finally:  # The caller reports why a node did not get to its model.
        for refusal in observed.times_blocked.keys() - blocked.keys():
            del observed.times_blocked[refusal]
    return NodeRun()


@contextlib.contextmanager
def _without_tools_and_streams() -> Iterator[None]:
    """No tool's body runs, and a streamed call shows its request as a plain one does."""

    async def no_result(*_: Any, **__: Any) -> str:
        return MARKER

    patches: list[tuple[type, str, Any]] = [(BaseTool, "run", lambda *_, **__: MARKER), (BaseTool, "arun", no_result)]
    patches += [(BaseChatModel, name, BaseChatModel.invoke) for name in ("stream", "astream")]
    originals = [(owner, name, vars(owner)[name]) for owner, name, _ in patches]
    try:
        for owner, name, replacement in patches:
            setattr(owner, name, replacement)
        yield
    finally:
        for owner, name, original in originals:
            setattr(owner, name, original)
