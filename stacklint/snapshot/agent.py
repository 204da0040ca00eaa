"""An agent in three views: declared, assembled and sent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from stacklint.snapshot.access import Access, known_access
from stacklint.snapshot.backend import Backend
from stacklint.snapshot.catalogue import DELEGATING_TOOL, SHELL_TOOL
from stacklint.snapshot.context import Context
from stacklint.snapshot.facts import Fact
from stacklint.snapshot.middleware import Middleware
from stacklint.snapshot.model import Model
from stacklint.snapshot.particulars import Particulars
from stacklint.snapshot.place import Place
from stacklint.snapshot.policy import ANY_NAME, Trial
from stacklint.snapshot.problem import Problem
from stacklint.snapshot.profile import Lookup, Profile
from stacklint.snapshot.rehearsal import Scene
from stacklint.snapshot.request import Probe, Request
from stacklint.snapshot.safety import Safety
from stacklint.snapshot.subagent import Delegation
from stacklint.snapshot.tool import USER, Tool
from stacklint.wording import shortened

MAX_CAUSE_CHARACTERS = 200

AgentKind = Literal["deep", "plain", "declarative", "opaque", "remote", "node"]
"""`create_deep_agent`, `create_agent`, a subagent spec, any other runnable, an async subagent on a server, or a
node of a graph that calls a model."""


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
    """The position in time among all registrations, lookups and builds."""
    declared: Declared = Declared()
    delegation: Delegation | None = None
    subagents: tuple["Agent", ...] = ()
    model: Model | None = None
    profile: Profile = Profile()
    profile_lookup: Lookup | None = None

    assembled: bool = False
    """False if construction crashed, or if it is no agent that we can look into."""
    only_hosts: bool = False
    """The agent is a user's graph or function that runs its `subagents`, with no model, tool or pause of its own."""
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
    """The agent has one, or a graph that runs it has."""
    has_store: bool = False
    served: bool = False
    """A `langgraph.json` lists it, so the server supplies a checkpointer and a store."""
    invoked: Literal["sync", "async"] | None = None
    """How the target began to run it or its root, if it did."""

    probe: Probe = Probe()
    scenes: tuple[Scene, ...] = ()
    """The scenes rehearsed with this agent as the root. What its subagents did is in them too."""
    trials: tuple[Trial, ...] = ()
    """A trial for each of the agent's tools that was tried. `check` tries those that the policy names."""
    particulars: Particulars | None = None
    """Only for the lock."""
    assumed: tuple[str, ...] = ()
    """The names of its arguments that rest on something that stacklint made up."""
    unknown: dict[Fact, Problem] = field(default_factory=dict)
    """Each fact that could not be had, and why. A rule that reads one is skipped for this agent."""

    def knows(self, fact: Fact) -> bool:
        return fact not in self.unknown

    @property
    def is_made_up(self) -> bool:
        """Its model and its tools are made up, with none of the project's among them, so it counts as not seen."""
        has_own_tool = any(tool.source == USER for tool in self.supplied_tools)
        return self.assembled and {"model", "tools"} <= set(self.assumed) and not has_own_tool

    @property
    def name(self) -> str:
        return self.route[-1]

    def is_named(self, name: str | None) -> bool:
        """Whether `name` is the agent's, or the end of its route, as in `billing/general-purpose`. None fits all."""
        return name is None or f"/{'/'.join(self.route)}".endswith(f"/{name}")

    @property
    def parent_name(self) -> str | None:
        return self.route[-2] if len(self.route) > 1 else None

    @property
    def automatic(self) -> bool:
        return self.delegation is not None and self.delegation.automatic

    @property
    def request(self) -> Request | None:
        return self.probe.request

    @property
    def gaps(self) -> list[Problem]:
        """What its probe did not see."""
        found = [obstacle.problem for obstacle in self.probe.obstacles if not obstacle.is_by_design]
        found += filter(None, [self.probe.reason])
        if self.request and self.knows(Fact.MODEL) and (rejection := self.request.rejection):
            cause = shortened(" ".join(str(rejection).split()), MAX_CAUSE_CHARACTERS)
            message = f"the model's client refuses this agent's request: {cause}"
            found.append(Problem(message, place=self.place, kind="request-refused"))
        return found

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
            hidden.add(SHELL_TOOL)
        return tuple(name for name in self.tools if name not in hidden)

    @property
    def known_tools(self) -> tuple[str, ...]:
        """The names of the registered tools, and of those that a middleware adds to the request."""
        return tuple(dict.fromkeys((*self.tools, *self.offered_tools)))

    @property
    def user_middleware(self) -> tuple[Middleware, ...]:
        return tuple(layer for layer in self.middleware if layer.origin in ("user", "replacement"))

    def layer(self, name: str) -> Middleware | None:
        return next((layer for layer in self.middleware if layer.name == name), None)

    def layers_of(self, library_class: str) -> tuple[Middleware, ...]:
        return tuple(layer for layer in self.middleware if layer.is_a(library_class))

    def access(self, tool: str) -> Access:
        """Whether the model can call a tool without asking: by its trial, or else by its gate and permissions."""
        return known_access(self, tool) if tool in self.offered_tools else "absent"

    @property
    def callable_tools(self) -> tuple[str, ...]:
        """The tools that are offered, and the hidden ones that were tried."""
        tried = (trial.tool for trial in self.trials if trial.tool != ANY_NAME and trial.call is None)
        return tuple(dict.fromkeys((*self.offered_tools, *tried)))

    def trial(self, tool: str) -> Trial | None:
        return next((trial for trial in self.trials if trial.tool in (tool, ANY_NAME) and trial.call is None), None)

    @property
    def user_tools(self) -> tuple[Tool, ...]:
        """The registered tools that it `owns` and runs itself."""
        return tuple(tool for tool in self.tools.values() if self.owns(tool) and not tool.is_dict)

    def owns(self, tool: Tool) -> bool:
        """The user wrote the tool or chose it, so it is not simply part of a library's middleware."""
        layer = self.layer(tool.source)
        return tool.source == USER or tool.definition is not None or (layer is not None and not layer.library_lineage)

    def supplier_of(self, tool: str) -> Middleware | None:
        return self.layer(self.tools[tool].source) if tool in self.tools else None

    def is_file_tool(self, tool: str) -> bool:
        supplier = self.supplier_of(tool)
        return supplier is not None and supplier.is_a("FilesystemMiddleware")

    @property
    def backends(self) -> tuple[Backend, ...]:
        """The backends of its file tools, skills and memory, and every backend behind their routes."""
        return tuple(
            inner for outer in (self.backend, *self.context.loader_backends) if outer for inner in outer.walk()
        )

    @property
    def keeps_files(self) -> bool:
        """Whether some of its files are known to outlive the thread. A factory may return any backend."""
        backends = self.backend.leaves() if self.backend else ()
        return any(backend.kind != "state" and backend.class_name != "function" for backend in backends)

    def setting(self, name: str) -> Place:
        """The argument or key in which it has a setting, or else the call or spec that lacks it."""
        return self.place.key(name) if name in self.declared.keys else self.place

    def passed_at(self, tool: Tool) -> list[Place]:
        """The list in which it is given the tool, or the middleware that brings it. Empty if that is inherited."""
        name = "tools" if tool.source == USER else "middleware"
        return [self.place.argument(name).labelled("given to the agent here")] if name in self.declared.keys else []

    def declarations(self, label: str) -> list[Place]:
        """Where a subagent is written: its spec and, if it is compiled, the call that builds it."""
        if self.automatic or self.delegation is None:
            return []
        return [place.labelled(label) for place in dict.fromkeys([self.place, self.delegation.place])]

    @property
    def delegates(self) -> tuple["Agent", ...]:
        """The subagents that its model can reach through `task`, and that we can look into."""
        below = (inner for each in self.subagents for inner in (each.subagents if each.only_hosts else [each]))
        return tuple(each for each in below if each.assembled) if DELEGATING_TOOL in self.offered_tools else ()

    def reachable(self) -> Iterator["Agent"]:
        """This agent and every one that work can be handed down to, parents first."""
        yield self
        for subagent in self.delegates:
            yield from subagent.reachable()

    def route_to(self, *tool: str) -> str:
        return " -> ".join((*self.route, *tool))

    def walk(self) -> Iterator["Agent"]:
        """This agent and all below it, parents first."""
        yield self
        for subagent in self.subagents:
            yield from subagent.walk()
