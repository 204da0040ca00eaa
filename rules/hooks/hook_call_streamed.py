"""A hook calls a model, and the user is shown that call's tokens.

## Why it matters
`stream_mode="messages"` carries the tokens of every model call in the graph, not only of the agent's own. So a hook's
topic check or summary appears in the chat, mixed with the answer. A filter for the `model` node removes the calls of
other hooks, but not those of a `wrap_model_call`, which runs in that node.

## Example
```python
@before_agent
def log_topic(state, runtime):
    topic = checker.invoke(f"Name the topic: {state['messages'][-1].text}")
```

## Use instead
```python
@before_agent
def log_topic(state, runtime):
    topic = checker.invoke(f"Name the topic: {state['messages'][-1].text}", {"tags": ["nostream"]})
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import HookSyntax, Value, calls_on, ingredients, occurrences, referent_of, user_hooks

_CALLS = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch")
_NODES = {"wrap_model_call": "model", "wrap_tool_call": "tools"}
_NODE = "langgraph_node"
_METADATA = (_NODE, "tags", "lc_source", "ls_model_name", "langgraph_checkpoint_ns", "lc_agent_name")


@rule(Severity.WARNING)
def hook_call_streamed(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    calls = [(hook, call) for hook in user_hooks(agent, snapshot) for call in hook.walk() if _is_shown(hook, call)]
    for stream in _message_streams(agent, snapshot) if calls else ():
        tests = list(_filters(stream, snapshot))
        for hook, call in calls:
            node = _NODES.get(hook.hook.event, f"{hook.layer.name}.{hook.hook.event}")
            kept = {_keeps(test, node) for test in tests}
            if False in kept:
                continue
            if None in kept:
                yield Unsure("a filter on the stream may remove the tokens of this call", at=call.place())
                continue
            yield Finding(
                "the tokens of this model call are streamed to the user",
                at=call.place("no `nostream` tag"),
                related=[stream.line("this streams every model call")],
                notes=[f"the filter keeps it, since it runs in the node `{node}`"] if tests else [],
                help='tag the call or its model: `config={"tags": ["nostream"]}`',
                subject=hook.layer.name,
            )


def _is_shown(hook: HookSyntax, call: Value) -> bool:
    match call.node:
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _CALLS:
            model, config = referent_of(hook, call.at(owner)), call.argument("config", 1)
        case _:
            return False
    if model is None or not model.is_model:
        return False
    parts = ingredients(config) if config else []
    words = [*model.tags, *(word for part in parts for word in (*part.strings(), part.library_name() or ""))]
    # With callbacks of its own, the call is cut off from the run's.
    is_detached = config is not None and any(entry.key == "callbacks" for entry in config.entries())
    return not is_detached and not any(word.lower().endswith("nostream") for word in words)


def _message_streams(agent: Agent, snapshot: Snapshot) -> Iterator[Value]:
    for method in calls_on(snapshot.root_of(agent), snapshot, "stream", "astream"):
        stream = method.at(method.parent)
        mode, subgraphs = stream.argument("stream_mode"), stream.argument("subgraphs")
        reaches_it = not agent.parent_name or (subgraphs and getattr(subgraphs.node, "value", None) is True)
        if mode and reaches_it and any("messages" in part.strings() for part in ingredients(mode)):
            yield stream


def _filters(stream: Value, snapshot: Snapshot) -> Iterator[Value]:
    """Each reading of the metadata that serves for more than a log. A stream that is handed on may end anywhere."""
    consumers = {body.node for body in stream.body.with_helpers}
    is_handed_on = isinstance(stream.parent, ast.Return | ast.Call)
    for key in occurrences(snapshot, *_METADATA):
        is_read = isinstance(key.node, ast.Constant) and isinstance(key.parent, ast.Subscript | ast.Call)
        if is_read and (is_handed_on or key.body.node in consumers) and not key.is_only_logged():
            yield key


def _keeps(key: Value, node: str) -> bool | None:
    """Whether the tests on one key of the metadata let the tokens of a node through. None if we cannot tell."""
    if key.strings() != [_NODE]:
        return None
    read = key.at(key.parent)
    results = {_comparison_keeps(use, node) for use in (read.variable.uses() if read.variable else [read])}
    return False if False in results else None if None in results else True


def _comparison_keeps(read: Value, node: str) -> bool | None:
    test = read.at(read.parent)
    if not isinstance(test.node, ast.Compare):
        return True if read.is_only_logged() or isinstance(test.node, ast.FormattedValue) else None
    sides = (test.at(side) for side in (test.node.left, *test.node.comparators) if side is not read.node)
    names = {name for side in sides for part in ingredients(side) for name in part.strings()}
    # Whichever way it is put, the test is there to keep the agent's own answer.
    if "model" in names:
        return node in names
    return None if not names or "agent" in names else node not in names
