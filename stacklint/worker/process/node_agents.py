"""The nodes that call a model, each as an agent with no middleware."""

import ast
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from langchain.agents import create_agent
from langchain_core.messages import SystemMessage

from stacklint.snapshot import USER, Agent, Fact, Graph, Node, Place, Probe, Problem, PromptPart, Tool
from stacklint.worker import spy
from stacklint.worker.describe.agent import describe_agent
from stacklint.worker.describe.graph import tool_node_in
from stacklint.worker.describe.request.sent import describe_request
from stacklint.worker.describe.taps import RequestLog, TappedRequest
from stacklint.worker.guard import failures
from stacklint.worker.guard.stops import ChatCall
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.unknowns import reading
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.load.made_up.constructors import holds_made_up
from stacklint.worker.load.made_up.standins import chat_model
from stacklint.worker.probe.nodes import GREETING, NodeRun, code_of, holds_model, may_call_model, run_node
from stacklint.worker.probe.rebuild import Invocation
from stacklint.worker.runtime.conversions import text_of, tool_name
from stacklint.worker.runtime.state import current, observed
from stacklint.worker.spy import UserGraph
from stacklint.worker.spy.graph_edits import options_of
from stacklint.worker.spy.tree import LiveAgent

_ADVICE = "if it needs run-time values, give them in the `state` or `context` of a scenario"


class NodeAgents:
    def __init__(self, taken: Iterable[str], invocation: Invocation, wait: Callable[[Any], Any]) -> None:
        self._taken, self._invocation, self._wait = Counter(taken), invocation, wait

    def added_to(self, graph: Graph, made: UserGraph) -> Iterator[Graph]:
        """The graph after each node, so that one which hangs does not take the earlier ones with it."""
        for node in graph.nodes:
            runnable, described = made.graph.builder.nodes[node.name].runnable, node
            with reading(None, Fact.GRAPHS):
                if node.kind == "tools":
                    tools = describe_agent(_live(node.name, node.place, None, _tools_of(runnable)))
                    described = replace(node, tools=tools.supplied_tools)
                elif node.kind != "graph" and current.job.probe and may_call_model(code_of(runnable)):
                    described = replace(node, agent=self._agent_of(node, graph, made))
            yield (graph := replace(graph, nodes=tuple(described if each is node else each for each in graph.nodes)))
        if current.job.particulars:
            from stacklint.worker.lock_details.graphs import particulars_of_graph  # A check does not pay for this.

            with reading(None, Fact.GRAPHS):
                graph = replace(graph, particulars=particulars_of_graph(graph, made.graph.builder))
            yield graph

    def _agent_of(self, node: Node, graph: Graph, made: UserGraph) -> Agent | None:
        builder = made.graph.builder
        code = code_of(builder.nodes[node.name].runnable)
        # Nobody has called the node, so it runs only where it can do no harm. A library's own calls only its model.
        if code.functions and (current.job.permissions or not may_make_up()):
            _note_unknown(node, graph, "stacklint runs a node only where the job is confined", "", None)
            return None
        run = run_node(builder, node.name, self._invocation, self._wait)
        if run.call is None:
            _explain(run, node, graph, has_model=holds_model(code))
            return None
        name = graph.name if graph.is_prebuilt else node.name
        name = f"{graph.name}.{node.name}" if self._taken[name] else name
        self._taken[name] += 1
        name += f"#{self._taken[name]}" if self._taken[name] > 1 else ""
        place = graph.place if graph.is_prebuilt else Place("call", run.sites) if run.sites else node.place
        held = [*code.objects.values(), *(each for spec in builder.nodes.values() for each in _tools_of(spec.runnable))]
        agent = _described(name, place, run.call, {each.name: each for each in held if is_a(each, "BaseTool")})
        if holds_made_up(run.call.model):
            cause = Problem(
                f"the model of the node `{node.name}` is made up", _ADVICE, place, "node", f"{graph.name}.{node.name}"
            )
            agent = replace(agent, assumed=("model",), unknown=agent.unknown | {Fact.MODEL: cause})
        return replace(
            agent,
            assumed=(*agent.assumed, *(["tools"] if graph.is_assumed else [])),
            supplied_tools=tuple(_as_run_by(tool, builder) for tool in agent.supplied_tools),
            state_keys=tuple(builder.channels),
            has_checkpointer=graph.has_checkpointer,
            served=graph.served,
        )


