"""A provider-wide `system_prompt_suffix` loses to the built-in suffix of the exact model.

## Why it matters
deepagents ships profiles with a suffix for several Claude and Codex models. An exact key beats a provider key, so for
those models your text is never sent.

## Example
```python
register_harness_profile("anthropic", HarnessProfile(system_prompt_suffix="Cite file paths."))
create_deep_agent("anthropic:claude-sonnet-4-6")
```

## Use instead
```python
create_deep_agent("anthropic:claude-sonnet-4-6", system_prompt="Cite file paths.")
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule


@rule(Severity.ERROR)
def profile_shadowed(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    behind = [
        entry
        for entry in snapshot.profiles.behind(agent.profile_lookup)
        if entry.profile.system_prompt_suffix is not None
    ]
    if not behind or not agent.profile_lookup or not agent.model:
        return
    own, winner = behind[0], agent.profile_lookup.matched[0]
    shipped = snapshot.profiles.built_in.get(winner)
    suffix = own.profile.system_prompt_suffix or ""
    if own.key != winner and shipped and shipped.system_prompt_suffix is not None and suffix not in agent.system_prompt:
        yield Finding(
            f"this suffix is never sent to `{winner}`, whose built-in suffix wins",
            at=own.field("system_prompt_suffix").labelled(f"registered for all of `{own.key}`"),
            related=[agent.model.place.labelled("this model has a profile of its own")],
            help="put the text in the agent's `system_prompt=`",
        )
