"""`excluded_middleware` has an entry that deepagents refuses.

## Why it matters
Each entry must match a middleware that is really in the stack, and must not be required or private. Otherwise the agent
cannot be built. Typical causes: a typo, `TodoListMiddleware` (no default since 0.7), and LangChain's
`SummarizationMiddleware` class, which is not the class of the built-in summarizer.

## Example
```python
HarnessProfile(excluded_middleware=frozenset({"SummarisationMiddleware"}))
```

## Use instead
```python
HarnessProfile(excluded_middleware=frozenset({"SummarizationMiddleware"}))
```
"""

import re
from collections.abc import Iterator

from stacklint import Finding, Place, Severity, Snapshot, rule
from stacklint.kit import nearest
from stacklint.snapshot.profile import OPTIONAL_DEFAULTS


@rule(Severity.ERROR)
def excluded_middleware_invalid(snapshot: Snapshot) -> Iterator[Finding]:
    crash = snapshot.crash
    if not (
        crash
        and crash.place
        and crash.type in ("ValueError", "TypeError")
        and re.search(r"(HarnessProfile\.|`)excluded_middleware", crash.message)
    ):
        return
    # Without the advice that follows, which names middleware too.
    complaint = re.split(r"\. Typo|\. Use a| \(back | \(underscore", crash.message)[0]
    named = [
        (entry, registration.field("excluded_middleware"))
        for registration in snapshot.profiles.harness
        for entry in registration.profile.excluded_middleware.entries
        if re.search(rf"(?<!\w){re.escape(entry)}(?!\w)", complaint)
    ]
    if not named:  # The profile's own constructor raised.
        entry = re.search(r"'([^']+)'(?: \(string\)| cannot|\.?$)|excluded: (\w+)", complaint)
        named = [((entry[1] or entry[2]) if entry else "", crash.place.argument("excluded_middleware"))]
    for name, place in named:
        yield _finding(name, place, complaint, snapshot)


def _finding(name: str, place: Place, complaint: str, snapshot: Snapshot) -> Finding:
    if "required" in complaint:
        why, advice = "it is required", "remove the entry, and hide its tools with `excluded_tools`"
    elif "matched no middleware" not in complaint:
        why, advice = " ".join(complaint.split()), "correct or remove the entry"
    else:
        passed = [layer.name for agent in snapshot.agents for layer in agent.declared.middleware]
        by_stem = {each.removesuffix("Middleware"): each for each in reversed((*OPTIONAL_DEFAULTS, *passed))}
        full = by_stem.get(nearest(name.removesuffix("Middleware"), by_stem) or "")
        why = "no middleware in the stack matches it"
        is_class = f"'{name}'" not in complaint
        advice = f'write the name "{full}"' if full and (full != name or is_class) else "remove the entry"
    return Finding(
        f"`{name}` cannot be excluded, so the agent cannot be built"
        if name
        else "this exclusion stops the agent from being built",
        at=(place.text(name) if f"'{name}'" in complaint else place).labelled(why),
        help=advice,
        subject="excluded_middleware",
        explains_crash=True,
    )
