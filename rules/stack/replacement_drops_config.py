"""A middleware that replaces a default lacks settings that the default had been given.

## Why it matters
deepagents configures its defaults from the agent's arguments and profile. A replacement inherits none of that, so
`backend=`, `subagents=` and the profile's tool descriptions stop working. Before deepagents 0.7.31 `permissions=` is
lost too, and a denied write succeeds.

## Example
```python
create_deep_agent(model, backend=disk, middleware=[FilesystemMiddleware(tool_token_limit_before_evict=5000)])
```

## Use instead
```python
create_deep_agent(
    model, backend=disk, middleware=[FilesystemMiddleware(backend=disk, tool_token_limit_before_evict=5000)]
)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule
from stacklint.kit import listed
from stacklint.snapshot.middleware import LayerSettings

_EFFECTS = {
    "backend": "it does not use the agent's `backend=`",
    "permissions": "the agent's `permissions=` are not enforced",
    "custom_tool_descriptions": "the profile's tool descriptions are not sent",
    "task_description": "the profile's `task` description is not sent",
    "subagents": "the agent's `subagents=` cannot be reached",
}


@rule(Severity.ERROR, supersedes=["override-not-applied", "task-missing-placeholder"])
def replacement_drops_config(agent: Agent) -> Iterator[Finding]:
    for layer in agent.middleware:
        if layer.replaced and (lost := list(_lost_arguments(layer.replaced.own, layer.replaced.default))):
            yield Finding(
                f"this replacement of `{layer.name}` lacks the default's {listed(lost)}",
                at=layer.place.labelled("it inherits nothing from the default"),
                related=[layer.argument.labelled("it replaces the default here")] if layer.argument else [],
                notes=[_EFFECTS[setting] for setting in lost],
                help=f"pass {listed(f'{setting}=' for setting in lost)} to it as well",
                subject=layer.name,
            )


def _lost_arguments(kept: LayerSettings, given: LayerSettings) -> Iterator[str]:
    if kept.backend and given.backend and not kept.backend.has_same_files(given.backend):
        yield "backend"
    if given.has_permissions and not kept.has_permissions:
        yield "permissions"
    if (set(given.described_tools) - set(kept.described_tools)) & set(kept.tools):
        yield "custom_tool_descriptions"
    if given.has_task_description and not kept.has_task_description:
        yield "task_description"
    if set(given.subagents) - set(kept.subagents) - {"general-purpose"}:
        yield "subagents"