def _as_run_by(tool: Tool, builder: Any) -> Tool:
    """Code of the user's that runs a tool, or that names one of its hidden parameters, may fill that itself."""
    runnables = [spec.runnable for spec in builder.nodes.values()]
    runners = [each for each in runnables if any(tool.name == held.name for held in _tools_of(each))]
    is_stock = bool(runners) and not any(
        "wrap" in option for each in runners for option in options_of(tool_node_in(each))
    )
    nodes = (node for each in runnables for node in code_of(each).nodes if isinstance(node, ast.Constant))
    texts = {node.value for node in nodes} if any(each.is_unfilled for each in tool.parameters) else set()
    parameters = (
        each if is_stock and each.name not in texts else replace(each, is_unfilled=False, state_key=None)
        for each in tool.parameters
    )
    return replace(tool, parameters=tuple(parameters))


def _tools_of(runnable: Any) -> list[Any]:
    return list(tool_node.tools_by_name.values()) if (tool_node := tool_node_in(runnable)) else []


def _live(name: str, place: Place, model: Any, tools: list[Any], prompt: str | None = None) -> LiveAgent:
    """What `create_agent` would make of the same parts, so that they are described as an agent's are. It never runs."""
    arguments = {"model": model or chat_model(), "tools": tools, "system_prompt": prompt}
    build = spy.Build(arguments, place, model=arguments["model"], graph=create_agent(**arguments))
    return LiveAgent(name, "node", place, arguments, build, build)


def _described(name: str, place: Place, call: ChatCall, known: dict[str, Any]) -> Agent:
    system = [each for each in call.messages if isinstance(each, SystemMessage)]
    others = [each for each in call.messages if not isinstance(each, SystemMessage)]
    prompt = "\n".join(text_of(each.content) for each in system)
    bound = [each for tool in call.options.get("tools") or () for each in _declarations(tool)]
    tools = [known.get(tool_name(each), each) for each in bound]
    live = _live(name, place, call.model, [each for each in tools if is_a(each, "BaseTool")], prompt or None)
    request = SimpleNamespace(model=call.model, messages=others, response_format=None, state={})
    sighting = TappedRequest(None, request, system[0] if system else None, prompt, tools, {})
    sent = describe_request(live, RequestLog([[sighting]], [call], sighting, reached_model=True), None)
    opening = text_of(others[0].content) if others else ""
    if not system and opening != (
        current.job.message or GREETING
    ):  # Many nodes write their prompt as a user's message.
        sent = replace(sent, prompt=(PromptPart(USER, opening),))
    described = replace(describe_agent(live), probe=Probe(sent))
    if not current.job.particulars:
        return described
    from stacklint.worker.lock_details.settings import particulars_of

    return replace(described, particulars=particulars_of(live, set(), (), is_forced=False))


def _declarations(tool: Any) -> list[Any]:
    """Gemini's class binds all functions as one tool."""
    inner = tool.get("function_declarations") if isinstance(tool, dict) else None
    return list(inner or [tool])


def _explain(run: NodeRun, node: Node, graph: Graph, *, has_model: bool) -> None:
    place = Place("call", run.sites) if run.sites else None
    if run.runs_a_graph and not node.runs:
        _note_unknown(node, graph, "it runs an agent or a graph that it gets only as it runs", "", place)
    elif run.error and not run.runs_a_graph:
        _note_unknown(node, graph, failures.problem_of(run.error).message, _ADVICE, place)
    elif has_model and not run.error:
        _note_unknown(node, graph, "on a made-up state, it ends before it calls a model", _ADVICE, place)


def _note_unknown(node: Node, graph: Graph, cause: str, advice: str, place: Place | None) -> None:
    message = f"the request of the node `{node.name}` is unknown: {cause}"
    own = node.function.definition if node.function else node.place
    observed.gaps.append(Problem(message, advice, place or own, "node", f"{graph.name}.{node.name}"))
