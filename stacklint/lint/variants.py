"""What the variants of a target add to its verdict, and when each finding holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stacklint.lint.results.report import Diagnostic, TargetResult, Unseen
from stacklint.snapshot import Snapshot
from stacklint.snapshot.variant import Variant
from stacklint.wording import listed

_ONLY_IF_ALWAYS = (
    "excluded-tool-unknown", "interrupt-unknown-tool", "middleware-unknown-tool", "override-unknown-tool",
    "policy-unknown-tool", "profile-key-unmatched",
)  # fmt: skip
"""An entry that matches nothing in one build is there for another."""


@dataclass(frozen=True)
class VariantVerdict:
    variant: Variant
    findings: list[Diagnostic]
    result: TargetResult

    def lacks(self, finding: Diagnostic) -> bool:
        """Whether the rule has looked at the agent in this variant, and not found this."""
        has_looked = not self.result.failure and all(skip.rule != finding.rule for skip in self.result.skips)
        return has_looked and finding.agent in ("", *self.result.agents) and not self.has(finding)

    def has(self, finding: Diagnostic) -> bool:
        return any(_identity(each) == _identity(finding) for each in self.findings)


def variants_of(snapshot: Snapshot) -> Iterator[Snapshot]:
    """Without the agents that other targets of the run account for."""
    for each in () if snapshot.is_empty else snapshot.variants:
        yield replace(snapshot.without_repeats(each), budget=snapshot.budget)


def with_variants(
    findings: list[Diagnostic], result: TargetResult, verdicts: Sequence[VariantVerdict]
) -> tuple[list[Diagnostic], TargetResult]:
    if not verdicts:
        return findings, result
    usual = {_identity(each) for each in findings}
    built = [each for each in verdicts if not each.result.failure]
    new = {_identity(found): found for each in built for found in each.findings if _identity(found) not in usual}
    kept = []
    for finding in findings:
        without = [each.variant for each in built if each.lacks(finding)]
        if not without or finding.rule not in _ONLY_IF_ALWAYS:
            kept.append(_holding(finding, _unless(without)) if without else finding)
    for finding in (each for each in new.values() if each.rule not in _ONLY_IF_ALWAYS):
        conditions = ", or ".join(each.variant.condition for each in built if each.has(finding))
        kept.append(_holding(replace(finding, stops=()), f"with {conditions}"))
    known = {gap.name for gap in result.gaps}
    gaps = {gap.name: gap for each in reversed(built) for gap in _policy_gaps(each) if gap.name not in known}
    results = (result, *(each.result for each in built))
    return kept, replace(
        result,
        gaps=(*result.gaps, *gaps.values()),
        broken_rules=tuple(dict.fromkeys(name for each in results for name in each.broken_rules)),
        variants=tuple(map(_outcome, verdicts)),
    )


def _identity(finding: Diagnostic) -> object:
    return finding.rule, finding.span, finding.message


def _holding(finding: Diagnostic, condition: str) -> Diagnostic:
    """It has no fix, since that would suit only some of the builds."""
    return replace(finding, notes=(*finding.notes, f"this holds {condition}"), fix=None)


def _unless(variants: Sequence[Variant]) -> str:
    unset = [f"with {listed(each.keys)} unset" for each in variants if each.keys]
    options = ", or ".join(each.condition for each in variants if not each.keys)
    return ", ".join([*unset, *([f"except with {options}"] if options else [])])


def _policy_gaps(verdict: VariantVerdict) -> Iterator[Unseen]:
    """What else a variant leaves unseen comes of our values. A policy, though, is no pass while a route is untried."""
    gaps = (gap for gap in verdict.result.gaps if gap.kind in ("untried", "broken"))
    return (replace(gap, message=f"with {verdict.variant.condition}: {gap.message}") for gap in gaps)


def _outcome(verdict: VariantVerdict) -> str:
    failure = verdict.result.failure
    condition = verdict.variant.condition
    return f"not built with {condition}: {failure.message}" if failure else f"also built with {condition}"
