"""Runs the rules over snapshots: one finding for each cause, and nothing unseen passes for clean."""

import itertools
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stacklint.kit.declaring import Finding, Rule, Severity, Unsure, View
from stacklint.kit.queries.providers import gateway_before
from stacklint.lint.fixes.edits import resolve
from stacklint.lint.gaps import Gaps
from stacklint.lint.places.locate import Locator
from stacklint.lint.places.spans import span_at
from stacklint.lint.results.repeats import scenarios_of_all
from stacklint.lint.results.report import Diagnostic, Report, Skip, Span, TargetResult, Unseen
from stacklint.lint.scenarios import merged_findings, merged_result, scenarios_of
from stacklint.lint.variants import VariantVerdict, variants_of, with_variants
from stacklint.lint.withholding import UnknownFact, assumption_behind, withheld
from stacklint.paths import shown
from stacklint.snapshot import Agent, Fact, Graph, Problem, Site, Snapshot
from stacklint.syntax.blanks import is_driver
from stacklint.syntax.originals import original_of

TargetVerdict = tuple[list[Diagnostic], TargetResult]
Judge = Callable[[Snapshot, Sequence[Rule]], TargetVerdict]


@dataclass(frozen=True)
class _Raised:
    rule: Rule
    finding: Finding
    agent: Agent | None

    @property
    def is_automatic(self) -> bool:
        return self.agent is not None and self.agent.knows(Fact.SUBAGENTS) and self.agent.automatic


@dataclass(frozen=True)
class _NoVerdict:
    """A rule that gave no verdict."""

    rule: Rule
    agent: Agent | None
    cause: Problem
    is_gap: bool = True
    """Something was not seen. Otherwise the rule saw all there is, and could not decide."""


class _SiteTally:
    """Which calls of a constructor a run has seen an agent come from."""

    def __init__(self) -> None:
        self._written: dict[tuple[str, tuple[int, int]], Span] = {}
        self._seen: set[tuple[str, tuple[int, int]]] = set()

    def add(self, snapshot: Snapshot, result: TargetResult) -> None:
        runs = (snapshot, *scenarios_of(snapshot), *variants_of(snapshot))
        agents = (agent for run in runs for agent in run.agents if agent.kind in ("deep", "plain"))
        built = [(agent, site) for agent in agents if agent.assembled or result.crash for site in agent.place.sites[:1]]
        self._seen.update(_key(site) for agent, site in built if not agent.is_made_up)
        for site in (*(site for _, site in built), *(snapshot.sites or ())):
            if source := snapshot.sources.get(site.path):
                self._written[_key(site)] = span_at(source, site)

    def spans(self, *, seen: bool) -> tuple[Span, ...]:
        return tuple(sorted(span for key, span in self._written.items() if (key in self._seen) is seen))


def _key(site: Site) -> tuple[str, tuple[int, int]]:
    return site.path, site.end


def lint(snapshots: Iterable[Snapshot], rules: Sequence[Rule], judge: Judge | None = None) -> Report:
    """Takes one snapshot at a time, so that memory does not grow with their number."""
    findings: dict[tuple[str, Span, str], Diagnostic] = {}
    targets, sites = [], _SiteTally()
    for snapshot in snapshots:
        diagnostics, result = (judge or lint_snapshot)(snapshot, rules)
        targets.append(result)
        sites.add(snapshot, result)
        for diagnostic in diagnostics:
            key = (diagnostic.rule, diagnostic.span, diagnostic.message)
            first = findings.setdefault(key, diagnostic)
            stops = tuple(dict.fromkeys((*first.stops, *diagnostic.stops)))
            findings[key] = replace(first, stops=stops, scenarios=scenarios_of_all([first, diagnostic]))
    return Report(
        in_order(findings.values()),
        tuple(targets),
        rules=tuple(rules),
        seen_sites=sites.spans(seen=True),
        unseen_sites=sites.spans(seen=False),
    )


