"""`memory` is one string instead of a list of paths.

## Why it matters
The library iterates over the value, so each character becomes a file to load. On a disk backend `/` and `.` are
folders, and every run raises `ValueError`. On any other backend the memory silently never loads.

## Example
```python
create_deep_agent(model, backend=backend, memory="/AGENTS.md")
```

## Use instead
```python
create_deep_agent(model, backend=backend, memory=["/AGENTS.md"])
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Fix, Severity, rule


@rule(Severity.ERROR)
def memory_given_as_str(agent: Agent) -> Iterator[Finding]:
    for bare in agent.context.bare_memory:
        effect = f"`{bare.text}` never loads"
        if bare.backend.on_disk and (folder := next((letter for letter in bare.text if letter in "/."), None)):
            effect = f"every run raises `ValueError`, because `{folder}` is a folder"
        yield Finding(
            f"the memory file is given as the string {bare.text!r}, so each of its characters is taken for a path",
            at=bare.place.labelled("a list of paths belongs here"),
            notes=[effect],
            help=f"pass a list: `[{bare.text!r}]`" if bare.is_one_path else "pass a list, with one item for each path",
            subject=bare.text,
            fix=Fix("wrap the path in a list", safe=bare.is_one_path).to_list(bare.place),
        )
