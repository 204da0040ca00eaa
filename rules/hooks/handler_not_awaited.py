"""An async wrapper uses the handler's coroutine as if it were the result.

## Why it matters
In an async wrapper, `handler(request)` only makes a coroutine. Without `await` the model or the tool does not run,
and the run crashes later, with an error that names neither the wrapper nor the missing word.

## Example
```python
@wrap_tool_call
async def log_tool(request, handler):
    result = handler(request)
    log(request.tool_call)
    return result
```

## Use instead
```python
@wrap_tool_call
async def log_tool(request, handler):
    result = await handler(request)
    log(request.tool_call)
    return result
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import HookSyntax, Value, last_name, user_hooks

_CHECKS = ("isawaitable", "iscoroutine", "iscoroutinefunction", "Awaitable", "Coroutine")
_PASS_IT_ON = ("wait_for", "shield")
_COROUTINE_METHODS = ("close", "send", "throw", "add_done_callback", "cancel", "done", "__await__")


@rule(Severity.ERROR, needs=View.SOURCE, supersedes=["hook-returns-nothing"])
def handler_not_awaited(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot):
        if not hook.hook.is_async or not hook.handler:
            continue
        for use, awaits in _uses(hook):
            for call in _unawaited(hook, use, awaits):
                if not _is_checked(hook, call):
                    yield _finding(hook, call, use)


def _finding(hook: HookSyntax, call: Value, use: Value) -> Finding:
    """A sync function cannot await, so then the line to edit is that of its async caller."""
    made, used = (call, "this only makes a coroutine"), (use, "this is used as the result")
    (main, label), (other, other_label) = (made, used) if _is_in_coroutine(call) else (used, made)
    return Finding(
        f"`{hook.owner}` does not await `{_callee_text(call)}`",
        at=main.place(label),
        related=other.related_to(main, other_label),
        notes=[f"the {'tool' if hook.hook.event == 'wrap_tool_call' else 'model'} does not run"],
        help="put `await` before the call" if _is_in_coroutine(main) else "make it `async def`, and await the call",
        subject=hook.layer.name,
    )


def _is_checked(hook: HookSyntax, call: Value) -> bool:
    """The hook asks whether the handler, or this result of it, can be awaited."""
    for check in hook.walk():
        match check.node:
            case ast.Call(args=[checked, *_]) if any(last_name(node) in _CHECKS for node in ast.walk(check.node)):
                steps = check.at(checked).dependencies()
                if any(each.node is call.node or hook.stands_for(each, "handler") for each in steps):
                    return True
    return False


def _uses(hook: HookSyntax) -> Iterator[tuple[Value, int]]:
    """Each expression that must be a result by now, and how often it is yet to be awaited."""
    # LangChain awaits what a plain `def` returns.
    yield from ((answer, int(not _is_in_coroutine(answer))) for answer in hook.answers())
    for value in hook.walk():
        match value.node:
            case ast.Expr(value=ast.Call() as dropped):
                yield value.at(dropped), 0
            case ast.Attribute(value=owner, attr=name) if name not in _COROUTINE_METHODS:
                yield value.at(owner), 0
            case ast.Call(args=[response, *_]) if value.called() == "ExtendedModelResponse":
                yield value.at(response), 0
            case ast.keyword(arg="model_response", value=response):
                yield value.at(response), 0


def _unawaited(hook: HookSyntax, use: Value, awaits: int) -> Iterator[Value]:
    seen: set[tuple[ast.AST, int]] = set()
    pending = [(use, awaits)]
    while pending:
        value, awaits = pending.pop()
        # `x = await x` in a loop would count without end. No call is made to be awaited three times.
        if (value.node, min(awaits, 3)) in seen:
            continue
        seen.add((value.node, min(awaits, 3)))
        if _runs_handler_when_awaited(hook, value):
            if not awaits:
                yield value
                continue
            awaits -= 1
        pending += [(earlier, awaits + isinstance(value.node, ast.Await)) for earlier in value.earlier()]


def _runs_handler_when_awaited(hook: HookSyntax, value: Value) -> bool:
    if not isinstance(value.node, ast.Call):
        return False
    if isinstance(value.node.func, ast.Name) and hook.paths_of(value.at(value.node.func)) == {"handler"}:
        return True
    arguments = [value.at(each) for each in (*value.node.args, *(keyword.value for keyword in value.node.keywords))]
    if value.called() in _PASS_IT_ON:
        return any(_runs_handler_when_awaited(hook, argument) for argument in arguments)
    if callee := value.callee():
        is_async = isinstance(callee.node, ast.AsyncFunctionDef) and callee.is_plain
    else:
        is_async = value.is_super_call and last_name(value.node) == hook.hook.name
    return is_async and any(hook.stands_for(argument, "handler") for argument in arguments)


def _is_in_coroutine(value: Value) -> bool:
    return isinstance(value.body.node, ast.AsyncFunctionDef)


def _callee_text(call: Value) -> str:
    return ast.unparse(call.node.func if isinstance(call.node, ast.Call) else call.node)
