"""The checkpointer works only for sync runs or only for async ones, and the agent is run the other way.

## Why it matters
`SqliteSaver` and `PostgresSaver` have no async methods, so `ainvoke` and `astream` raise `NotImplementedError` before
the model is called. `AsyncSqliteSaver` and `AsyncPostgresSaver` serve a sync call only from another thread, so `invoke`
inside an `async def` raises `InvalidStateError`. Your own class is judged by the methods that it has.

## Example
```python
agent = create_agent(model, checkpointer=SqliteSaver(connection))
await agent.ainvoke(question, config)
```

## Use instead
```python
async with AsyncSqliteSaver.from_conn_string("chats.db") as saver:
    await create_agent(model, checkpointer=saver).ainvoke(question, config)
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import Runs, Value, calls_on, occurrences, runs_of


@rule(Severity.ERROR)
def checkpointer_wrong_mode(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    # The LangGraph server brings its own.
    if agent.parent_name or agent.served or (saver := agent.safety.checkpointer) is None:
        return
    runs, error = None, "NotImplementedError"
    if not saver.has_async:
        runs = runs_of(agent, snapshot, "async")
    elif not saver.has_sync:
        runs = runs_of(agent, snapshot, "sync")
    elif saver.is_bound_to_loop:
        calls = [each for each in calls_on(agent, snapshot, "invoke", "stream") if _is_on_a_loop(each, snapshot)]
        runs = Runs((calls[0].place("the agent is run sync here, on the event loop"),), ()) if calls else None
        error = "InvalidStateError"
    if runs:
        mode, other = ("sync", "async") if saver.has_async else ("async", "sync")
        yield Finding(
            f"`{saver.class_name}` works only for {other} runs, but the agent is run {mode}",
            at=saver.place.labelled(f"this checkpointer is {other}"),
            related=runs.places,
            notes=[*runs.notes, f"the run raises {error} before the model is called"],
            help="await `ainvoke` or `astream`, or use a sync checkpointer"
            if saver.has_async
            else "use an async checkpointer, such as `AsyncSqliteSaver`, or run the agent with `invoke`",
        )


def _is_on_a_loop(method: Value, snapshot: Snapshot) -> bool:
    """Whether a method is called in an `async def` or in a helper of one. What is passed on may go to a thread."""
    if not method.is_called:
        return False
    mentions = occurrences(snapshot, getattr(method.body.node, "name", ""))
    callers = [each.body for each in mentions if each.is_called]
    return any(isinstance(body.node, ast.AsyncFunctionDef) for body in (method.body, *callers))
