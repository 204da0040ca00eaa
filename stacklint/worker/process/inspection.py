"""Describes and probes what the target built, and publishes it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from stacklint.snapshot import Agent, Fact, Place, Probe, Problem, Snapshot, Trial
from stacklint.snapshot.particulars import Particulars
from stacklint.snapshot.rehearsal import Scene, gaps_in
from stacklint.worker import spy
from stacklint.worker.describe.agent import describe_agent
from stacklint.worker.describe.stack.middleware import replaces_by_name
from stacklint.worker.describe.stack.profiles import describe_profiles, resolve_forms
from stacklint.worker.library.classes import is_a
from stacklint.worker.library.unknowns import reading, with_unknowns
from stacklint.worker.load.entries import Loader
from stacklint.worker.load.goal import goal
from stacklint.worker.load.made_up.marking import marked
from stacklint.worker.load.variants import with_possible_variants
from stacklint.worker.probe.first_request import probe
from stacklint.worker.probe.rebuild import Invocation, RootAgent, with_default_context
from stacklint.worker.process.graphs import graphs_of
from stacklint.worker.process.load_result import LoadResult
from stacklint.worker.process.publishing import publish
from stacklint.worker.runtime.state import EntryError, Stop, observed
from stacklint.worker.spy.outer_graphs import OuterGraphs
from stacklint.worker.spy.tree import Forest, LiveAgent, builder_of

_NOT_TRIED = Problem("no call could be played", "see `--verbose`")


class Inspection:
    """Making one selects and describes the agents. `finish` then probes them and publishes."""

    def __init__(self, loader: Loader, result: LoadResult) -> None:
        self._job, self._loader, self._result = loader.job, loader, result
        self._outer_graphs = OuterGraphs(goal.namespace)
        self._roots = self._select(Forest()) if self._job.profile_of is None else []
        self._described = tuple(self._describe(root) for root in self._roots)
        self._graphs = dict(graphs_of(loader, self._roots)) if self._job.profile_of is None else {}
        self._snapshot = result.snapshot()
        self._probes: dict[tuple[str, ...], Probe] = {}
        self._scenes: dict[tuple[str, ...], tuple[Scene, ...]] = {}
        self._trials: dict[tuple[str, ...], tuple[Trial, ...]] = {}
        self._has_tried = False
        self._running = "the probe of a graph" if self._graphs else ""
        """What would be lost at the deadline, other than the requests of the agents."""

    def finish(self, progress: Callable[[], None]) -> None:
        snapshot = self._snapshot
        with reading(None, Fact.PROFILES):
            snapshot = replace(snapshot, profiles=describe_profiles())
        with reading(None, Fact.REPLACEMENTS):
            snapshot = replace(snapshot, replaces_by_name=replaces_by_name())
        if self._job.profile_of is not None and not snapshot.failure:
            try:
                snapshot = replace(snapshot, resolutions=resolve_forms(self._job.profile_of, self._loader.named))
            except EntryError as error:
                snapshot = replace(snapshot, failure=error.problem)
        if self._job.finds_variants and not snapshot.failure:
            snapshot = with_possible_variants(snapshot, self._roots)
        self._snapshot = snapshot
        if not self._job.probe:
            self._add_node_agents(progress)
            publish(
                self._job,
                self._assemble(Problem("no request was captured", "drop `--no-probe`", kind="no-probe")),
                done=True,
            )
            return
        publish(self._job, self._assemble(Problem("the process died during the probe", "try `--no-probe`")), done=False)
        for root in self._roots:
            invocation = self._invocation(root)
            for agent in root.walk():
                if agent.graph is not None:
                    with reading(agent, Fact.REQUEST):
                        self._probes[agent.route] = probe(agent, invocation, self._loader.module.wait)
                    progress()
        self._add_node_agents(progress)
        if self._job.rehearse or self._job.scripts or self._job.tried or self._job.tried_calls:
            self._play_trials_and_scenes(progress)
        publish(self._job, self._assemble(None), done=True)

    def _add_node_agents(self, progress: Callable[[], None]) -> None:
        if not self._graphs:
            return
        from stacklint.worker.process.node_agents import NodeAgents  # A project without graphs does not pay for this.

        job, wait = self._job, self._loader.module.wait
        taken = [root.name for root in self._roots]
        for made, graph in self._graphs.items():
            invocation = self._invocation_of(made.graph, graph.place)
            for described in NodeAgents(taken, invocation, wait).added_to(graph, made):
                self._graphs[made] = described
                progress()
            if job.probe and (job.tried or job.tried_calls):
                from stacklint.worker.probe.policy.tool_nodes import with_trials

                with reading(None, Fact.GRAPHS):
                    stated = self._invocation_of(made.graph, graph.place, only_stated=True)
                    self._graphs[made] = with_trials(self._graphs[made], made.graph.builder, stated)
            taken += [agent.name.partition("#")[0] for agent in self._graphs[made].agents]

    def _play_trials_and_scenes(self, progress: Callable[[], None]) -> None:
        from stacklint.worker.process.rehearsing import Rehearsal  # A plain check does not pay for this import.

        given = [
            RootAgent(
                root, self._invocation(root), self._checkpointer(root), bool(self._job.served), self._job.tool_results
            )
            for root in self._roots
            if root.graph is not None
        ]
        self._running = "the rehearsal"
        with reading(None, Fact.REHEARSAL):
            rehearsal = Rehearsal(given, progress)
            described = {agent.route: agent for root in self._described for agent in root.walk()}
            probed = {
                route: replace(agent, probe=self._probes.get(route, agent.probe)) for route, agent in described.items()
            }
            self._trials.update(rehearsal.trials(probed, lambda root: self._invocation(root, only_stated=True)))
            self._has_tried = bool(self._job.tried or self._job.tried_calls) and len(given) == len(self._roots)
            for root, scene in rehearsal.scenes():
                self._scenes[root,] = (*self._scenes.get((root,), ()), scene)

    def _checkpointer(self, root: LiveAgent) -> Any:
        savers = (graph.checkpointer for graph in self._outer_graphs.around(root.graph))
        return next((saver for saver in savers if saver not in (None, False, True)), None)

    def give_up(self, place: Place | None) -> None:
        reason = Problem("the probe was still running here at the deadline", "raise `--timeout`", place)
        if self._running:
            observed.gaps.append(replace(reason, message=f"{self._running} was still running here at the deadline"))
        publish(self._job, self._assemble(reason), done=True)

    def _select(self, forest: Forest) -> list[LiveAgent]:
        roots = forest.roots(goal.namespace)
        if source := goal.source:
            roots = self._loader.chains.without_repeats(roots, source.path)
        named = self._loader.named
        if not goal.only_named:
            # Each graph that `langgraph.json` lists is a target of its own.
            others = [goal.namespace.get(name) for name in self._job.served if self._job.name]
            theirs = [root for root in roots if any(self._runs_in(root.graph, graph) for graph in others)]
            return [root for root in roots if root not in theirs or self._runs_in(root.graph, named)]
        chosen = [root for root in roots if root.graph is not None and self._runs_in(root.graph, named)]
        if self._job.after and len(chosen) == 1:
            chosen[0].name = chosen[0].name.partition("#")[0]  # The earlier user's agent has taken the plain name.
        if not chosen and (build := forest.build_of(named)):
            return [forest.alone(build)]
        chosen = chosen or [root for root in roots if root.build in self._loader.built_by_name]
        if not chosen and any(each.graph.builder is builder_of(named) for each in spy.user_graphs.compiled):
            return []
        if not chosen and roots and named is not None:
            advice = "if it builds agents as it runs, call that code from the target's `setup` setting"
            observed.gaps.append(
                Problem(f"no agent was found in `{self._job.name}`; these are the module's others", advice)
            )
        return chosen or roots

    def _runs_in(self, inner: Any, graph: Any) -> bool:
        return any(outer.builder is builder_of(graph) for outer in self._outer_graphs.around(inner))

    def _stop_of(self, graph: Any) -> Stop | None:
        stops = (stop for stop in observed.stops if stop.graph is not None)
        return next((stop for stop in stops if self._runs_in(graph, stop.graph)), None)

    def _describe(self, agent: LiveAgent) -> Agent:
        lineage = [agent]
        while lineage[-1].parent:
            lineage.append(lineage[-1].parent)
        graphs = [graph for member in lineage for graph in self._outer_graphs.around(member.graph)]
        stop, described = self._stop_of(agent.root.graph), marked(describe_agent(agent), agent)
        return replace(
            described,
            particulars=self._particulars(agent, described, graphs) if self._job.particulars else None,
            subagents=tuple(self._describe(child) for child in agent.children),
            has_checkpointer=any(graph.checkpointer not in (None, False, True) for graph in graphs),
            has_store=any(graph.store is not None for graph in graphs),
            served=bool(self._job.served),
            invoked=None if stop is None else "async" if stop.is_async else "sync",
        )

    def _particulars(self, agent: LiveAgent, described: Agent, graphs: list[Any]) -> Particulars | None:
        from stacklint.worker.lock_details.settings import particulars_of

        with reading(agent, Fact.MIDDLEWARE):
            own = {layer.name for layer in described.middleware if layer.origin != "default"}
            named = [self._loader.named] if is_a(self._loader.named, "Pregel") else []
            copies = [*graphs, *(each for each in named if self._runs_in(agent.root.graph, each))]
            return particulars_of(agent, own, copies, is_forced=agent.call.order > self._loader.chains.began)
        return None

    def _invocation(self, root: LiveAgent, *, only_stated: bool = False) -> Invocation:
        invocation = self._invocation_of(root.graph, root.place, only_stated=only_stated)
        return with_default_context(invocation, root.declared.get("context_schema"))

    def _invocation_of(self, inner: Any, place: Place, *, only_stated: bool = False) -> Invocation:
        """What the target itself passed when it began to run an agent or a graph, or else the `context` setting.

        That call is one of many, so a proof takes only what the settings state.
        """
        stop = self._stop_of(inner) or Stop("", place, is_async=bool(self._job.served))
        stop = Stop("", place, is_async=stop.is_async) if only_stated else stop
        setting = self._job.context
        named = self._loader.named if self._runs_in(inner, self._loader.named) else None
        configs = (
            getattr(named, "config", None),
            stop.config,
            {"configurable": (setting or {}) | self._job.configurable},
        )
        limiting = (stop.config, *(graph.config for graph in reversed(self._outer_graphs.around(inner))))
        return Invocation(
            stop.is_async,
            {key: value for config in configs for key, value in ((config or {}).get("configurable") or {}).items()},
            stop.context if setting is None else setting,
            (dict(stop.state) if isinstance(stop.state, Mapping) else {}) | self._job.state,
            next((graph.store for graph in self._outer_graphs.around(inner) if graph.store is not None), None),
            self._job.message,
            next(filter(None, ((config or {}).get("recursion_limit") for config in limiting)), None),
        )

    def _assemble(self, unprobed: Problem | None) -> Snapshot:
        def with_probe(agent: Agent) -> Agent:
            pending = Probe(reason=unprobed) if agent.assembled else agent.probe
            subagents = tuple(map(with_probe, agent.subagents))
            probe, scenes = self._probes.get(agent.route, pending), self._scenes.get(agent.route, ())
            trials = self._trials.get(agent.route, ())
            return replace(agent, subagents=subagents, probe=probe, scenes=scenes, trials=trials)

        # The probe reads skills and memory, may need credentials of its own, and may swallow a refusal.
        latest = self._result.snapshot()
        reported = {obstacle.problem.place for probe in self._probes.values() for obstacle in probe.obstacles}
        unplayed = [gap for (root,), scenes in self._scenes.items() for gap in gaps_in(scenes, root)]
        snapshot = replace(
            self._snapshot,
            roots=tuple(map(with_probe, self._described)),
            graphs=tuple(self._graphs.values()),
            gaps=(*(gap for gap in latest.gaps if gap.place not in reported), *unplayed),
            untried=None if self._has_tried else replace(unprobed or _NOT_TRIED, kind="not-tried"),
            listed_graphs=self._loader.listed_graphs,
            servers=tuple(observed.servers.values()),
            tools_unknown=self._snapshot.tools_unknown or observed.tools_unknown,
            notes=latest.notes,
            placeholders=latest.placeholders,
        )
        return with_unknowns(snapshot)