def in_order(findings: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(sorted(findings, key=lambda found: (found.span, found.rule)))


def lint_snapshot(snapshot: Snapshot, rules: Sequence[Rule]) -> TargetVerdict:
    runs = [snapshot, *(replace(each, budget=snapshot.budget) for each in scenarios_of(snapshot))]
    verdicts = {each.scenario: _lint_with_variants(each, rules) for each in runs}
    findings = merged_findings({name: found for name, (found, _) in verdicts.items()})
    result = merged_result({name: result for name, (_, result) in verdicts.items()})
    # A finding that calls an entry of the policy a typo says more than the note on that entry.
    entries = {demand.unmatched for run in runs for demand in run.policy.demands}
    typos = tuple(entry for entry in entries if any(finding.message.startswith(entry) for finding in findings))
    return findings, replace(result, notes=tuple(note for note in result.notes if not note.startswith(typos)))


def _lint_with_variants(run: Snapshot, rules: Sequence[Rule]) -> TargetVerdict:
    others = [VariantVerdict(each.variant, *_lint_run(each, rules)) for each in variants_of(run) if each.variant]
    return with_variants(*_lint_run(run, rules), others)


def _lint_run(snapshot: Snapshot, rules: Sequence[Rule]) -> TargetVerdict:
    raised: list[_Raised] = []
    held: list[_NoVerdict] = []
    bugs = {}
    with_nodes = withheld(snapshot)
    guarded = withheld(_without_node_agents(snapshot)) if snapshot.node_agents else with_nodes
    for rule in (form for each in rules for form in each.forms):
        try:
            for entry in list(_run(rule, with_nodes if rule.for_nodes or "graph" in rule.parameters else guarded)):
                # The target's failure already says that nothing there was seen, and no run could confirm a fix.
                is_unrun = any(entry.agent is holder for holder in guarded.unrun.holders)
                if isinstance(entry, _Raised):
                    raised.append(replace(entry, finding=replace(entry.finding, fix=None)) if is_unrun else entry)
                elif not is_unrun:
                    held.append(entry)
        except (Exception, SystemExit) as error:
            bugs[rule.name] = _rule_failure(rule, error)
    raised = _without_effects(raised)
    locator = Locator(snapshot.sources | snapshot.callers.sources, snapshot.policy.source)
    gaps = Gaps(snapshot, locator)
    result = gaps.result()
    if result.failure and any(entry.finding.explains_crash for entry in raised):
        stopped = replace(result.failure, message="the target stops here, so the rest was not seen", help="")
        result = replace(result, failure=None, crash=result.failure, gaps=(*result.gaps, stopped))
    skips = (
        Skip(entry.rule.name, entry.agent.name if entry.agent else "", gaps.located(entry.cause)) for entry in held
    )
    missed = (gaps.located(entry.cause) for entry in held if entry.is_gap)
    result = replace(
        result,
        gaps=tuple(dict.fromkeys((*result.gaps, *missed, *bugs.values()))),
        skips=tuple(dict.fromkeys(skips)),
        broken_rules=tuple(bugs),
    )
    return _diagnostics(raised, snapshot, locator), result


def _without_node_agents(snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, graphs=tuple(graph.with_agents(lambda _: None) for graph in snapshot.graphs))


def _run(rule: Rule, snapshot: Snapshot) -> Iterator[_Raised | _NoVerdict]:
    if rule.needs is View.SENT:
        unsent = (agent for agent in snapshot.agents if agent.assembled and not agent.request)
        yield from (
            _NoVerdict(rule, agent, agent.probe.reason or Problem("no request was captured")) for agent in unsent
        )
    agents: Sequence[Agent | None] = [None]
    if "agent" in rule.parameters:
        agents = [agent for agent in snapshot.agents if _shows(agent, rule.needs)]
        agents = [*agents, *(snapshot.unrun.holders if rule.needs is View.SOURCE else ())]
    graphs: Sequence[Graph | None] = snapshot.graphs if "graph" in rule.parameters else [None]
    for agent, graph in itertools.product(agents, graphs):
        if agent and (gateway := gateway_before(agent, rule.name)):
            yield _NoVerdict(rule, agent, gateway, is_gap=False)
        available = {"agent": agent, "graph": graph, "snapshot": snapshot}
        try:
            for verdict in rule.check(**{name: available[name] for name in rule.parameters}):
                yield _entry(rule, verdict, agent, snapshot)
        except UnknownFact as unknown:
            yield _NoVerdict(rule, agent, unknown.cause)
        except RecursionError:
            if rule.family == "custom":
                raise
            place = agent.place if agent else None
            yield _NoVerdict(
                rule, agent, Problem("some code is nested too deeply to be read", place=place, kind="too-deep")
            )


def _entry(rule: Rule, verdict: object, agent: Agent | None, snapshot: Snapshot) -> _Raised | _NoVerdict:
    if isinstance(verdict, Finding):
        if cause := assumption_behind([verdict.message, *verdict.notes], snapshot):
            return _NoVerdict(rule, verdict.agent or agent, cause)
        return _Raised(rule, verdict, verdict.agent or agent)
    if isinstance(verdict, Unsure) and verdict.fails_as:
        cause = Problem(verdict.reason, verdict.help, verdict.at, "untried", verdict.fails_as)
        return _NoVerdict(rule, verdict.agent or agent, cause)
    if isinstance(verdict, Unsure):
        cause = Problem(verdict.reason, verdict.help, place=verdict.at, kind="unsure", subject=rule.name)
        return _NoVerdict(rule, verdict.agent or agent, cause, is_gap=False)
    raise TypeError(f"a rule must yield `Finding`s, not {type(verdict).__name__}")


def _shows(agent: Agent, view: View) -> bool:
    return view is View.DECLARED or (agent.request is not None if view is View.SENT else agent.assembled)


def _without_effects(raised: list[_Raised]) -> list[_Raised]:
    """Drop each finding that another supersedes. An agent or a subject that either leaves open matches any."""
    causes: dict[str, dict[object, set[str | None]]] = {}
    for entry in raised:
        for effect in entry.rule.supersedes:
            causes.setdefault(effect, {}).setdefault(entry.agent and entry.agent.route, set()).add(
                entry.finding.subject
            )

    def is_effect(entry: _Raised) -> bool:
        by_agent = causes.get(entry.rule.name, {})
        routes = (None, entry.agent.route) if entry.agent else by_agent
        subjects = {subject for route in routes for subject in by_agent.get(route, ())}
        return bool(subjects) and (
            entry.finding.subject is None or not subjects.isdisjoint({None, entry.finding.subject})
        )

    return [entry for entry in raised if not is_effect(entry)]


def _diagnostics(raised: list[_Raised], snapshot: Snapshot, locator: Locator) -> list[Diagnostic]:
    diagnostics = []
    reported: set[tuple[str, Span, object]] = set()
    for entry in sorted(raised, key=lambda entry: entry.is_automatic):
        finding, route = entry.finding, entry.agent.route if entry.agent else ()
        span, *uses = locator.spans(finding.at) or [Span(snapshot.target)]
        # The automatic subagent repeats its parent's faults.
        if entry.is_automatic and not finding.is_own and (entry.rule.name, span, route[:-1]) in reported:
            continue
        reported.add((entry.rule.name, span, route))
        labelled = [first for place in finding.related for first in locator.spans(place)[:1]]
        related = tuple(other for other in dict.fromkeys([*labelled, *uses]) if other != span)
        diagnostics.append(_diagnostic(entry, snapshot, span, related))
    return diagnostics


def _diagnostic(entry: _Raised, snapshot: Snapshot, span: Span, related: tuple[Span, ...]) -> Diagnostic:
    finding = entry.finding
    return Diagnostic(
        entry.rule.name,
        Severity(finding.severity or entry.rule.severity),
        finding.message,
        finding.help,
        entry.agent.name if entry.agent else "",
        span,
        related,
        (*finding.notes, *_origin_notes(snapshot, span)),
        resolve(finding.fix, snapshot.sources) if finding.fix else None,
        (snapshot.target,) if finding.explains_crash else (),
    )


def _origin_notes(snapshot: Snapshot, span: Span) -> Iterator[str]:
    drivers = snapshot.sources.values() if is_driver(span.path) else ()
    for driver in (each for each in drivers if shown(each.path) == span.path):
        if original := original_of(driver, span.line):
            yield f"this is a copy of {shown(Path(driver.path).parent / original)}: change the code there too"


def _rule_failure(rule: Rule, error: BaseException) -> Unseen:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    whose = "that rule" if rule.family == "custom" else "stacklint; please report it"
    message = f"the rule `{rule.name}` raised {type(error).__name__}: {error} (in {frame.name}, line {frame.lineno})"
    return Unseen(message, f"this is a bug in {whose}", name=f"broken:{rule.name}")
