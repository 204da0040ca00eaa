"""`excluded_tools` or `excluded_middleware` is a list, a tuple or a string, not a set of names.

## Why it matters
deepagents merges profiles with `|`. A list or a tuple works until the first merge, and then raises `TypeError`: at a
second registration, on a key that has a built-in profile, or when a provider key and an exact key both match. A bare
string is matched by substring, so `"send_emails"` also hides `ls`. And `frozenset("write_file")` is a set of letters,
which hides nothing.

## Example
```python
HarnessProfile(excluded_tools=["write_file", "edit_file"])
```

## Use instead
```python
HarnessProfile(excluded_tools=frozenset({"write_file", "edit_file"}))
```
"""

from collections.abc import Iterator

from stacklint import Finding, Fix, Place, Severity, Snapshot, rule
from stacklint.kit import listed
from stacklint.snapshot import Crash, Exclusions, Registration

_MIN_LETTERS = 2


@rule(Severity.ERROR, supersedes=["excluded-tool-unknown", "excluded-middleware-invalid"])
def excluded_not_a_set(snapshot: Snapshot) -> Iterator[Finding]:
    for registration in snapshot.profiles.harness:
        for field in ("excluded_tools", "excluded_middleware"):
            value: Exclusions = getattr(registration.profile, field)
            place = registration.field(field)
            if value.is_set:
                if len(value.entries) >= _MIN_LETTERS and all(len(entry) == 1 for entry in value.entries):
                    yield _letters(field, place, value, snapshot.crash)
            elif value.type == "str":
                yield _string(field, place, value, registration, snapshot)
            else:
                yield _sequence(field, place, value, registration, snapshot)
    yield from _refused_by_constructor(snapshot.crash)


def _letters(field: str, place: Place, value: Exclusions, crash: Crash | None) -> Finding:
    return Finding(
        f"`{field}` is a set of single letters, so it excludes nothing",
        at=place.labelled("a set made of a string holds its letters"),
        notes=[f"it holds {listed(value.entries)}"],
        help='put braces around the name: `frozenset({"..."})`',
        subject=field,
        explains_crash=_is_about(field, crash),
        fix=_to_frozenset(place),
    )


def _string(field: str, place: Place, value: Exclusions, registration: Registration, snapshot: Snapshot) -> Finding:
    users = [agent for agent in snapshot.agents if registration in snapshot.profiles.behind(agent.profile_lookup)]
    tools = {name: None for agent in users for name in agent.tools}
    also = [
        name for name in tools if field == "excluded_tools" and name in value.entries[0] and name != value.entries[0]
    ]
    reading = "it is matched by substring" if field == "excluded_tools" else "each letter is taken for a name"
    return Finding(
        f"`{field}` is a string, not a set of names",
        at=place.labelled(reading),
        notes=[f"it also hides {listed(also)}"] if also else [],
        help=f'write `frozenset({{"{value.entries[0]}"}})`',
        subject=field,
        explains_crash=_is_merge_failure(snapshot.crash) or _is_about(field, snapshot.crash),
        # "a, b" works by substring today, and would hide nothing as one name.
        fix=_to_frozenset(place) if value.entries[0].replace("-", "_").isidentifier() else None,
    )


def _sequence(field: str, place: Place, value: Exclusions, registration: Registration, snapshot: Snapshot) -> Finding:
    crash = snapshot.crash
    crashed = crash is not None and _is_merge_failure(crash) and f"'{value.type}'" in crash.message
    return Finding(
        f"`{field}` is a {value.type}, so "
        + ("merging this profile raises" if crashed else "any merge of this profile will raise"),
        at=place.labelled("this must be a set"),
        related=[crash.place.labelled("merged here")] if crashed and crash and crash.place else [],
        notes=[
            str(crash)
            if crashed
            else f"it works only while nothing else is registered for `{registration.key}`'s models"
        ],
        help="wrap it in `frozenset(...)`",
        severity=None if crashed else Severity.WARNING,
        subject=field,
        explains_crash=crashed,
        fix=_to_frozenset(place),
    )


def _refused_by_constructor(crash: Crash | None) -> Iterator[Finding]:
    """The profile checks each entry, and a string's entries are its characters."""
    if crash and crash.place and "`excluded_middleware` entry '_' " in crash.message:
        yield Finding(
            "`excluded_middleware` is read letter by letter",
            at=crash.place.argument("excluded_middleware").labelled("this must be a set of names"),
            notes=[str(crash)],
            help='write `frozenset({"..."})`',
            subject="excluded_middleware",
            explains_crash=True,
        )


def _to_frozenset(place: Place) -> Fix:
    return Fix("make it a frozenset of names", safe=True).to_frozenset(place)


def _is_merge_failure(crash: Crash | None) -> bool:
    """deepagents merges two profiles' exclusions with `|`."""
    return crash is not None and bool(crash.functions) and "unsupported operand type(s) for |" in crash.message


def _is_about(field: str, crash: Crash | None) -> bool:
    return crash is not None and field in crash.message
