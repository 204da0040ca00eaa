"""What the targets of one run saw together: each agent is reported once, and each construction site accounted for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from stacklint.snapshot import Agent, Demand, Graph, Place, Problem, Site, Snapshot
from stacklint.syntax.graph_sites import graph_calls
from stacklint.targets.discovery import Target

_Key = tuple[str, tuple[int, int]]
_ADVICE = "run `stacklint init`, which sets the project up to build it from real values"
_TO_RUN_IT = "make the same call in the target's `setup` setting, and then accept this gap"


class Coverage:
    def __init__(self) -> None:
        self._seen: set[_Key] = set()
        """The user's calls that have led to an agent."""
        self._graphs: set[_Key] = set()
        """Those that have led to a graph."""
        self._outlines: set[object] = set()
        self._tried: dict[_Key, set[Demand]] = defaultdict(set)
        """By each of those calls, the entries of the policies under which its agents were built."""
        self._judged: set[tuple[_Key, str]] = set()
        """Each of those calls, with each file of settings under which it was made."""
        self._outcomes: dict[_Key, set[object]] = defaultdict(set)
        """By construction site, how far the trials of its agents and graphs got."""
        self._real: set[_Key] = set()
        """The construction sites of the agents that are not made up."""
        self._served: set[object] = set()
        self._built_at: dict[_Key, list[tuple[set[str], set[str]]]] = defaultdict(list)
        """By construction site: the tools of each agent, and its assumed arguments."""
        self._waiting: list[tuple[Target, Snapshot]] = []

    def add(self, target: Target, snapshot: Snapshot) -> Iterator[Snapshot]:
        """A target waits, if what the others see may make up for what it lacks."""
        is_incomplete = snapshot.failure or snapshot.unreached or snapshot.assumed
        may_wait = target.is_incidental or bool(snapshot.unreached and _demands(snapshot))
        if (may_wait and is_incomplete) or _construction_sites(snapshot, made_up=True):
            self._waiting.append((target, snapshot))
        else:
            yield from self._settled(target, self._novel(target, snapshot), had_agents=not snapshot.is_empty)

    def rest(self) -> Iterator[Snapshot]:
        best_first = sorted(self._waiting, key=lambda each: sum(len(root.assumed) for root in each[1].roots))
        novel = {target.label: self._novel(target, snapshot) for target, snapshot in best_first}
        for target, snapshot in self._waiting:
            yield from self._settled(target, novel[target.label], had_agents=not snapshot.is_empty)

    def _novel(self, target: Target, snapshot: Snapshot) -> Snapshot:
        roots = tuple(root for root in snapshot.roots if not self._adds_nothing(root, target, snapshot))
        if not snapshot.failure or roots:
            for key in {_key(site) for agent in snapshot.agents if agent.assembled for site in agent.place.sites}:
                self._seen.add(key)
                self._tried[key] |= _demands(snapshot)
                self._judged.add((key, snapshot.settings_file))
        self._real.update(_construction_sites(snapshot, made_up=False))
        self._served |= {_fingerprint(root) for root in snapshot.roots if root.served}
        for agent in (agent for root in roots for agent in root.walk() if agent.kind in ("deep", "plain")):
            for site in agent.place.sites[:1]:
                self._built_at[_key(site)].append((set(agent.tools), set(agent.assumed)))
        for root in (root for root in roots if root.place.sites):
            self._outcomes[_key(root.place.sites[0])] |= _outcomes_in(snapshot, root)
        kept = {root.route for root in roots}
        repeated = tuple(root.route for root in snapshot.roots if root.route not in kept)
        return replace(self._with_novel_graphs(target, snapshot), roots=roots, repeated=repeated)

    def _with_novel_graphs(self, target: Target, snapshot: Snapshot) -> Snapshot:
        def is_repeated(graph: Graph) -> bool:
            site = graph.place.sites[0 if graph.is_assumed else -1]
            is_known = _key(site) in self._graphs and (not graph.is_assumed or _outline(graph) in self._outlines)
            is_known = is_known and self._knows_outcomes(graph, snapshot)
            return (target.discovered or target.is_rest) and is_known and self._covers(site, snapshot)

        graphs = tuple(graph for graph in snapshot.graphs if not is_repeated(graph))
        self._outlines.update(map(_outline, graphs))
        for graph in graphs:
            self._outcomes[_key(graph.place.sites[0])] |= _outcomes_in(snapshot, graph)
        for key in {_key(site) for graph in graphs for site in graph.place.sites}:
            self._graphs.add(key)
            self._tried[key] |= _demands(snapshot)
        repeated = tuple(graph.name for graph in snapshot.graphs if graph not in graphs)
        dropped = tuple(f"{name}." for name in repeated)
        gaps = tuple(gap for gap in snapshot.gaps if gap.kind != "node" or not gap.subject.startswith(dropped))
        return replace(snapshot, graphs=graphs, repeated_graphs=repeated, gaps=gaps)

    def _adds_nothing(self, root: Agent, target: Target, snapshot: Snapshot) -> bool:
        """Another target has the agent, and held it to the same settings."""
        if not (target.discovered or target.is_rest) or not self._repeats(root):
            return False
        sites = root.place.sites
        if target.is_rest and sum(each.place.sites == sites for each in snapshot.roots) > 1:
            return False  # They come from one loop, so the one that has a table cannot be told from the others.
        site = sites[0] if root.assumed else sites[-1]
        is_judged = bool(root.assumed) or (_key(site), snapshot.settings_file) in self._judged
        return is_judged and self._covers(site, snapshot) and self._knows_outcomes(root, snapshot)

    def _knows_outcomes(self, built: Agent | Graph, snapshot: Snapshot) -> bool:
        """However alike two builds look, one in which a tool gets further is no repeat.

        A factory that we called ourselves, with made-up arguments, tells nothing beside its real callers.
        """
        if len(built.place.sites) == 1 and (built.assumed if isinstance(built, Agent) else built.is_assumed):
            return True
        return _outcomes_in(snapshot, built) <= self._outcomes[_key(built.place.sites[0])]

    def _covers(self, site: Site, snapshot: Snapshot) -> bool:
        is_graph = _key(site) in self._graphs and site not in (snapshot.sites or ())
        return (is_graph or _key(site) in self._seen) and _demands(snapshot) <= self._tried[_key(site)]

    def _repeats(self, root: Agent) -> bool:
        if not root.place.sites or not root.assembled:
            return False
        if root.assumed:
            others = self._built_at[_key(root.place.sites[0])]
            return any(tools >= set(root.tools) and assumed <= set(root.assumed) for tools, assumed in others)
        if root.served:  # Two graphs may come from one line of one factory.
            return _fingerprint(root) in self._served
        return _key(root.place.sites[-1]) in self._seen

    def _settled(self, target: Target, snapshot: Snapshot, *, had_agents: bool) -> Iterator[Snapshot]:
        """Nothing, if a file that was found in a folder adds nothing."""
        if target.script and snapshot.is_empty:
            return
        unreached = tuple(site for site in snapshot.unreached if not self._covers(site, snapshot))
        failure = snapshot.failure
        left = set(unreached).intersection(snapshot.sites or ()) if had_agents else set(unreached)
        left |= {site for site in unreached if _may_break_policy(site, snapshot)}
        is_covered = (had_agents or snapshot.unreached) and snapshot.is_empty and not left
        if (target.discovered or target.is_rest) and is_covered and (failure is None or failure.kind == "no-agent"):
            return
        if failure and self._is_no_loss(target, snapshot):
            if any(_may_break_policy(site, snapshot) for site in unreached):
                untried = replace(failure, message=f"the policy could not be tried: {failure.message}")
                yield replace(snapshot, failure=untried, unreached=unreached)
                return
            message = failure.message if failure.kind == "no-agent" else f"it could not be run: {failure.message}"
            gap = Problem(message, place=failure.place, kind="not-run")
            yield replace(snapshot, failure=None, unreached=unreached, gaps=(gap, *self._made_up(target, snapshot)))
            return
        gaps = () if failure else tuple(_unreached(site, target, snapshot) for site in unreached)
        yield replace(snapshot, unreached=unreached, gaps=(*snapshot.gaps, *gaps, *self._made_up(target, snapshot)))

    def _made_up(self, target: Target, snapshot: Snapshot) -> Iterator[Problem]:
        """A site that gave only made-up agents is like one that nothing reached, even in a target that was named."""
        for key, site in _construction_sites(snapshot, made_up=True).items():
            if key not in self._real:
                yield _site_not_seen("the agent's model and tools are made up", site, target)

    def _is_no_loss(self, target: Target, snapshot: Snapshot) -> bool:
        """Other targets saw whatever it constructs itself."""
        if not target.is_incidental or snapshot.sites is None or not (self._seen or self._graphs):
            return False
        own = {_key(site) for root in snapshot.roots for site in root.place.sites[:1]}
        by_others = all(self._covers(site, snapshot) and _key(site) not in own for site in snapshot.sites)
        return by_others and all(root.assembled for root in snapshot.roots)


