"""LangChain cannot call a hook the way it is declared.

## Why it matters
Nothing checks a hook until the first run. A state method gets the state by position and the runtime by keyword, so
its last parameter must be named `runtime`, or be left out. Decorated functions and wrappers get two positional
arguments, and `@dynamic_prompt` gets one. An async method needs the prefix `a`: `async def wrap_model_call` fails in
sync and in async runs.

## Example
```python
class Deadline(AgentMiddleware):
    async def wrap_model_call(self, request, handler):
        return await asyncio.wait_for(handler(request), 60)
```

## Use instead
```python
class Deadline(AgentMiddleware):
    async def awrap_model_call(self, request, handler):
        return await asyncio.wait_for(handler(request), 60)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import HookSyntax, user_hooks

_EFFECTS = [
    "hook-sync-only",
    "hook-async-only",
    "handler-not-called",
    "hook-returns-nothing",
    "hook-bad-return",
    "nonexistent-api",
]


@rule(Severity.ERROR, needs=View.SOURCE, supersedes=_EFFECTS)
def hook_bad_signature(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        if fault := _fault(hook):
            problem, note, advice = fault
            yield Finding(
                f"`{hook.title}` {problem}",
                at=hook.definition,
                notes=[note],
                help=advice,
                subject=hook.layer.name,
            )


def _fault(hook: HookSyntax) -> tuple[str, str, str] | None:
    """What is wrong, what comes of it, and the next step."""
    calling, name = hook.hook.calling, hook.hook.name
    declare = f"declare it with the parameters `({_parameters(hook)})`"
    if calling.is_async and not hook.hook.is_async:
        note = "sync and async runs both fail on it"
        return "is async, but has the name of the sync hook", note, f"rename it to `a{name}`"
    if calling.mismatch:
        twin = "" if hook.hook.is_wrapper or not _has_sync_twin(hook) else f", the same as `{hook.hook.event}`"
        return (
            "cannot take the arguments that it is given",
            f"the call raises TypeError: {calling.mismatch}",
            declare + twin,
        )
    if _is_swapped(hook):
        return "has its parameters in the wrong order", "they are filled by position", declare
    if hook.hook.is_async and not hook.hook.decorator and _returns_nothing_awaitable(hook):
        note = "an async run awaits its result, which raises TypeError"
        return "is not async, but has the name of the async hook", note, "declare it with `async def`"
    return None


def _parameters(hook: HookSyntax) -> str:
    if hook.hook.decorator == "dynamic_prompt":
        return "request"
    names = "request, handler" if hook.hook.is_wrapper else "state, runtime"
    return names if hook.hook.decorator else f"self, {names}"


def _has_sync_twin(hook: HookSyntax) -> bool:
    return hook.hook.is_async and any(other.name == hook.hook.event for other in hook.layer.hooks)


def _is_swapped(hook: HookSyntax) -> bool:
    """The body treats its first parameter as the second: it calls the request, or indexes the runtime."""
    if hook.handler:
        callees = [hook.body.at(node.func) for node in hook.nodes if isinstance(node, ast.Call)]
        return any(hook.paths_of(callee) == {"request"} for callee in callees)
    is_used = any(isinstance(node, ast.Name) and node.id in ("runtime", "state") for node in hook.nodes)
    return is_used and hook.hook.calling.parameters[:2] == ("runtime", "state")


def _returns_nothing_awaitable(hook: HookSyntax) -> bool:
    if hook.hook.calling.is_async or isinstance(hook.function, ast.AsyncFunctionDef) or not hook.returns_directly:
        return False
    origins = [origin.node for answer in hook.answers() for origin in answer.origins()]
    return bool(hook.body.empty_exits()) or any(
        isinstance(node, ast.Dict) or (isinstance(node, ast.Constant) and node.value is None) for node in origins
    )
