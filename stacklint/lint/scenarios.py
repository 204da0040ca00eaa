"""One verdict for a target, from those on each of its scenarios."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from stacklint.lint.results.report import Diagnostic, RootResult, TargetResult, Unseen
from stacklint.snapshot import Snapshot
from stacklint.wording import listed

POLICY_RULE = "policy-violated"
_FOR_WANT_OF_VALUES = ("hook", "request", "assumed", "not-rehearsed", "signed-in")


def scenarios_of(snapshot: Snapshot) -> Iterator[Snapshot]:
    """Without the agents and the gaps that other targets of the run account for."""
    for each in map(snapshot.without_repeats, snapshot.scenarios):
        unreached = [gap for gap in snapshot.gaps if gap.kind in ("site", "unreached")]
        own = (gap for gap in unreached if gap.place and gap.place.sites[0] in each.unreached)
        if not any(gap.kind == "not-run" for gap in snapshot.gaps):
            yield replace(each, gaps=(*each.gaps, *own))
        elif not each.is_empty:
            yield replace(each, failure=None, gaps=(*each.gaps, *own))


def merged_findings(by_scenario: Mapping[str, list[Diagnostic]]) -> list[Diagnostic]:
    """The run with no scenario is under the empty name."""
    holders: dict[object, dict[str, Diagnostic]] = {}
    for scenario, findings in by_scenario.items():
        for finding in findings:
            holders.setdefault((finding.rule, finding.span, finding.message), {}).setdefault(scenario, finding)
    merged = []
    for holding in holders.values():
        is_general = "" in holding and len(holding) == len(by_scenario)
        merged.append(_in(next(iter(holding.values())), () if is_general else tuple(filter(None, holding))))
    return merged


def _in(finding: Diagnostic, scenarios: tuple[str, ...]) -> Diagnostic:
    if not scenarios:
        return finding
    if finding.rule == POLICY_RULE:
        return replace(finding, message=f"{', '.join(scenarios)}: {finding.message}", scenarios=scenarios)
    note = f"in the scenario{'s' if scenarios[1:] else ''} {listed(scenarios)}"
    return replace(finding, notes=(*finding.notes, note), scenarios=scenarios)


def merged_result(results: Mapping[str, TargetResult]) -> TargetResult:
    first, *others = results.values()
    if not others:
        return first
    # An agent that needs a context is never run without one.
    shared = {gap.name for other in others for gap in other.gaps}
    is_played = not any(other.failure for other in others)
    excused = [gap for gap in first.gaps if is_played and gap.name not in shared and _wants_values(gap)]
    first = replace(
        first,
        gaps=tuple(gap for gap in first.gaps if gap not in excused),
        skips=tuple(skip for skip in first.skips if skip.cause not in excused),
        notes=(*first.notes, *(["it needs the values of a scenario, so only those count"] if excused else [])),
    )
    results = {**results, "": first}
    everything = list(results.values())
    failures = (_prefixed(each.failure, [name]) for name, each in results.items() if each.failure)
    gaps = dict(_merged_gaps(results))
    skips = (replace(skip, cause=gaps.get(skip.cause, skip.cause)) for each in everything for skip in each.skips)
    return replace(
        first,
        agents=tuple(dict.fromkeys(name for each in everything for name in each.agents))
        if any(each.agents != first.agents for each in others)
        else first.agents,
        roots=_merged_roots(others if excused else everything),
        failure=next(failures, None),
        crash=next((each.crash for each in everything if each.crash), None),
        gaps=tuple(gaps.values()),
        skips=tuple(dict.fromkeys(skips)),
        notes=tuple(dict.fromkeys(note for each in everything for note in each.notes)),
        broken_rules=tuple(dict.fromkeys(name for each in everything for name in each.broken_rules)),
        scenarios=tuple(filter(None, results)),
    )


def _merged_roots(results: Iterable[TargetResult]) -> tuple[RootResult, ...]:
    roots: dict[object, RootResult] = {}
    for root in (root for result in results for root in result.roots):
        first = roots.get((root.name, root.span), root)
        made_up = tuple(dict.fromkeys((*first.made_up, *root.made_up)))
        roots[root.name, root.span] = replace(
            root, made_up=made_up, gaps=tuple(dict.fromkeys((*first.gaps, *root.gaps)))
        )
    return tuple(roots.values())


def _wants_values(gap: Unseen) -> bool:
    kinds = gap.name.split(":")
    return kinds[gap.kind == "untried"] in _FOR_WANT_OF_VALUES


def _merged_gaps(results: Mapping[str, TargetResult]) -> Iterator[tuple[Unseen, Unseen]]:
    for gap in dict.fromkeys(gap for result in results.values() for gap in result.gaps):
        holding = [name for name, result in results.items() if gap in result.gaps]
        yield gap, _prefixed(gap, holding)


def _prefixed(gap: Unseen, scenarios: list[str]) -> Unseen:
    return gap if "" in scenarios else replace(gap, message=f"{', '.join(scenarios)}: {gap.message}")
