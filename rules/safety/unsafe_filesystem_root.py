"""The file tools reach far beyond the project.

## Why it matters
Without virtual mode, `root_dir` is only where relative paths start: an absolute path reads or changes any file that
the process can. Before deepagents 0.7 that is the default. And with the home folder or `/` as its root, even a virtual
backend hands the model every key and password kept there.

## Example
```python
FilesystemBackend(root_dir="workspace", virtual_mode=False)
```

## Use instead
```python
FilesystemBackend(root_dir="workspace", virtual_mode=True)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, rule


@rule(Severity.WARNING, supersedes=["env-file-readable"])
def unsafe_filesystem_root(agent: Agent) -> Iterator[Finding]:
    tools = [tool for tool in agent.offered_tools if agent.is_file_tool(tool)]
    if agent.backend is None or not tools:
        return
    notes = [f"the model is offered `{agent.route_to('read_file' if 'read_file' in tools else tools[0])}`"]
    main = agent.backend.default or agent.backend
    for backend in agent.backend.walk():
        whole = [backend.place.labelled("the backend")]
        # A route without virtual mode is `backend-route-invalid`.
        if backend is main and backend.virtual_mode is False:
            yield Finding(
                f"without virtual mode, this `{backend.class_name}` lets the agent reach files outside `root_dir`",
                at=backend.place.argument("virtual_mode").labelled("`virtual_mode` is off"),
                related=whole,
                notes=[*notes, "an absolute path, such as `/etc/passwd`, is used as it is"],
                help="pass `virtual_mode=True`, with a folder of the project as `root_dir`",
            )
        elif backend.virtual_mode and backend.root in agent.safety.roots_over_home:
            yield Finding(
                f"this `{backend.class_name}` lets the agent reach everything in the home folder",
                at=backend.place.argument("root_dir").labelled(f"its root is {backend.root}"),
                related=whole,
                notes=notes,
                help="use a folder of the project as `root_dir`",
            )
