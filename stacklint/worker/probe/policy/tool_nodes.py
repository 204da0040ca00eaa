"""How far a call of each tool gets in a graph of the user's own."""

import ast
import contextlib
import fnmatch
import functools
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables.config import run_in_executor
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from stacklint.snapshot import Agent, Graph, Node, Problem, Trial
from stacklint.snapshot.policy import ANY_NAME
from stacklint.syntax.scopes import last_name
from stacklint.worker import spy
from stacklint.worker.describe.graph import error_handler_of, tool_node_in
from stacklint.worker.guard.stops import probe_graph
from stacklint.worker.library.classes import is_a
from stacklint.worker.load.made_up.arguments import made_up_fields
from stacklint.worker.load.made_up.assumptions import assumptions
from stacklint.worker.load.made_up.confinement import may_make_up
from stacklint.worker.load.made_up.marking import assumptions_gap
from stacklint.worker.probe.nodes import GREETING, code_of, may_call_model
from stacklint.worker.probe.policy.bypasses import HOSTED_SERVERS
from stacklint.worker.probe.policy.per_request import decided_by_request, kept_between_requests
from stacklint.worker.probe.policy.tool_runs import tools_reached_by
from stacklint.worker.probe.policy.unasked import way_past_pauses, with_pause_in_doubt
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.function_facts import name_in
from stacklint.worker.probe.proof.hooks import understood
from stacklint.worker.probe.proof.inputs import entries_of
from stacklint.worker.probe.proof.reachable import MAKING, Reachable, is_graph
from stacklint.worker.probe.proof.root_code import RUN_METHODS, callers_of_graph
from stacklint.worker.probe.proof.run_code import RunCode, users_callbacks
from stacklint.worker.probe.proof.statements import Evaluator
from stacklint.worker.probe.proof.values import Unknown
from stacklint.worker.probe.rebuild import Invocation, with_default_context
from stacklint.worker.runtime.state import current
from stacklint.worker.source.code import imported_sources
from stacklint.worker.source.functions import is_users_class, members_of
from stacklint.worker.spy.graph_edits import options_of
from stacklint.worker.spy.outer_graphs import graphs_in
from stacklint.worker.spy.tree import builder_of

_WRAPPERS = ("wrap_tool_call", "awrap_tool_call")
_CHAINS = ("RunnableSequence", "RunnableParallel", "RunnableBranch", "RunnableAssign")
_JUMPS = ("Command", "Send")


def with_trials(graph: Graph, builder: Any, invocation: Invocation) -> Graph:
    """A trial goes to the node whose model is offered the tool, or else to the node that runs it."""
    routes = _Routes(graph, builder, invocation)
    past_pauses = way_past_pauses([builder], callers_of_graph(builder))
    trials: dict[str, list[Trial]] = {node.name: [] for node in graph.nodes}
    for node in graph.nodes:
        own = [routes.trial(node, *call) for call in _wanted([tool.name for tool in node.tools])]
        for trial in (*own, *(routes.side_trial(node, *call) for call in _wanted(routes.tools_beside(node)))):
            callers = [each for each in graph.nodes if each.agent and trial.tool in each.agent.offered_tools]
            trials[(callers or [node])[0].name].append(with_pause_in_doubt(trial, past_pauses, node.place))
    tried = {trial.tool for own in trials.values() for trial in own}
    for node in graph.nodes:
        sent = node.agent.request.tools if node.agent and node.agent.request else ()
        names = [ANY_NAME if each.built_in and each.name in HOSTED_SERVERS else each.name for each in sent]
        doubt = Problem("no `ToolNode` has it, so the provider or other code runs it", place=node.place, kind="node")
        untried = _wanted([name for name in names if name not in tried])
        trials[node.name] += [Trial(tool, doubt=doubt, call=arguments) for tool, arguments in untried]
    for tool, arguments in _wanted(routes.tools_of_callbacks()) if graph.nodes else ():
        doubt = Problem("a callback may run it", place=graph.place, kind="bypass")
        trials[graph.nodes[0].name].append(Trial(tool, doubt=doubt, call=arguments))
    if graph.place.sites in assumptions.graphs and graph.nodes:
        trials[graph.nodes[0].name].append(Trial(ANY_NAME, doubt=assumptions_gap()))
    kept = kept_between_requests(graph.place.sites, routes.run.code)
    if graph.nodes and (cause := kept or decided_by_request(graph.place.sites, may_ask=routes.may_ask)):
        trials[graph.nodes[0].name].append(Trial(ANY_NAME, doubt=cause))
    return replace(graph, nodes=tuple(_with(node, graph, trials[node.name]) for node in graph.nodes))


