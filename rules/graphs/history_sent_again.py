"""A caller sends its own log of the conversation to a thread that already has it.

## Why it matters
With a checkpointer, the input is added to the thread's history. `add_messages` knows a repeat by its id, and a dict or
a tuple has none. So each turn adds all earlier turns once more, and the prompt grows with the square of their number.

## Example
```python
graph = builder.compile(checkpointer=InMemorySaver())
log = []


def chat(text):
    log.append({"role": "user", "content": text})
    graph.invoke({"messages": log}, {"configurable": {"thread_id": "kitchen"}})
```

## Use instead
```python
def chat(text):
    graph.invoke({"messages": [{"role": "user", "content": text}]}, {"configurable": {"thread_id": "kitchen"}})
```

## When it runs
It reports a list that only grows and outlives the call, sent whole under a `thread_id` that stays the same. Message
objects are no fault under `add_messages`, which gives each an id the first time. It stays quiet if the graph's
files use `RemoveMessage`, or if the caller deletes the thread.
"""

import ast
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import Value, last_name, occurrences
from stacklint.kit.graphs.history import MESSAGES
from stacklint.kit.graphs.reading import reading_of
from stacklint.kit.graphs.writes import concatenates
from stacklint.snapshot import Graph


@rule(Severity.WARNING)
def history_sent_again(graph: Graph, snapshot: Snapshot) -> Iterator[Finding]:
    reading, channel = reading_of(graph, snapshot), graph.key(MESSAGES)
    if channel is None or not graph.has_checkpointer or reading.mentions("RemoveMessage"):
        return
    knows_ids = channel.reducer == "add_messages"
    for call in reading.runs if knows_ids or concatenates(reading, graph, MESSAGES) else ():
        given = call.argument("input", 0)
        for log in (entry.value for entry in (given.entries() if given else ()) if entry.key == MESSAGES):
            added = [each for each in _turns_added(log, call, snapshot) if not knows_ids or _has_no_id(each)]
            is_reset = any(last_name(node).endswith("delete_thread") for node in call.body.nodes)
            if added and _keeps_thread(call) and not is_reset:
                yield Finding(
                    f"each call sends all of `{ast.unparse(log.node)}` to a thread that has its earlier turns",
                    at=log.place("these are added to the saved history"),
                    related=[
                        added[0].line("it keeps every turn"),
                        graph.place.labelled("and so does the checkpointer"),
                    ],
                    help="send only the new message",
                    subject=graph.name,
                )


def _turns_added(log: Value, call: Value, snapshot: Snapshot) -> list[Value]:
    """What the function of the call appends to a list that is made once, and from which nothing is ever taken."""
    if not isinstance(log.node, ast.Name | ast.Attribute):
        return []
    written = ast.unparse(log.node)
    uses = [each for each in occurrences(snapshot, last_name(log.node)) if each.source is log.source]
    uses = [
        each for each in uses if isinstance(each.node, ast.Name | ast.Attribute) and ast.unparse(each.node) == written
    ]
    made = [each for each in uses if isinstance(getattr(each.node, "ctx", None), ast.Store)]
    is_cut = any(
        last_name(each.parent) in ("clear", "pop") or isinstance(getattr(each.parent, "ctx", None), ast.Store | ast.Del)
        for each in uses
        if isinstance(each.parent, ast.Attribute | ast.Subscript)
    )
    if is_cut or len(made) != 1 or not _outlives(made[0], call):
        return []
    appends = (each.at(each.parent) for each in uses if each.body.node is call.body.node)
    calls = (each.at(each.parent) for each in appends if last_name(each.node) == "append" and each.is_called)
    return [item for each in calls if (item := each.argument("", 0))]


def _outlives(made: Value, call: Value) -> bool:
    """It is made once for many calls: outside the loop or the function that makes them."""
    if made.body.node is not call.body.node:
        return isinstance(made.body.node, ast.Module) or getattr(made.body.node, "name", "") == "__init__"
    loops = (above for above in call.ancestors() if isinstance(above, ast.For | ast.While))
    repeating = (each for each in loops if call.node not in ast.walk(getattr(each, "iter", ast.Pass())))
    return any(loop not in made.ancestors() for loop in repeating)


def _has_no_id(message: Value) -> bool:
    def is_plain(origin: Value) -> bool:
        is_dict = isinstance(origin.node, ast.Dict) and not {"id", None} & {entry.key for entry in origin.entries()}
        return is_dict or isinstance(origin.node, ast.Tuple)

    return all(map(is_plain, message.origins()))


def _keeps_thread(call: Value) -> bool:
    config = call.argument("config", 1)
    inner = [entry.value for entry in config.entries(call.body) if entry.key == "configurable"] if config else []
    threads = [entry.value for each in inner for entry in each.entries(call.body) if entry.key == "thread_id"]
    origins = [origin for each in threads for origin in each.origins()]
    return len(origins) == 1 and (isinstance(origins[0].node, ast.Constant) or _outlives(origins[0], call))
