"""Two tools of one agent have the same name, so only the last is kept.

## Why it matters
An agent keeps its tools by name: first those of its middleware, then those in `tools=`. A later tool silently takes
the place of an earlier one. A deep agent brings tools of its own, so a function called `read_file` or `task` takes
away its way to read files or to delegate. That is a warning, since it may be meant; two of your own are an error.

## Example
```python
@tool
def read_file(page: str) -> str:
    "Fetch a page of the wiki."
```

## Use instead
```python
@tool
def read_wiki_page(page: str) -> str:
    "Fetch a page of the wiki."
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Tool, rule
from stacklint.kit import route_note


@rule(Severity.ERROR)
def tool_name_collision(agent: Agent) -> Iterator[Finding]:
    runnable = [tool for tool in agent.supplied_tools if not tool.is_dict]
    kept = {tool.name: tool for tool in runnable}
    for lost in runnable:
        winner = kept[lost.name]
        if lost.identity == winner.identity:
            continue
        if agent.owns(lost) and agent.owns(winner):
            yield _between_own(agent, lost, winner)
        elif agent.owns(winner):
            yield _with_built_in(agent, winner, lost, f"replaces the built-in tool of `{lost.source}`")
        elif agent.owns(lost):
            yield _with_built_in(agent, lost, winner, f"is replaced by the built-in tool of `{winner.source}`")


def _between_own(agent: Agent, lost: Tool, winner: Tool) -> Finding:
    return Finding(
        f"two tools are named `{winner.name}`, so the first can never be called",
        at=winner.name_place.labelled("this one is kept"),
        related=[lost.name_place.labelled("this one is dropped"), *agent.passed_at(winner)],
        notes=route_note(agent, winner.name),
        help="rename one of them",
        subject=winner.name,
    )


def _with_built_in(agent: Agent, own: Tool, built_in: Tool, effect: str) -> Finding:
    hidden = agent.request is not None and agent.request.hidden_by(own.name) == built_in.source
    notes = [f"`{built_in.source}` then hides yours from the model, taking it for its own"] if hidden else []
    return Finding(
        f"your tool `{own.name}` {effect}",
        at=own.name_place.labelled("the name is taken"),
        related=agent.passed_at(own),
        notes=[*notes, *route_note(agent, own.name)],
        help="rename your tool",
        severity=Severity.WARNING,
        subject=own.name,
    )