def _with(node: Node, graph: Graph, trials: list[Trial]) -> Node:
    agent = node.agent or Agent((f"{graph.name}.{node.name}",), "node", node.place, 0)
    widest_first = sorted(
        trials, key=lambda each: (each.tool == ANY_NAME, each.reached != "runs", each.at_most != "runs")
    )
    return replace(node, agent=replace(agent, trials=tuple(widest_first))) if trials else node


def _wanted(tools: list[str]) -> Iterator[tuple[str, str | None]]:
    job = current.job
    yield from [(ANY_NAME, None)] if ANY_NAME in tools else []
    named = (tool for tool in tools if tool != ANY_NAME)
    yield from ((tool, None) for tool in named if any(fnmatch.fnmatchcase(tool, each) for each in job.tried))
    yield from ((tool, arguments) for tool, arguments in job.tried_calls if tool in tools)


class _GraphCode(RunCode):
    def __init__(self, builder: Any, invocation: Invocation) -> None:
        routers = [branch.path for own in builder.branches.values() for branch in own.values()]
        invocation = with_default_context(invocation, builder.context_schema)
        nodes = [spec.runnable for spec in builder.nodes.values()]
        self._parts = [*nodes, *routers, invocation.context, *users_callbacks()]
        super().__init__(self.code.tools, invocation, frozenset(), is_graph)

    @functools.cached_property
    def code(self) -> Reachable:
        return _all_of(self._parts)


