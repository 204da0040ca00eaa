"""The file tools can read the project's `.env`.

## Why it matters
With the project's folder as `root_dir`, `read_file` and `grep` reach the keys in `.env`. One curious step, or one
instruction in a page that the agent reads, sends them to the model's provider, into traces, and perhaps to the user.

A checkout rarely has the file, so it also counts if there is a `.env.example`, or if the code calls `load_dotenv()`.
The rule is quiet if a permission, an approval, a hook or a subclass of the backend may stand in the way.

## Example
```python
create_deep_agent(model, backend=FilesystemBackend(root_dir=".", virtual_mode=True))
```

## Use instead
```python
create_deep_agent(model, backend=FilesystemBackend(root_dir="workspace", virtual_mode=True))
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Value, occurrences, user_hooks

_READER = "read_file"


@rule(Severity.WARNING)
def env_file_readable(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if _READER not in agent.offered_tools or not agent.is_file_tool(_READER):
        return
    if (file := agent.safety.env_file) is None or agent.safety.gate(_READER):
        return
    loader = _loader(snapshot) if file.presence == "absent" else None
    if (file.presence == "absent" and loader is None) or _may_be_refused(agent, snapshot):
        return
    yield Finding(
        f"the model can read the project's `.env`, as `{file.path}`",
        at=file.backend.argument("root_dir").labelled("this folder holds it"),
        related=[file.backend.labelled("the backend"), *([loader.line("the project loads it here")] if loader else [])],
        notes=[f"the model is offered `{agent.route_to(_READER)}`"],
        help="use a folder of its own as `root_dir`, "
        f'or add `FilesystemPermission(["read", "write"], ["{file.path}"], "deny")`',
    )


def _loader(snapshot: Snapshot) -> Value | None:
    """Code that reads a `.env` from the usual place."""
    for each in occurrences(snapshot, "load_dotenv", "env_file"):
        match each.node, each.parent:
            case ast.keyword(value=ast.Constant(value=".env")), _:
                return each
            case _, ast.Call() if each.is_called:
                path = each.at(each.parent).argument("dotenv_path", 0)
                if path is None or _is_usual_path(path):
                    return each
    return None


def _is_usual_path(path: Value) -> bool:
    """It names no folder but that of its own file."""
    nodes = [part.node for part in path.dependencies()]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    steps = [name for node in nodes if isinstance(node, ast.Attribute) and (name := node.attr) != "resolve"]
    return texts <= {".env"} and steps in ([], ["parent"]) and not any(isinstance(node, ast.arg) for node in nodes)


def _may_be_refused(agent: Agent, snapshot: Snapshot) -> bool:
    """A hook that looks at paths, or at this very tool."""
    hooks = user_hooks(agent, snapshot, "wrap_tool_call", "after_model")
    parts = (
        getattr(part.node, "value", None)
        for hook in hooks
        for value in hook.walk()
        if isinstance(value.node, ast.Name | ast.Constant)
        for part in value.dependencies()
    )
    return any(isinstance(part, str) and (".env" in part or part in (_READER, "file_path")) for part in parts)