def _demands(snapshot: Snapshot) -> set[Demand]:
    return {demand for run in (snapshot, *snapshot.scenarios) for demand in run.policy.demands}


def _outcomes_in(snapshot: Snapshot, built: Agent | Graph) -> set[object]:
    if not _demands(snapshot):
        return set()
    runs = [each for run in (snapshot, *snapshot.scenarios) for each in (run, *run.variants)]
    return {
        (run.scenario, trial.tool, trial.call, trial.reached, trial.at_most)
        for run in runs
        for same in (run.roots if isinstance(built, Agent) else run.graphs)
        if same.place.sites == built.place.sites
        for agent in (same.walk() if isinstance(same, Agent) else same.agents)
        for trial in agent.trials
    }


def _construction_sites(snapshot: Snapshot, *, made_up: bool) -> dict[_Key, Site]:
    """Where the agents that are made up were built, or where the others were, in any scenario."""
    runs = (snapshot, *snapshot.scenarios, *(() if made_up else snapshot.variants))
    roots = (root for run in runs for root in run.roots if root.route not in snapshot.repeated)
    agents = (agent for root in roots for agent in root.walk() if agent.assembled and agent.kind in ("deep", "plain"))
    return {_key(site): site for agent in agents if agent.is_made_up is made_up for site in agent.place.sites[:1]}