class _Routes:
    def __init__(self, graph: Graph, builder: Any, invocation: Invocation) -> None:
        self._graph, self._builder, self._invocation = graph, builder, invocation
        agents = () if current.job.only_named else (build.graph for build in spy.builds if build.graph is not None)
        self._known = {id(each.builder) for each in (*graphs_in(builder), *agents)}
        """The agents and graphs in it that are tried by themselves."""
        self.run = _GraphCode(builder, invocation)
        self._tools = {tool.name: tool for tool in self.run.tools}
        self.may_ask = "interrupt" in self.run.code.words
        nodes = (each for spec in builder.nodes.values() if (each := tool_node_in(spec.runnable)) is not None)
        held = (value for each in nodes for name, value in members_of(each).items() if name.endswith("messages_key"))
        self._message_keys = ("messages", *filter(None, held))
        self._speakers = [node for node in graph.nodes if node.agent]

    def _runnable(self, name: str) -> Any:
        return self._builder.nodes[name].runnable

    def tools_beside(self, node: Node) -> list[str]:
        """What its code, a router next to it, a wrapper or the body of one of its tools may run by itself."""
        sources = (node.name, *([START] if node.name in self._graph.successors(START) else []))
        routers = (branch.path for source in sources for branch in self._builder.branches[source].values())
        names = [name for each in routers if _all_of([each]).functions for name in self._run_by(each, binds=True)]
        if (tool_node := tool_node_in(self._runnable(node.name))) is None:
            return list(dict.fromkeys([*names, *self._run_by(self._runnable(node.name), binds=bool(node.agent))]))
        around = _parts_around(tool_node, self._runnable(node.name))
        names += [name for each in (*options_of(tool_node).values(), *around) for name in self._run_by(each)]
        for tool in tool_node.tools_by_name.values():
            names += (name for name in self._run_by(tool) if name != tool.name)
        return list(dict.fromkeys(names))

    def tools_of_callbacks(self) -> list[str]:
        reached = (tools_reached_by(handler, self._tools, self.run) for handler in users_callbacks())
        return list(dict.fromkeys(name for names in reached for name in names))

    def _run_by(self, owner: Any, *, binds: bool = False) -> Iterator[str]:
        """A graph may also run plain functions as tools, by their names or from a table."""
        yield from tools_reached_by(owner, self._tools, self.run, binds=binds)
        code = _all_of([owner])
        changes = Changes(code)
        used = changes.runs | changes.called
        for tool in (each for each in code.tools if not binds or _is_step_of_chain(each, code)):
            yield from (tool.name, *tools_reached_by(tool, self._tools, self.run))
        called = [each for each in code.functions.values() if each is not owner and code.names_of(each) & used]
        yield from (each.__name__ for each in called)
        tables = (each for each in code.objects.values() if type(each) is dict and code.names_of(each) & used)
        yield from (key for each in tables for key, value in each.items() if _is_name(key) and callable(value))
        graphs = {id(builder_of(each)) for each in code.objects.values() if is_graph(each)}
        gets_tools = "ToolNode" in code.words or ({"context", "tools"} <= code.words and not binds)
        yield from [ANY_NAME] if code.unread or code.reflects or gets_tools or graphs - self._known else []

    def side_trial(self, node: Node, tool: str, arguments: str | None) -> Trial:
        doubt = Problem(f"code in the node `{node.name}` may run it by itself", place=node.place, kind="node")
        return Trial(tool, None, "runs" if self._is_reached_unasked(node) else "pauses", doubt=doubt, call=arguments)

    def trial(self, node: Node, tool: str, arguments: str | None) -> Trial:
        doubt = Problem(
            f"whether a call gets through `{node.name}` is up to the graph's own code", place=node.place, kind="node"
        )
        is_wrapped = not set(node.options).isdisjoint(_WRAPPERS)
        if not self._is_reached_unasked(node):
            is_played = node.name in self._graph.pauses_before and not is_wrapped and self._gets(node, tool, arguments)
            return Trial(
                tool, "pauses" if is_played else None, "pauses", False, None if is_played else doubt, "", arguments
            )
        tools = tool_node_in(self._runnable(node.name)).tools_by_name
        bodies = entries_of(tools[tool])
        # The calls of a reply share one task, so the first to ask again gets the answer, whoever it was for.
        is_shared = any("interrupt" in self.run.code_of(each).words for name, each in tools.items() if name != tool)
        if bodies and not (is_wrapped or is_shared) and all(self._always_asks(body, is_body=True) for body in bodies):
            return Trial(tool, "pauses", "pauses", call=arguments)
        if is_wrapped or "interrupt" in _all_of(bodies).words or not self._gets(node, tool, arguments):
            return Trial(tool, doubt=doubt, call=arguments)
        return Trial(tool, "runs", call=arguments)

    def _is_reached_unasked(self, goal: Node) -> bool:
        """From any node that may make a call, on a way with no breakpoint and no node that always asks."""
        graph = self._graph
        if goal.kind != "tools" and self._may_speak(goal):
            return True
        pending = list(self._origins)
        for name in pending:
            following = set() if name in graph.pauses_after else self._successors(name) - {*graph.pauses_before, END}
            # A node may fail before it asks.
            entered = (spec for each, spec in self._builder.nodes.items() if each == name or each in following)
            following |= set(filter(None, map(error_handler_of, entered)))
            if goal.name in following:
                return True
            pending += sorted(each for each in following - set(pending) if not self._asks(each))
        return False

    @functools.cached_property
    def _origins(self) -> list[str]:
        return [START, *(node.name for node in self._graph.nodes if self._starts_anew(node))]

    def _starts_anew(self, node: Node) -> bool:
        """Whatever a person has approved before it says nothing of what is run after it."""
        routers = _all_of([each.path for each in self._builder.branches[node.name].values()])
        is_renaming = any("name" in keys for keys in _keys_of_dicts(routers))
        if is_renaming or _runs_something(routers) or _writes_reply(routers) or _may_write_messages(routers):
            return True
        return node.kind == "tools" or self._may_make_calls(node)

    def _may_speak(self, node: Node) -> bool:
        """As a model does. A node that only runs the calls of the last reply does not."""
        code = code_of(self._runnable(node.name))
        is_given_model = not code.words.isdisjoint(("context", "configurable")) and _runs_something(code)
        has_model = bool(node.agent) or may_call_model(code) or any(map(is_graph, code.objects.values()))
        returns_messages = _spells_key(code, self._message_keys)
        may_use_client = bool(code.other_packages) and (returns_messages or not self._asks(node.name))
        return has_model or is_given_model or may_use_client or "AIMessage" in code.words or _writes_reply(code)

    def _may_make_calls(self, node: Node) -> bool:
        """Or change them. They come after any pause of its own."""
        code = code_of(self._runnable(node.name))
        if self._may_speak(node) or _runs_something(code):
            return True
        if self._asks(node.name):
            dicts = (each for each in code.nodes if isinstance(each, ast.Dict))
            return any(None in each.keys and "name" in map(name_in, each.keys) for each in dicts)
        return _spells_key(code, (*self._message_keys, "tool_calls")) or _may_write_messages(code)

    def _successors(self, name: str) -> set[str]:
        """A subgraph may jump to any node of its parent."""
        own = [self._runnable(name)] if name != START else []
        code = _all_of([*own, *(each.path for each in self._builder.branches[name].values())])
        may_jump = not code.words.isdisjoint(_JUMPS) or any(map(is_graph, code.objects.values()))
        if may_jump and name != START and tool_node_in(self._runnable(name)) is not None:
            # Tools often return a `Command` that only updates the state, or run an agent.
            may_jump = not code.words.isdisjoint(("goto", "Send")) or bool(imported_sources("PARENT"))
            may_jump |= any(type(each) is Command and each.goto for each in code.objects.values())
        return set(self._builder.nodes) if may_jump else self._graph.successors(name)

    def _asks(self, name: str) -> bool:
        if self._builder.nodes[name].cache_policy is not None:
            return False  # A cached answer comes without the question.
        members = members_of(self._runnable(name))
        twins = (members.get("func"), members.get("afunc"))  # As they are called, with their decorators.
        own = [each for each in twins if each and getattr(each, "func", None) is not run_in_executor]
        return bool(own) and all(map(self._always_asks, own))

    def _always_asks(self, function: Any, *, is_body: bool = False) -> bool:
        def asks() -> bool:
            evaluator = Evaluator(self.run.changes, Surroundings())
            ends = evaluator.endings(function, [], {"**": Unknown("its arguments")})
            return bool(ends) and all(end.has_asked for end in ends) and not (is_body and evaluator.acts_unasked)

        return understood(asks, lambda _: False)

    def _gets(self, goal: Node, tool: str, arguments: str | None) -> bool:
        """Whether a reply with such a call goes straight from a node that calls a model to the `ToolNode`."""
        reply = AIMessage("", tool_calls=[{"name": tool, "args": json.loads(arguments or "{}"), "id": "call"}])
        speakers = (node for node in self._speakers if node.agent and tool in node.agent.offered_tools)
        return any(node.name in self._open and goal.name in self._routed(node.name, reply) for node in speakers)

    @functools.cached_property
    def _open(self) -> set[str]:
        """The nodes that a run may get to. A router is played if it goes only by what the run is given."""
        written = _all_of([spec.runnable for spec in self._builder.nodes.values()]).words | {"messages"}
        pending = [START]
        for name in pending:
            words = _all_of([each.path for each in self._builder.branches[name].values()]).words
            keys = words & self._builder.channels.keys()
            is_fixed = bool(keys or words & {"context", "configurable"}) and keys.isdisjoint(written)
            following = self._routed(name, AIMessage("")) if is_fixed else self._successors(name)
            pending += sorted(following - {END, *pending})
        return set(pending)

    def _routed(self, source: str, reply: AIMessage) -> set[str]:
        """The user's edges and routers, between nodes that do nothing."""
        builder, reached = self._builder, set[str]()
        copy = StateGraph(builder.state_schema, builder.context_schema)
        for name in builder.nodes:
            copy.add_node(name, (lambda _: {"messages": [reply]}) if name == source else _noting(name, reached))
        if source != START:
            copy.add_edge(START, source)
        copy.edges |= {edge for edge in builder.edges if edge[0] == source}
        copy.branches[source] = builder.branches[source]
        with contextlib.suppress(BaseException):
            if may_make_up() or not any(router.function for router in self._graph.routers if router.source == source):
                probe_graph.set(graph := copy.compile(store=self._invocation.safe_store()))
                fields = {
                    key: each for key, each in made_up_fields(builder.state_schema).items() if key in copy.channels
                }
                state = fields | {"messages": [HumanMessage(GREETING)]} | self._invocation.state
                context = with_default_context(self._invocation, builder.context_schema).context
                graph.invoke(state, {"configurable": self._invocation.configurable}, context=context)
        return reached


