"""Registering a key again merges with the first profile instead of replacing it.

## Why it matters
Sets are united, and a text that is given twice is overwritten. So the exclusions meant for one agent pile up on the
next, and a second suffix erases the first.

## Example
```python
register_harness_profile("openai", HarnessProfile(system_prompt_suffix="Cite file paths."))
register_harness_profile("openai", HarnessProfile(system_prompt_suffix="Answer in English."))
```

## Use instead
```python
register_harness_profile("openai", HarnessProfile(system_prompt_suffix="Cite file paths. Answer in English."))
```
Put what differs between agents in the arguments of `create_deep_agent`.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import listed
from stacklint.snapshot import Profile, Registration


@rule(Severity.WARNING)
def profile_merged(snapshot: Snapshot) -> Iterator[Finding]:
    by_key: dict[str, list[Registration]] = {}
    for later in snapshot.profiles.harness:
        if later.crashed:
            continue
        for earlier in reversed(by_key.setdefault(later.key, [])):
            if findings := [*_overwritten(earlier, later), *_piled_up(earlier, later, snapshot)]:
                yield findings[0]
                break
        by_key[later.key].append(later)


def _texts(profile: Profile) -> dict[str, object]:
    texts: dict[str, object] = {
        "base_system_prompt": profile.base_system_prompt,
        "system_prompt_suffix": profile.system_prompt_suffix,
    }
    texts |= {
        f"tool_description_overrides[{tool!r}]": text for tool, text in profile.tool_description_overrides.items()
    }
    texts |= {f"general_purpose_subagent.{name}": value for name, value in profile.general_purpose_subagent.items()}
    return {name: value for name, value in texts.items() if value is not None}


def _overwritten(earlier: Registration, later: Registration) -> Iterator[Finding]:
    before, after = _texts(earlier.profile), _texts(later.profile)
    if lost := [name for name, value in before.items() if str(value) not in str(after.get(name, value))]:
        yield Finding(
            f"registering `{later.key}` again overwrites {listed(lost)}",
            at=later.call.labelled("this value wins"),
            related=[earlier.call.labelled("this one is lost")],
            help="register the key once, and put what differs between agents in their own arguments",
        )


def _piled_up(earlier: Registration, later: Registration, snapshot: Snapshot) -> Iterator[Finding]:
    lookups = [
        lookup for lookup in snapshot.profiles.lookups if lookup.kind == "harness" and later.key in lookup.matched
    ]
    if not any(earlier.order < lookup.order < later.order for lookup in lookups):
        return
    for field in ("excluded_tools", "excluded_middleware"):
        before, after = (set(getattr(entry.profile, field).entries) for entry in (earlier, later))
        # A profile that sets other fields only is an addition. One that sets nothing is meant as a reset.
        if (kept := before - after) and (
            after or later.profile == Profile() or earlier.call.sites[:1] == later.call.sites[:1]
        ):
            yield Finding(
                f"registering `{later.key}` again keeps the exclusions that were meant for an earlier agent",
                at=later.call.labelled("this is merged into the first profile"),
                related=[earlier.field(field).labelled("these stay excluded")],
                notes=[f"later agents also lose {listed(sorted(kept))}"],
                help="register the key once, and put what differs between agents in their own arguments",
            )
