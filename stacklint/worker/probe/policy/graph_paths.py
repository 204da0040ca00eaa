"""The ways through a graph of the user's own on which no person is asked, as far as its source shows."""

import ast
import functools
from collections.abc import Iterator
from typing import Any

from langgraph.graph import END, START
from langgraph.types import Command

from stacklint.snapshot import Graph, Node
from stacklint.syntax.scopes import last_name
from stacklint.worker.describe.graph import error_handler_of, tool_node_in
from stacklint.worker.probe.nodes import code_of, may_call_model
from stacklint.worker.probe.policy.graph_replies import ANY_ARGUMENTS, asks_about, ends_chosen, messages_added, twins_of
from stacklint.worker.probe.proof.call_inputs import Calls
from stacklint.worker.probe.proof.callbacks import users_callbacks
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.function_facts import name_in
from stacklint.worker.probe.proof.hooks import understood
from stacklint.worker.probe.proof.reachable import Reachable, is_graph
from stacklint.worker.probe.proof.root_code import RUN_METHODS
from stacklint.worker.probe.proof.run_code import RunCode
from stacklint.worker.probe.proof.statements import Evaluator
from stacklint.worker.probe.rebuild import Invocation, with_default_context
from stacklint.worker.source.code import imported_sources
from stacklint.worker.source.functions import is_users, members_of

_JUMPS = ("Command", "Send")


class GraphCode(RunCode):
    def __init__(self, builder: Any, invocation: Invocation) -> None:
        routers = [branch.path for own in builder.branches.values() for branch in own.values()]
        invocation = with_default_context(invocation, builder.context_schema)
        nodes = [spec.runnable for spec in builder.nodes.values()]
        self._parts = [*nodes, *routers, invocation.context, *users_callbacks()]
        super().__init__(self.code.tools, invocation, frozenset(), is_graph)

    @functools.cached_property
    def code(self) -> Reachable:
        return all_of(self._parts)


