"""The policy names a tool that no agent has, and one with nearly that name exists.

## Why it matters
An entry that matches nothing holds whatever the agents do, so the tool that was meant is not checked at all. A name
that is like no tool's is left alone: a policy may deny a tool that nobody has added yet.

## Example
```toml
[tool.stacklint.policy]
approve = ["refund_orders"]
```

## Use instead
```toml
[tool.stacklint.policy]
approve = ["refund_order"]
```
"""

import difflib
import re
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, View, rule

MIN_LIKENESS = 0.8


@rule(Severity.WARNING, needs=View.DECLARED, supersedes=["policy-violated"], for_nodes=True)
def policy_unknown_tool(snapshot: Snapshot) -> Iterator[Finding]:
    known = snapshot.policy.known_tools
    if snapshot.tools_unknown or snapshot.failure:
        return  # `policy-violated` says that the policy could not be tried.
    for demand in snapshot.policy.demands:
        if not any(map(demand.covers, known)) and (meant := _meant(demand.pattern, known)):
            yield Finding(
                f"{demand.unmatched}, and is likely a typo",
                at=demand.place,
                help=f"did you mean `{meant}`?",
                severity=Severity.ERROR if demand.kind == "require" else None,
                subject=demand.pattern,
            )


def _meant(pattern: str, tools: tuple[str, ...]) -> str | None:
    """Each tool's name is compared as a glob of the same shape."""
    shape = re.fullmatch(r"(\*?)([^*?[]+)(\*?)", pattern)
    if shape is None:
        return None
    opening, word, ending = shape.groups()
    parts = {part for tool in tools for part in _parts(tool, bool(opening), bool(ending), len(word))}
    # A server's tools may have its name in front.
    prefixed = (tool for tool in tools if not opening and not ending and "_" in word and tool.endswith(f"_{word}"))
    by_folded = {part.casefold(): part for part in sorted(parts)}
    close = difflib.get_close_matches(word.casefold(), by_folded, 1, MIN_LIKENESS)
    return f"{opening}{by_folded[close[0]]}{ending}" if close else next(prefixed, None)


def _parts(tool: str, starts_anywhere: bool, ends_anywhere: bool, length: int) -> Iterator[str]:
    for start in range(len(tool)) if starts_anywhere else [0]:
        ends = range(start + length - 1, start + length + 2) if ends_anywhere else [len(tool)]
        yield from (tool[start:end] for end in ends)
