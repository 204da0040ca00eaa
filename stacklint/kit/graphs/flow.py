"""Which nodes run in the same step, and which lead to which.

A run is followed two branches at a time, from each fork. Both move one node in each step, as LangGraph moves them.
They end where they meet, at an edge that waits for nodes of other steps, and at a deferred node.
"""

import ast
import itertools
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from stacklint.kit.graphs.code import UNKNOWN, Item, code_behind
from stacklint.kit.graphs.reading import Reading, reading_of, tools_of
from stacklint.kit.graphs.results import Choice, Result, Target, choices_of, go_together
from stacklint.snapshot import Graph, Node, Place, Snapshot
from stacklint.snapshot.graph import END, START, Router


@dataclass(frozen=True)
class Step:
    source: str
    target: str
    place: Place
    chosen: Target | None = None
    """Where a router or a `goto` names it, if that can be read."""
    is_static: bool = False

    @property
    def is_sent(self) -> bool:
        return self.chosen is not None and self.chosen.payload is not None


Exit = list[tuple[Step, ...]]
"""An edge, a router or the node's own `goto`. Each time, one of its alternatives is taken."""


@dataclass(frozen=True)
class Branch:
    steps: tuple[Step, ...]
    has_choice: bool = False
    """After the fork, it has taken one of several ways."""

    @property
    def node(self) -> str:
        return self.steps[-1].target


def flow_of(graph: Graph, snapshot: Snapshot) -> "Flow":
    flows: dict[str, Flow] = vars(snapshot).setdefault("_graph_flows", {})
    return flows.setdefault(graph.name, Flow(reading_of(graph, snapshot)))


def path_map(router: Router) -> dict[object, str] | None:
    results = ((json.loads(result), target) for result, target in (router.targets or {}).items())
    return {str(result) if isinstance(result, list | dict) else result: target for result, target in results} or None