class GraphPaths:
    def __init__(self, graph: Graph, builder: Any, run: GraphCode) -> None:
        self._graph, self._builder, self._run = graph, builder, run
        nodes = (each for spec in builder.nodes.values() if (each := tool_node_in(spec.runnable)) is not None)
        held = (value for each in nodes for name, value in members_of(each).items() if name.endswith("messages_key"))
        self._message_keys = ("messages", *filter(None, held))
        self.successors = functools.cache(self._successors)

    def _runnable(self, name: str) -> Any:
        return self._builder.nodes[name].runnable

    def is_reached_unasked(self, goal: Node, calls: Calls | None = None) -> bool:
        """From any node that may make a call, on a way with no breakpoint and no node that always asks."""
        graph = self._graph
        if goal.kind != "tools" and self._may_speak(goal):
            return True
        reviews = functools.cache(lambda name: self._asks_about(name, calls))
        pending = [name for name in self._origins if not reviews(name)]
        for name in pending:
            following = set() if name in graph.pauses_after else self._taken(name, calls) - {*graph.pauses_before, END}
            # A node may fail before it asks.
            entered = (spec for each, spec in self._builder.nodes.items() if each == name or each in following)
            following |= set(filter(None, map(error_handler_of, entered)))
            if goal.name in following:
                return True
            pending += sorted(each for each in following - set(pending) if not (self._asks(each) or reviews(each)))
        return False

    def _taken(self, name: str, calls: Calls | None) -> set[str]:
        """The successors that are left if the node has added a reply with such a call."""
        every = self.successors(name)
        if calls is None or name != self._only_speaker or every != self._graph.successors(name):
            return every
        chosen = ends_chosen(self._builder, name, calls, self._run.changes)
        return every if chosen is None else chosen

    def _asks_about(self, name: str, calls: Calls | None) -> bool:
        """The node gets nothing but the replies of the model, and asks whenever one holds such a call."""
        if calls is None or not self._only_speaker or name == self._only_speaker or name not in self._builder.nodes:
            return False
        before = {each for each in (START, *self._builder.nodes) if each != name and name in self.successors(each)}
        code, spec = code_of(self._runnable(name)), self._builder.nodes[name]
        is_renaming = any("name" in keys for keys in _keys_of_dicts(code))
        may_edit = is_renaming or _spells_key(code, ("tool_calls",)) or _may_write_messages(code)
        if before != {self._only_speaker} or may_edit or _runs_something(code) or spec.cache_policy is not None:
            return False
        node = self._graph.node(name)
        is_plain = node is not None and not (self._may_route_other_calls(node) or self._may_speak(node))
        return is_plain and asks_about(spec, calls, self._run.changes)

    @functools.cached_property
    def _only_speaker(self) -> str | None:
        """The node that adds each reply that a `ToolNode` may get, as the last message."""
        builder, changes = self._builder, self._run.changes
        speakers = [node for node in self._graph.nodes if node.kind != "tools" and self._may_speak(node)]
        speakers = [node for node in speakers if not self._leaves_messages_alone(node.name)]
        if len(speakers) != 1 or not (node := speakers[0]).agent:
            return None
        sources = [start for start, _ in builder.edges] + [name for name, own in builder.branches.items() for _ in own]
        may_fork = len(sources) > len(set(sources)) or bool(builder.waiting_edges) or "Send" in self._run.code.words
        if may_fork or set(self._message_keys) != {"messages"} or self._may_route_other_calls(node):
            return None
        is_reduced_by_user = is_users(getattr(builder.channels.get("messages"), "operator", None))
        adds_chunk = not code_of(self._runnable(node.name)).words.isdisjoint(("stream", "astream"))
        is_plain = not (is_reduced_by_user or adds_chunk) and messages_added(self._runnable(node.name), changes) == {1}
        return node.name if is_plain else None

    def _leaves_messages_alone(self, name: str) -> bool:
        runnable = self._runnable(name)
        return messages_added(runnable, self._run.changes) == {0} and not _may_write_messages(code_of(runnable))

    @functools.cached_property
    def _origins(self) -> list[str]:
        return [START, *(node.name for node in self._graph.nodes if self._starts_anew(node))]

    def _starts_anew(self, node: Node) -> bool:
        """Whatever a person has approved before it says nothing of what is run after it."""
        return self._may_route_other_calls(node) or node.kind == "tools" or self._may_make_calls(node)

    def _may_route_other_calls(self, node: Node) -> bool:
        """Whether its router may pass on other calls than those that the node has left."""
        routers = all_of([each.path for each in self._builder.branches[node.name].values()])
        is_renaming = any("name" in keys for keys in _keys_of_dicts(routers))
        return is_renaming or _runs_something(routers) or _writes_reply(routers) or _may_write_messages(routers)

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
        code = all_of([*own, *(each.path for each in self._builder.branches[name].values())])
        may_jump = not code.words.isdisjoint(_JUMPS) or any(map(is_graph, code.objects.values()))
        if may_jump and name != START and tool_node_in(self._runnable(name)) is not None:
            # Tools often return a `Command` that only updates the state, or run an agent.
            may_jump = not code.words.isdisjoint(("goto", "Send")) or bool(imported_sources("PARENT"))
            may_jump |= any(type(each) is Command and each.goto for each in code.objects.values())
        return set(self._builder.nodes) if may_jump else self._graph.successors(name)

    def _asks(self, name: str) -> bool:
        if self._builder.nodes[name].cache_policy is not None:
            return False  # A cached answer comes without the question.
        own = twins_of(self._runnable(name))
        return bool(own) and all(map(self.always_asks, own))

    def always_asks(self, function: Any, *, is_body: bool = False) -> bool:
        def asks() -> bool:
            evaluator = Evaluator(self._run.changes, Surroundings())
            ends = evaluator.endings(function, [], ANY_ARGUMENTS)
            return bool(ends) and all(end.has_asked for end in ends) and not (is_body and evaluator.acts_unasked)

        return understood(asks, lambda _: False)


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
    keywords = {each.arg for call in code.calls if last_name(call) != "ToolMessage" for each in call.keywords}
    written = keywords | changes.stored_keys | changes.edited
    return any(each is ... or str(each).endswith(("messages", "tool_calls")) for each in written) or "name" in written


def all_of(values: list[Any]) -> Reachable:
    return Reachable(values, (), is_graph)
