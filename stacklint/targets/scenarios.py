"""The scenarios of a target, and the policy that holds in each."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stacklint.errors import StacklintError
from stacklint.job import Job
from stacklint.settings import DEMANDS, Project, Scenario, TargetSettings
from stacklint.snapshot import Place, Problem, Site, Snapshot, Source
from stacklint.snapshot.policy import ANY_NAME, Demand, Policy
from stacklint.targets.options import LoadOptions
from stacklint.wording import did_you_mean, listed

_FOR_VARIANTS = "give it a value that works, in `env` or `context`"


@dataclass(frozen=True)
class ScenarioRun:
    """One way of running a target: in a scenario, or with none."""

    scenario: str
    demands: tuple[Demand, ...]
    tables: list[Scenario] = field(default_factory=list)
    every: dict[str, list[Scenario]] = field(default_factory=dict)
    """The tables of all the target's scenarios, whether or not they are run."""

    def job(self, usual: Job, options: LoadOptions, servers: list[dict[str, Any]]) -> Job:
        context, has_limits = _context_of(self.tables, usual), any(each.kind != "require" for each in self.demands)
        others = {name: _context_of(tables, usual) or {} for name, tables in self.every.items() if has_limits}
        patterns = [each.pattern for each in self.demands if each.arguments is None]
        calls = dict.fromkeys((each.pattern, each.arguments) for each in self.demands if each.arguments is not None)
        tried = dict.fromkeys([*([ANY_NAME] if options.every_tool else []), *patterns])
        return replace(
            usual,
            env=usual.env | _joined([table.env for table in self.tables]) | options.env,
            context=context,
            other_contexts={name: each for name, each in others.items() if each != (context or {})},
            state=_joined([table.state for table in self.tables]),
            message=next((table.message for table in reversed(self.tables) if table.message is not None), None),
            servers=servers,
            finds_variants=options.builds_variants and options.tries and options.lock is None,
            particulars=options.lock is not None,
            tried=list(tried) if options.tries else [],
            tried_calls=list(calls) if options.tries else [],
        )


def _context_of(tables: Sequence[Scenario], usual: Job) -> dict[str, Any] | None:
    contexts = [each for each in (usual.context, *(table.context for table in tables)) if each is not None]
    return _joined(contexts) if contexts else None


def _joined(tables: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {key: value for table in tables for key, value in table.items()}


def runs_of(layers: Sequence[TargetSettings], project: Project, options: LoadOptions) -> list[ScenarioRun]:
    """The first is the target's own: with no scenario, or in the one that was asked for."""
    common = tuple(each for layer in layers for table in (layer, layer.policy) for each in _demands(table, project))
    names = dict.fromkeys(name for layer in layers for name in layer.scenario)
    every = {name: [layer.scenario[name] for layer in layers if name in layer.scenario] for name in names}
    runs = {}
    for name, tables in every.items():
        own = (demand for table in tables for demand in _demands(table, project, name))
        runs[name] = ScenarioRun(name, (*common, *own), tables, every)
    if options.scenario in runs:
        return [runs[options.scenario]]
    return [ScenarioRun("", common), *(runs.values() if options.tries and options.scenario is None else ())]


def check_scenario(name: str | None, projects: Sequence[Project]) -> None:
    tables = (table for project in projects for table in (project.settings, *project.settings.target.values()))
    known = [each for table in tables for each in table.scenario]
    if name is not None and name not in known:
        advice = f"there are {listed(dict.fromkeys(known))}" if known else f"add [tool.stacklint.scenario.{name}]"
        raise StacklintError(f"there is no scenario `{name}`; {did_you_mean(name, known, advice)}")


def joined(runs: Sequence[ScenarioRun], snapshots: Sequence[Snapshot], project: Project) -> Snapshot:
    """One snapshot, which carries the others."""
    every = [each for snapshot in snapshots for each in (snapshot, *snapshot.variants)]
    agents = [agent for snapshot in every for agent in snapshot.agents]
    names = [name for agent in agents for name in (*agent.tools, *agent.offered_tools)]
    names += [trial.tool for agent in agents for trial in agent.trials]
    source, known = _source(project), tuple(dict.fromkeys(names))
    first, *others = (
        _in_run(snapshot, run.scenario, Policy(run.demands, source, known) if run.demands else Policy())
        for run, snapshot in zip(runs, snapshots, strict=True)
    )
    inputs = {path: stamp for snapshot in every for path, stamp in snapshot.inputs.items()}
    is_all_seen = not first.scenario and not any(
        each.failure or each.tools_unknown or each.untried for each in snapshots
    )
    demands = [each for run in runs for each in run.demands] if is_all_seen and ANY_NAME not in known else []
    idle = (each for each in demands if each.kind != "require" and not any(map(each.covers, known)))
    notes = dict.fromkeys(f"{each.unmatched} in any scenario" for each in idle)
    # A use of a factory must run in each scenario, since each has a policy of its own.
    reached = first.reached_by(others).difference(*(each.untried_sites for each in snapshots))
    unreached = tuple(site for site in first.unreached if site not in reached)
    return replace(first, scenarios=tuple(others), inputs=inputs, notes=(*first.notes, *notes), unreached=unreached)


def _in_run(snapshot: Snapshot, scenario: str, policy: Policy) -> Snapshot:
    """A variant may well lack a tool that the usual build must have."""
    limits = replace(policy, demands=tuple(each for each in policy.demands if each.kind != "require"))
    variants = tuple(replace(each, scenario=scenario, policy=limits) for each in snapshot.variants)
    built = {each.variant for each in variants if not each.failure}
    untried = (each for each in snapshot.possible_variants if limits.demands and each not in built)
    gaps = (
        Problem(f"it could not be built with {each.condition}", _FOR_VARIANTS, kind="variants", subject=each.condition)
        for each in untried
    )
    return replace(snapshot, scenario=scenario, policy=policy, variants=variants, gaps=(*snapshot.gaps, *gaps))


def _source(project: Project) -> Source:
    return Source(str(project.file), project.text)


def _demands(table: Any, project: Project, scenario: str = "") -> Iterator[Demand]:
    for kind in DEMANDS:
        for entry in getattr(table, kind):
            pattern = entry if isinstance(entry, str) else entry.tool
            arguments = None if isinstance(entry, str) else json.dumps(entry.args, ensure_ascii=False, default=str)
            yield Demand(kind, pattern, Place("exact", (_site(_source(project), scenario, kind, pattern),)), arguments)


def _site(source: Source, scenario: str, kind: str, pattern: str) -> Site:
    """TOML readers keep no positions, so this is the first mention after the table's name and the key."""
    table = rf"""scenario\.["']?{re.escape(scenario)}(?![\w-])""" if scenario else r"tool\.stacklint(?!\.scenario)"
    entry = rf"""(["']{re.escape(pattern)}["'])"""
    keyed = rf"\b{kind}\s*=\s*\[(?:(?!\]\s*\n).)*?{entry}"
    found = (re.search(each, source.text, re.DOTALL) for each in (rf"{table}(?:(?!\n\[).)*?{keyed}", keyed, entry))
    if (match := next(filter(None, found), None)) is None:
        return Site(source.path, 1)
    before = source.text[: match.start(1)]
    line, column = before.count("\n") + 1, len(before.rpartition("\n")[2].encode())
    return Site(source.path, line, line, column, column + len(match[1].encode()))
