"""One cause is one finding, however many targets and agents it is met through."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from stacklint.lint.results.report import Diagnostic
from stacklint.wording import listed

_QUOTED = re.compile(r"`([^`]*)`")


def merged(findings: Iterable[Diagnostic], agents: Collection[str]) -> list[Diagnostic]:
    """Joins those of one rule and place whose messages differ only in the names of agents."""
    causes: dict[object, list[Diagnostic]] = {}
    for finding in findings:
        causes.setdefault((finding.rule, finding.span, _unnamed(finding.message, agents)), []).append(finding)
    return [_joined(first, rest) if rest else first for first, *rest in causes.values()]


def _unnamed(message: str, agents: Collection[str]) -> str:
    def without_agents(route: re.Match[str]) -> str:
        return f"`{' -> '.join(step for step in route[1].split(' -> ') if step not in agents)}`"

    return _QUOTED.sub(without_agents, message)


def _joined(first: Diagnostic, rest: list[Diagnostic]) -> Diagnostic:
    others = [name for name in dict.fromkeys(each.agent for each in rest) if name not in ("", first.agent)]
    return replace(
        first,
        notes=(*first.notes, *([f"the same holds for {listed(others)}"] if others else [])),
        stops=tuple(dict.fromkeys(target for each in (first, *rest) for target in each.stops)),
        repeats=tuple(each.message for each in rest),
        scenarios=scenarios_of_all([first, *rest]),
    )


def scenarios_of_all(findings: list[Diagnostic]) -> tuple[str, ...]:
    is_general = any(not finding.scenarios for finding in findings)
    return () if is_general else tuple(dict.fromkeys(name for finding in findings for name in finding.scenarios))