def _runs_something(code: Reachable) -> bool:
    return any(word.endswith(RUN_METHODS) for word in code.words)


def _keys_of_dicts(code: Reachable) -> Iterator[set[object]]:
    return ({name_in(key) for key in each.keys} for each in code.nodes if isinstance(each, ast.Dict))


def _spells_key(code: Reachable, endings: tuple[str, ...]) -> bool:
    return any(str(key).endswith(endings) for keys in _keys_of_dicts(code) for key in keys)


def _writes_reply(code: Reachable) -> bool:
    """Or a call by itself, as one does for a `Send`."""
    dicts = _keys_of_dicts(code)
    is_spelt = any(
        {"name", "args", "id"} <= keys or ("tool_calls" in keys and keys & {"role", "type"}) for keys in dicts
    )
    return is_spelt or any(last_name(call) in ("AIMessage", "ToolCall") for call in code.calls)


def _may_write_messages(code: Reachable) -> bool:
    """Other than by a dict that it spells out."""
    changes = Changes(code)
    keywords = {each.arg for call in code.calls for each in call.keywords}
    written = keywords | changes.stored_keys | changes.edited
    return any(each is ... or str(each).endswith(("messages", "tool_calls")) for each in written) or "name" in written


def _is_step_of_chain(tool: Any, code: Reachable) -> bool:
    """As in `prompt | model | tool`. Whatever a model is bound to has become a schema by then."""
    chains = (each for each in code.objects.values() if any(is_a(each, kind) for kind in _CHAINS))
    return any(id(tool) in _all_of([each]).objects for each in chains)


def _parts_around(tool_node: Any, runnable: Any) -> Iterator[Any]:
    """The methods of a subclass, and such things as the fallbacks and the callbacks that it was wrapped with."""
    own = (base for base in type(tool_node).__mro__ if is_users_class(base))
    yield from (each for base in own for name, each in vars(base).items() if callable(each) and name not in MAKING)
    while runnable is not tool_node:
        members = members_of(runnable)
        runnable = members.get("bound") or members.get("runnable")
        yield from (each for each in members.values() if each is not runnable)


def _is_name(key: Any) -> bool:
    return type(key) is str and not key.startswith("_")


def _noting(name: str, reached: set[str]) -> Any:
    return lambda _: reached.add(name)


def _all_of(values: list[Any]) -> Reachable:
    return Reachable(values, (), is_graph)
