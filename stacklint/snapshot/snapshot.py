"""Everything that one run of a target showed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from stacklint.snapshot.agent import Agent
from stacklint.snapshot.assumption import Assumption
from stacklint.snapshot.budget import Budget
from stacklint.snapshot.facts import Fact
from stacklint.snapshot.graph import Graph
from stacklint.snapshot.particulars import ServerTools
from stacklint.snapshot.place import Site
from stacklint.snapshot.policy import Policy
from stacklint.snapshot.problem import Crash, Problem
from stacklint.snapshot.profile import Profiles, Resolution
from stacklint.snapshot.served import ListedGraph
from stacklint.snapshot.source import Callers, Source
from stacklint.snapshot.unrun import Unrun
from stacklint.snapshot.variant import Variant


@dataclass(frozen=True)
class Snapshot:
    target: str
    roots: tuple[Agent, ...] = ()
    graphs: tuple[Graph, ...] = ()
    """The user's own. An agent that one of them runs is among `roots` all the same."""
    profiles: Profiles = Profiles()
    sources: dict[str, Source] = field(default_factory=dict)
    """The user's loaded files, by absolute path."""
    callers: Callers = Callers()
    versions: dict[str, str] = field(default_factory=dict)
    replaces_by_name: bool = False
    """The installed deepagents lets a middleware replace the default of the same name."""
    entry: str = ""
    """What was run to get the agents."""
    failure: Problem | None = None
    crash: Crash | None = None
    """The exception behind `failure`, which a rule may explain."""
    gaps: tuple[Problem, ...] = ()
    unreached: tuple[Site, ...] = ()
    """Calls in the target that would build an agent, and did not run."""
    untried_sites: tuple[Site, ...] = ()
    """Those of `unreached` that may build something which breaks the policy."""
    notes: tuple[str, ...] = ()
    placeholders: tuple[str, ...] = ()
    """The credentials that were read and not set, and so were made up."""
    tools_unknown: bool = False
    """Some tools come from a server that was not contacted."""
    servers: tuple[ServerTools, ...] = ()
    """The MCP servers whose tools are known, from the server or from the lock."""
    listed_graphs: tuple[ListedGraph, ...] = ()
    """What a `langgraph.json` lists in the target's file."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The stamp of each file and folder of the user's that the run read."""
    budget: Budget = Budget()
    """From the settings and flags, not from the worker."""
    resolutions: tuple[Resolution, ...] = ()
    unrun: Unrun = Unrun()
    unknown: dict[Fact, Problem] = field(default_factory=dict)
    """The facts that could not be had for any agent, and why."""
    accepted_gaps: tuple[str, ...] = ()
    """From the settings."""
    settings_key: str = ""
    """What a table of the settings calls this target."""
    settings_file: str = ""
    """The `pyproject.toml` that it takes its settings from, if that is not the run's."""
    assumed: tuple[Assumption, ...] = ()
    sites: tuple[Site, ...] | None = None
    """The calls of a constructor in the target's own file. None if it could not be read whole."""
    policy: Policy = Policy()
    """From the settings."""
    untried: Problem | None = Problem("no call was tried", kind="not-tried")
    """Why the agents' `trials` are not all there. None if they are."""
    scenario: str = ""
    """The one in which the target was run."""
    scenarios: tuple["Snapshot", ...] = ()
    """This target's snapshot in each scenario of the settings."""
    possible_variants: tuple[Variant, ...] = ()
    """The other builds that the target's code tells apart."""
    start: dict[str, Any] = field(default_factory=dict)
    """The fields of `job.Start` that it took to get this far, so that a variant need not find them again."""
    variant: Variant | None = None
    """The one that this is."""
    variants: tuple["Snapshot", ...] = ()
    """This target's snapshot in each variant that was built, or that failed."""
    repeated: tuple[tuple[str, ...], ...] = ()
    """The roots that are left out, since another target has them."""
    repeated_graphs: tuple[str, ...] = ()

    @cached_property
    def agents(self) -> tuple[Agent, ...]:
        """Every agent, parents before their subagents, and then the nodes that call a model."""
        return (*(agent for root in self.roots for agent in root.walk()), *self.node_agents)

    @property
    def node_agents(self) -> tuple[Agent, ...]:
        return tuple(agent for graph in self.graphs for agent in graph.agents)

    @property
    def is_empty(self) -> bool:
        return not (self.roots or self.graphs)

    def without_repeats(self, other: "Snapshot") -> "Snapshot":
        """Another run of this target, without the agents and graphs that other targets account for."""
        roots = tuple(root for root in other.roots if root.route not in self.repeated)
        graphs = tuple(graph for graph in other.graphs if graph.name not in self.repeated_graphs)
        return replace(other, roots=roots, graphs=graphs, repeated=self.repeated)

    def reached_by(self, others: Iterable["Snapshot"]) -> set[Site]:
        """Those of `unreached` at which another run of this target has built a real agent."""
        agents = (agent for each in others for agent in each.agents if agent.assembled and not agent.is_made_up)
        built = {(site.path, site.end) for agent in agents for site in agent.place.sites}
        return {site for site in self.unreached if (site.path, site.end) in built}

    @cached_property
    def _by_route(self) -> dict[tuple[str, ...], Agent]:
        return {agent.route: agent for agent in self.agents}

    def parent_of(self, agent: Agent) -> Agent | None:
        return self._by_route.get(agent.route[:-1])

    def root_of(self, agent: Agent) -> Agent:
        return self._by_route[agent.route[:1]]

    def may_have_more_tools(self, agent: Agent) -> bool:
        return self.tools_unknown or "tools" in agent.assumed or not agent.knows(Fact.REGISTERED_TOOLS)

    @property
    def unseen(self) -> list[Problem]:
        """Every gap, of the run and of each agent's probe."""
        found = [*self.gaps, *(gap for source in self.sources.values() for gap in source.gaps)]
        return list(dict.fromkeys([*found, *(gap for agent in self.agents for gap in agent.gaps)]))
