"""A hook blocks the event loop.

## Why it matters
While an async hook sleeps, waits for a sync HTTP call, a subprocess or a model's `invoke`, nothing else in the process
runs: every other conversation on the server waits. A state hook or a dynamic prompt that has no async twin does the
same in an async run, because it is called on the loop, not in a thread.

## Example
```python
async def awrap_model_call(self, request, handler):
    time.sleep(0.3)
    return await handler(request)
```

## Use instead
```python
async def awrap_model_call(self, request, handler):
    await asyncio.sleep(0.3)
    return await handler(request)
```
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Body, HookSyntax, Value, referent_of, runs_of, user_hooks

_VERBS = "get|post|put|patch|delete|head|options|request"
_IN_A_THREAD = "await an async client, or wrap the call in `asyncio.to_thread`"
_FUNCTIONS = {
    r"time\.sleep": "use `await asyncio.sleep(...)`",
    rf"(requests|httpx2?|urllib3)\.({_VERBS}|stream)|urllib\.request\.(urlopen|urlretrieve)": _IN_A_THREAD,
    r"subprocess\.(run|call|check_call|check_output|getoutput|getstatusoutput)|os\.system": (
        "use `asyncio.create_subprocess_exec`, or wrap the call in `asyncio.to_thread`"
    ),
}
_CLIENTS = {"requests.Session", "requests.session", "httpx.Client", "httpx2.Client", "urllib3.PoolManager"}
_SDKS = {"openai.OpenAI", "openai.AzureOpenAI", "anthropic.Anthropic"}


@rule(Severity.WARNING)
def hook_blocks_event_loop(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        is_async = isinstance(hook.function, ast.AsyncFunctionDef)
        stands_in = hook.hook.decorator == "dynamic_prompt" or not hook.hook.is_wrapper
        if not is_async and not (stands_in and (hook.hook.is_async or hook.layer.lacks_twin(hook.hook))):
            continue
        calls = (body.at(node) for body in hook.bodies if _is_on_the_loop(body) for node in body.nodes)
        blocking = [(call, advice) for call in calls if (advice := _advice(hook, call))]
        runs = runs_of(agent, snapshot, "async") if blocking and not is_async else None
        for call, advice in blocking if is_async or runs else ():
            assert isinstance(call.node, ast.Call)
            callers = call.body.calls
            yield Finding(
                f"`{ast.unparse(call.node.func)}` blocks the event loop",
                at=call.place("every other run waits for this"),
                related=[*(each.line("called from the hook") for each in callers[-1:]), *(runs.places if runs else ())],
                notes=[*runs.notes, f"`{hook.title}` has no async twin, so it is called on the loop"] if runs else [],
                help=advice if is_async else f"write the hook as `async def`, and {advice}",
                subject=hook.layer.name,
            )


def _is_on_the_loop(body: Body) -> bool:
    """A sync function whose call is awaited has a decorator that moves it to a thread."""
    awaited = (each for each in body.call_stack if each.caller and isinstance(each.caller.parent, ast.Await))
    return all(each.is_plain or not isinstance(each.node, ast.FunctionDef) for each in awaited)


def _advice(hook: HookSyntax, call: Value) -> str | None:
    """What to write in place of a call that blocks. None for any other node."""
    if not isinstance(call.node, ast.Call) or isinstance(call.parent, ast.Await):
        return None
    for name in call.library_names():
        if advice := next((advice for pattern, advice in _FUNCTIONS.items() if re.fullmatch(pattern, name)), None):
            return advice
    if not isinstance(call.node.func, ast.Attribute):
        return None
    owner, method = call.node.func.value, call.node.func.attr
    if method in ("invoke", "stream", "batch") and (used := referent_of(hook, call.at(owner))) and used.is_model:
        return f"use `{'async for` over `' if method == 'stream' else 'await` with `'}a{method}`"
    if re.fullmatch(f"{_VERBS}|send|stream", method):
        return _IN_A_THREAD if (used := referent_of(hook, call.at(owner))) and _CLIENTS & set(used.lineage) else None
    while method in ("create", "parse") and isinstance(owner, ast.Attribute):
        owner = owner.value
        if (used := referent_of(hook, call.at(owner))) and _SDKS & set(used.lineage):
            return _IN_A_THREAD
    return None
