"""A LangGraph graph that the user has compiled, or has had `create_react_agent` compile."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from stacklint.snapshot.agent import Agent
from stacklint.snapshot.hooks import Function
from stacklint.snapshot.particulars import Particulars
from stacklint.snapshot.place import Place
from stacklint.snapshot.tool import Tool

START, END = "__start__", "__end__"


@dataclass(frozen=True)
class StateKey:
    name: str
    reducer: str = ""
    """Its dotted name, such as `operator.add`. Without one, a write replaces the value, and two at once fail."""
    reducer_function: Function | None = None
    """If the user wrote it."""


@dataclass(frozen=True)
class Wiring:
    """What the source of a node's or a router's function does not show."""

    state_parameter: str = ""
    constants: dict[str, str] = field(default_factory=dict)
    """The closure variables, arguments of a partial and attributes such as `self.key` that name a node or a key."""
    wrappers: tuple[Function, ...] = ()
    """What the user's own decorators put around the function."""
    is_overridden: bool = False
    """It is a method of a base class, and the object's own class replaces others that it may call."""


@dataclass(frozen=True)
class Node:
    name: str
    place: Place
    """The call that added it."""
    kind: Literal["function", "tools", "graph", "other"]
    """A function, a `ToolNode`, a compiled graph or agent, or any other runnable."""
    function: Function | None = None
    """If the user wrote it."""
    runs: tuple[str, ...] = ()
    """The names of the target's graphs and root agents that it is, or that its code or its tools name."""
    input_keys: tuple[str, ...] = ()
    """What it is given of the state. For a graph, its own input keys."""
    output_keys: tuple[str, ...] = ()
    """What a graph hands back."""
    destinations: tuple[str, ...] = ()
    """Where it declares that its `Command` may go."""
    is_deferred: bool = False
    is_cached: bool = False
    tools: tuple[Tool, ...] = ()
    """What a `ToolNode` runs."""
    options: tuple[str, ...] = ()
    """The keywords that a `ToolNode` was given, unless as None; and `wrapped`, if it has a retry or the like."""
    agent: Agent | None = None
    """The node as an agent, if it calls a model. A `ToolNode` that no such node leads to has one for its trials."""
    wiring: Wiring = Wiring()
    handles_errors: bool = False
    """It has an error handler, or it is a `ToolNode` whose settings or subclass decide what becomes of an error."""


@dataclass(frozen=True)
class Edge:
    sources: tuple[str, ...]
    """With more than one, the target waits for them all."""
    target: str
    place: Place


@dataclass(frozen=True)
class Router:
    """A conditional edge."""

    source: str
    place: Place
    name: str
    """The dotted name of its function."""
    function: Function | None = None
    """If the user wrote it."""
    targets: dict[str, str] | None = None
    """The node for each result, by that result as JSON. None if the result itself names the node."""
    wiring: Wiring = Wiring()
    declared: tuple[str, ...] = ()
    """The strings of the `Literal` that it is annotated to return."""
    gives_list: bool = False
    """It is annotated to return a list, and never one name."""
    has_own_schema: bool = False
    """Its parameter is annotated with a class of state, so it gets only the keys of that."""


@dataclass(frozen=True)
class Graph:
    name: str
    place: Place
    """The call that compiled it."""
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    routers: tuple[Router, ...] = ()
    keys: tuple[StateKey, ...] = ()
    input_keys: tuple[str, ...] = ()
    output_keys: tuple[str, ...] = ()
    schema: Place | None = None
    """The class of its state, if the user wrote it."""
    context_schema: str = ""
    pauses_before: tuple[str, ...] = ()
    pauses_after: tuple[str, ...] = ()
    has_checkpointer: bool = False
    """It has one, or a graph that runs it has."""
    served: bool = False
    takes_any_key: bool = False
    """Its state is a plain `dict`, or another value that is written whole."""
    is_prebuilt: bool = False
    """`create_react_agent` has made it."""
    is_assumed: bool = False
    """It was built after an argument or a step had been made up, so a real run may add more to it."""
    particulars: Particulars | None = None
    """Only for a lock or a diff."""

    def node(self, name: str) -> Node | None:
        return next((node for node in self.nodes if node.name == name), None)

    def key(self, name: str) -> StateKey | None:
        return next((key for key in self.keys if key.name == name), None)

    @property
    def agents(self) -> Iterator[Agent]:
        return (node.agent for node in self.nodes if node.agent)

    def with_agents(self, change: Callable[[Agent], Agent | None]) -> "Graph":
        return replace(self, nodes=tuple(replace(node, agent=node.agent and change(node.agent)) for node in self.nodes))

    def targets_of(self, router: Router) -> tuple[str, ...]:
        """Without a map, it may lead anywhere."""
        anywhere = (*(node.name for node in self.nodes), END)
        return tuple(dict.fromkeys(router.targets.values())) if router.targets is not None else anywhere

    def successors(self, name: str) -> set[str]:
        """The nodes that may follow one: by an edge, a router or a declared destination."""
        node = self.node(name)
        routed = (each for router in self.routers if router.source == name for each in self.targets_of(router))
        return {
            *(edge.target for edge in self.edges if name in edge.sources),
            *routed,
            *(node.destinations if node else ()),
        }