class Flow:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._graph = reading, reading.graph
        self._names = {node.name for node in self._graph.nodes}
        self.deferred = {node.name for node in self._graph.nodes if node.is_deferred}

    @cached_property
    def exits(self) -> dict[str, list[Exit]]:
        found: dict[str, list[Exit]] = {name: [] for name in (START, *(node.name for node in self._graph.nodes))}
        for edge in self._graph.edges:
            if len(edge.sources) == 1 and edge.target != END:
                found[edge.sources[0]].append([(Step(edge.sources[0], edge.target, edge.place, is_static=True),)])
        for router in self._graph.routers:
            found[router.source].append(self.ways_of(router))
        for node in self._graph.nodes:
            found[node.name] += [gotos] if any(gotos := self.gotos_of(node)) else []
        return found

    def ways_of(self, router: Router) -> Exit:
        code, targets = code_behind(router, self._reading.snapshot), path_map(router)
        choices = [choice for each in code.body.returned for choice in choices_of(code, each)] if code else []
        ways = [self._steps(router.source, choice, router.place, targets) for choice in choices]
        if not choices or _has_unknown(choices):
            ways += self._unread_ways(router, choices, named={step.target for way in ways for step in way})
        return _distinct(ways)

    def _unread_ways(self, router: Router, choices: list[Choice], named: set[str]) -> Exit:
        """Any one target of its map. A list that is computed may hold all of those that the code does not name."""
        names = list(dict.fromkeys((router.targets or {}).values()))
        ways: Exit = [(Step(router.source, each, router.place),) for each in names] or [()]
        unread = (each for choice in choices for each in choice if each.constant is UNKNOWN)
        if many := next((each for each in unread if _may_hold_any(each.item, router)), None):
            chosen = replace(many, is_each=True)
            ways.append(
                tuple(Step(router.source, each, router.place, chosen) for each in names if each not in {*named, END})
            )
        return [way for way in ways if way] or [()]

    def gotos_of(self, node: Node) -> Exit:
        """An empty alternative is a result without `goto`, or with one that cannot be read."""
        results = self._reading.results(node)
        choices = [choice for result in results for choice in result.choices]
        ways = [self._steps(node.name, choice) for choice in choices]
        if _has_unknown(choices) or self._may_hide_a_goto(node, results):
            ways += [(Step(node.name, each, node.place),) for each in node.destinations]
        return _distinct(ways if node.name in self._reading.code else [*ways, ()])

    def _may_hide_a_goto(self, node: Node, results: list[Result]) -> bool:
        if node.kind == "graph":
            return any(tool.definition is None for inner in self._reading.inner(node) for tool in tools_of(inner))
        code = self._reading.code.get(node.name)
        bases = (base for result in results if not result.is_command for base in result.update.bases)
        return code is None or not all(map(code.is_state, bases))

    def _steps(
        self, source: str, choice: Choice, place: Place | None = None, targets: dict[object, str] | None = None
    ) -> tuple[Step, ...]:
        names = (
            (targets.get(each.constant) if targets and not each.payload else each.constant, each) for each in choice
        )
        known = ((str(name), each) for name, each in names if name == END or name in self._names)
        return tuple(Step(source, name, place or each.written.place(), each) for name, each in known)

    def steps_from(self, name: str) -> Iterator[Step]:
        return (step for ways in self.exits[name] for way in ways for step in way if step.target != END)

    def reached_from(self, start: str, avoiding: Collection[str] = (), *, waiting: bool = True) -> dict[str, Step]:
        """Each node that may run after one, with a step that leads to it. A node to avoid is reached, but not left."""
        found: dict[str, Step] = {}
        pending = [start]
        for name in pending:
            joins = (edge for edge in self._graph.edges if waiting and len(edge.sources) > 1 and name in edge.sources)
            for step in (*self.steps_from(name), *(Step(name, edge.target, edge.place) for edge in joins)):
                if step.target not in found and step.target != END:
                    found[step.target] = step
                    pending += [] if step.target in avoiding else [step.target]
        return found

    def before(self, name: str) -> list[Node]:
        """The nodes that may have run earlier. In a loop, the node is one of them."""
        return [node for node in self._graph.nodes if name in self._after[node.name]]

    @cached_property
    def _after(self) -> dict[str, dict[str, Step]]:
        return {name: self.reached_from(name) for name in self._names}

    def always_leads(self, start: str, goal: str) -> bool:
        """Whether no way from a node ends before it gets to another."""
        sure = set(self._names)
        while doubtful := {name for name in sure - {goal} if not self._goes_on(name, sure)}:
            sure -= doubtful
        return start in sure

    def _goes_on(self, name: str, goals: set[str]) -> bool:
        return any(all(any(step.target in goals for step in way) for way in ways) for ways in self.exits[name])

    def forks(self) -> Iterator[tuple[Step, Step]]:
        """Each two steps that one node may take at once. Several `Send`s from one expression are one step, twice."""
        for name in (START, *self.reached_from(START)):
            exits = self.exits[name]
            for way in (way for ways in exits for way in ways):
                yield from ((step, step) for step in way if step.chosen and step.chosen.is_sent_repeatedly)
                for one, other in itertools.combinations(way, 2):
                    if one.chosen and other.chosen and go_together(one.chosen, other.chosen):
                        yield one, other
            # Two that both choose may do so by the same test.
            for ways, others in itertools.combinations(exits, 2):
                if 1 in (len(ways), len(others)):
                    yield from itertools.product(itertools.chain(*ways), itertools.chain(*others))

    @cached_property
    def side_by_side(self) -> list[tuple[Branch, Branch]]:
        """Each two branches whose last nodes run in one step, the nearest to their fork first."""
        found, seen = [], set()
        pending = [(Branch((one,)), Branch((other,))) for one, other in self.forks()]
        for one, other in pending:
            is_merged = one.node == other.node and not (one.steps[-1].is_sent or other.steps[-1].is_sent)
            key = (one.steps[0].source, one.steps[-1].source, one.node, one.has_choice, other.node, other.has_choice)
            if is_merged or key in seen or {one.node, other.node} & {END, *self.deferred}:
                continue
            seen.add(key)
            found.append((one, other))
            if one.node != other.node:
                pending += itertools.product(self._continued(one), self._continued(other))
        return found

    def _continued(self, branch: Branch) -> list[Branch]:
        last = branch.steps[-1]
        siblings = {step.target for step in self.steps_from(last.source) if step.is_static and last.is_static}
        # An edge that waits only for nodes of this step fires at once.
        joins = (edge for edge in self._graph.edges if len(edge.sources) > 1 and branch.node in edge.sources)
        ready: list[Exit] = [
            [(Step(branch.node, each.target, each.place),)] for each in joins if siblings >= {*each.sources}
        ]
        return [
            replace(branch, steps=(*branch.steps, step), has_choice=branch.has_choice or len(ways) > 1)
            for ways in (*self.exits[branch.node], *ready)
            for step in itertools.chain(*ways)
            if step.target != branch.steps[0].source
        ]


def _may_hold_any(item: Item, router: Router) -> bool:
    """Not one item of a written list, not a list from a table, and not what a filter has left."""
    around = item.value.parent
    is_filtered = any(loop.ifs for loop in getattr(around, "generators", ()))
    is_one = isinstance(around, ast.List) and not item.is_spread
    is_from_table = isinstance(item.value.node, ast.Subscript) and not isinstance(item.value.node.slice, ast.Constant)
    return (item.repeats or item.is_spread or router.gives_list) and not (is_filtered or is_one or is_from_table)


def _has_unknown(choices: list[Choice]) -> bool:
    return any(target.constant is UNKNOWN for choice in choices for target in choice)


def _distinct(ways: Exit) -> Exit:
    def key(way: tuple[Step, ...]) -> object:
        return tuple((step.target, step.chosen if step.is_sent else None) for step in way)

    first: dict[object, tuple[Step, ...]] = {}
    for way in ways:
        first.setdefault(key(way), way)
    return list(first.values())
