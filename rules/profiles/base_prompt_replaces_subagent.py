"""A profile's `base_system_prompt` replaces the instructions of a subagent.

## Why it matters
For a declared subagent, deepagents treats the subagent's own `system_prompt` as the base. A profile that sets
`base_system_prompt` for its model therefore discards it, and the subagent gets none of its instructions.

## Example
```python
register_harness_profile("openai", HarnessProfile(base_system_prompt="Cite file paths."))
create_deep_agent("openai:gpt-4.1", subagents=[fact_checker])
```

## Use instead
```python
register_harness_profile("openai", HarnessProfile(system_prompt_suffix="Cite file paths."))
create_deep_agent("openai:gpt-4.1", subagents=[fact_checker])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule


@rule(Severity.ERROR)
def base_prompt_replaces_subagent(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    own = (agent.declared.system_prompt or "").strip()
    if agent.kind != "declarative" or own in agent.system_prompt:
        return
    behind = snapshot.profiles.behind(agent.profile_lookup)
    if registration := next((entry for entry in behind if entry.profile.base_system_prompt is not None), None):
        yield Finding(
            f"this base prompt replaces the instructions of the subagent `{agent.name}`",
            at=registration.field("base_system_prompt").labelled("the subagent gets this instead"),
            related=[agent.place.argument("system_prompt").labelled("this is never sent")],
            help="use `system_prompt_suffix`, which is added to each agent's own prompt",
        )
