"""A suffix on a model's exact key removes the guidance that deepagents ships for that model.

## Why it matters
A suffix is one text, not a list. Yours takes the place of the built-in one, which tells the model how to use its
tools well. Ignore this rule if that is what you want.

## Example
```python
register_harness_profile("anthropic:claude-sonnet-4-6", HarnessProfile(system_prompt_suffix="Cite file paths."))
```

## Use instead
```python
create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Cite file paths.")
```
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule


@rule(Severity.INFO)
def builtin_suffix_replaced(snapshot: Snapshot) -> Iterator[Finding]:
    for registration in snapshot.profiles.harness:
        shipped, own = snapshot.profiles.built_in.get(registration.key), registration.profile.system_prompt_suffix
        guidance = shipped.system_prompt_suffix if shipped else None
        if guidance and own is not None and guidance not in own and snapshot.profiles.used(registration):
            yield Finding(
                f"this suffix replaces the guidance that deepagents ships for `{registration.key}`",
                at=registration.field("system_prompt_suffix").labelled(
                    f"{len(guidance):,} characters are dropped for it"
                ),
                help="to keep both, put your text in the agent's `system_prompt=`",
            )
