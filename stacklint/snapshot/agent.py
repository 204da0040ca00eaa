"""An agent in three views: declared, assembled and sent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from stacklint.snapshot.backend import Backend
from stacklint.snapshot.context import Context
from stacklint.snapshot.facts import Fact
from stacklint.snapshot.middleware import Middleware
from stacklint.snapshot.model import Model
from stacklint.snapshot.place import Place
from stacklint.snapshot.problem import Problem
from stacklint.snapshot.profile import Lookup, Profile
from stacklint.snapshot.request import Probe, Request
from stacklint.snapshot.safety import Safety
from stacklint.snapshot.subagent import Delegation
from stacklint.snapshot.tool import Tool

Access = Literal["open", "approval", "sometimes", "absent"]
AgentKind = Literal["deep", "plain", "declarative", "opaque", "remote"]
"""`create_deep_agent`, `create_agent`, a subagent spec, any other runnable, or an async subagent on a server."""


@dataclass(frozen=True)
class Declared:
    """The user's own arguments, before the library merged or dropped any."""

    keys: tuple[str, ...] = ()
    """The arguments that were passed, or the keys of a subagent's spec."""
    system_prompt: str | None = None
    middleware: tuple[Middleware, ...] = ()
    tools: tuple[Tool, ...] = ()


@dataclass(frozen=True)
class Agent:
    route: tuple[str, ...]
    """The names from the root down to this agent."""
    kind: AgentKind
    place: Place
    """The call or spec that holds its arguments. The automatic subagent has its parent's."""
    order: int
    """Its position among registrations, lookups and builds."""
    declared: Declared = Declared()
    delegation: Delegation | None = None
    subagents: tuple["Agent", ...] = ()
    model: Model | None = None
    profile: Profile = Profile()
    profile_lookup: Lookup | None = None

    assembled: bool = False
    """False if construction crashed, or if it is no agent that we can look into."""
    middleware: tuple[Middleware, ...] = ()
    supplied_tools: tuple[Tool, ...] = ()
    """Every tool from middleware and `tools=`, before equal names are dropped."""
    system_prompt: str = ""
    """As `create_agent` got it."""
    state_keys: tuple[str, ...] = ()
    backend: Backend | None = None
    """The backend of its file tools."""
    safety: Safety = Safety()
    context: Context = Context()
    refuses_late_system_message: bool = False
    has_checkpointer: bool = False
    """It has one, or a graph that runs it has."""
    has_store: bool = False
    served: bool = False
    """A `langgraph.json` lists it, so the server supplies a checkpointer and a store."""
    invoked: Literal["sync", "async"] | None = None
    """How the target began to run it or its root, if it did."""

    probe: Probe = Probe()
    unknown: dict[Fact, Problem] = field(default_factory=dict)
    """Each fact that could not be had, and why. A rule that reads one is skipped for this agent."""

    def knows(self, fact: Fact) -> bool:
        return fact not in self.unknown

    @property
    def name(self) -> str:
        return self.route[-1]

    @property
    def parent_name(self) -> str | None:
        return self.route[-2] if len(self.route) > 1 else None

    @property
    def automatic(self) -> bool:
        return self.delegation is not None and self.delegation.automatic

    @property
    def request(self) -> Request | None:
        return self.probe.request

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """The registered tools by name. Middleware may still hide some from the model."""
        return {tool.name: tool for tool in self.supplied_tools}

    @cached_property
    def offered_tools(self) -> tuple[str, ...]:
        """The names in the request. Without a request: the registered ones that nothing is known to hide."""
        if self.request:
            return self.request.tool_names
        hidden = set(self.profile.excluded_tools.entries)
        if self.backend and (self.backend.default or self.backend).kind not in ("shell", "sandbox"):
            hidden.add("execute")
        return tuple(name for name in self.tools if name not in hidden)

    @property
    def user_middleware(self) -> tuple[Middleware, ...]:
        return tuple(layer for layer in self.middleware if layer.origin in ("user", "replacement"))

    def layer(self, name: str) -> Middleware | None:
        return next((layer for layer in self.middleware if layer.name == name), None)

    def layers_of(self, library_class: str) -> tuple[Middleware, ...]:
        return tuple(layer for layer in self.middleware if layer.is_a(library_class))

    def access(self, tool: str) -> Access:
        """Whether the model can call a tool without asking. `sometimes` is a gate that depends on the arguments."""
        if tool not in self.offered_tools:
            return "absent"
        gate = self.safety.gate(tool)
        return "open" if gate is None else "sometimes" if gate.conditional else "approval"

    def route_to(self, *tool: str) -> str:
        return " -> ".join((*self.route, *tool))

    def walk(self) -> Iterator["Agent"]:
        """This agent and all below it, parents first."""
        yield self
        for subagent in self.subagents:
            yield from subagent.walk()