def _fingerprint(root: Agent) -> object:
    return root.place.sites, root.order, root.system_prompt, tuple(root.tools), root.model and root.model.label


def _outline(graph: Graph) -> object:
    nodes = tuple((node.name, *(tool.name for tool in node.tools)) for node in graph.nodes)
    edges = tuple((edge.sources, edge.target) for edge in graph.edges)
    return graph.place.sites[0], nodes, edges, graph.pauses_before, graph.pauses_after


def _key(site: Site) -> _Key:
    return site.path, site.end


def _unreached(site: Site, target: Target, snapshot: Snapshot) -> Problem:
    place, message = Place("call", (site,)), "nothing built the agent"
    source = snapshot.sources.get(site.path)
    if _may_break_policy(site, snapshot):
        return Problem("this did not run, and may build what the policy forbids", _TO_RUN_IT, place, "site")
    if source and site in map(source.site_of, graph_calls(source)):
        return Problem("nothing built the graph", "name its factory as a target, or call it in `setup`", place, "graph")
    if not target.is_incidental:
        return Problem(message, _ADVICE, place, "unreached")
    if site in (snapshot.sites or ()):
        return _site_not_seen(message, site, target)
    return Problem("a call of an agent's factory did not run", _ADVICE, place, "not-run")


def _may_break_policy(site: Site, snapshot: Snapshot) -> bool:
    return any(site in run.untried_sites and run.policy.demands for run in (snapshot, *snapshot.scenarios))


def _site_not_seen(message: str, site: Site, target: Target) -> Problem:
    advice = f"{_ADVICE}; or leave the file out with `exclude`" if target.is_incidental else _ADVICE
    return Problem(message, advice, Place("call", (site,)), "site")
