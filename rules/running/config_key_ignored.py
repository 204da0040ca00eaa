"""A key in `with_config`, or in the config of a run, sets nothing.

## Why it matters
A config takes any key without complaint, and only a few have an effect. A model's settings, such as `temperature`, are
not among them, unless `init_chat_model` was given `configurable_fields`. Nor are an agent's arguments, or the limits
of other frameworks. `recursion_limit` counts only at the top of the config: not under `configurable`, and not as a
keyword of `invoke`. A key that the project reads itself is not reported. And `with_config` returns a copy, so a call
whose result is dropped sets nothing at all.

## Example
```python
creative = model.with_config({"temperature": 0.9})
agent.invoke(question, {"configurable": {"thread_id": thread, "recursion_limit": 10}})
```

## Use instead
```python
creative = model.model_copy(update={"temperature": 0.9})
agent.invoke(question, {"configurable": {"thread_id": thread}, "recursion_limit": 10})
```
"""

import ast
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import Entry, Value
from stacklint.kit.code.modes import builds_behind
from stacklint.kit.code.runs import (
    given_entries,
    is_constructor_call,
    mentions,
    owner_read,
    preset_entries,
    read_from_config,
    runs_in,
)

_LIMIT = "recursion_limit"
_OF_A_MODEL = (
    "model", "model_name", "temperature", "top_p", "top_k", "max_tokens", "max_output_tokens", "max_completion_tokens",
    "reasoning_effort", "thinking", "seed", "stop", "timeout", "max_retries", "tool_choice", "parallel_tool_calls",
    "response_format",
)  # fmt: skip
_OF_AN_AGENT = ("checkpointer", "store", "system_prompt", "tools", "middleware", "interrupt_on")
_OTHER_LIMITS = ("max_iterations", "max_steps", "max_turns", "recursionLimit", "max_recursion", "recursion_depth")


@rule(Severity.WARNING)
def config_key_ignored(snapshot: Snapshot) -> Iterator[Finding]:
    for method in mentions(snapshot, "with_config"):
        if isinstance(method.node, ast.Attribute) and method.is_called:
            call, receiver = method.at(method.parent), method.at(method.node.value)
            if isinstance(call.parent, ast.Expr) and _kind_of(receiver) and not _is_shown(call):
                yield Finding(
                    "`with_config` returns a copy, and this one is dropped",
                    at=call.place("this changes nothing"),
                    help=f"use what it returns: `{ast.unparse(receiver.node)} = ...`",
                )
            yield from _ignored(preset_entries(call), receiver, snapshot)
    for run in runs_in(snapshot):
        yield from _ignored(given_entries(run.config), run.receiver, snapshot)
        if (limit := run.call.argument(_LIMIT)) and _kind_of(run.receiver) == "agent":
            yield Finding(
                f"a run takes no keyword `{_LIMIT}`, and ignores it",
                at=limit.at(limit.parent).place("this sets nothing"),
                help=f'put it in the config: `config={{"{_LIMIT}": ...}}`',
            )


def _ignored(entries: list[Entry], receiver: Value, snapshot: Snapshot) -> Iterator[Finding]:
    inner = [each for entry in entries if entry.key == "configurable" for each in given_entries(entry.value)]
    has_limit = any(entry.key == _LIMIT for entry in entries)
    for entry in (*entries, *inner):
        key, is_inner = entry.key or "", entry in inner
        is_limit = key in _OTHER_LIMITS or (key == _LIMIT and is_inner and not has_limit)
        if not (is_limit or key in _OF_A_MODEL or key in _OF_AN_AGENT) or not (kind := _kind_of(receiver)):
            continue
        if kind == "model" and key not in _OF_A_MODEL:
            continue
        if kind == "agent" and _may_be_read(key, snapshot, is_inner=is_inner):
            continue
        yield Finding(
            f"`{key}` {'under `configurable`' if is_inner else 'in a config'} sets nothing on this {kind}",
            at=entry.written.place("this is ignored"),
            related=next(builds_behind(receiver)).related_to(entry.written, f"the {kind}"),
            help=_next_step(key, kind),
            subject=key,
        )


def _kind_of(receiver: Value) -> str | None:
    """Whether it is certain to be an agent, or a chat model with fixed settings."""
    builds = list(builds_behind(receiver))
    if builds and all(map(is_constructor_call, builds)):
        return "agent"
    return "model" if builds and all(map(_is_fixed_model, builds)) else None


def _is_fixed_model(call: Value) -> bool:
    assert isinstance(call.node, ast.Call)
    if isinstance(call.node.func, ast.Attribute) and call.node.func.attr in ("bind_tools", "with_structured_output"):
        inner = (each for each in builds_behind(call.at(call.node.func.value)) if each.called() != call.called())
        return any(inner_call.library_names() and _is_fixed_model(inner_call) for inner_call in inner)
    if not any(name.startswith("langchain") for name in call.library_names()):
        return False
    if call.called() == "init_chat_model":
        is_open = any(each.arg in (None, "configurable_fields") for each in call.node.keywords)
        model = call.argument("model", 0)
        return (
            not is_open and model is not None and not any(ast.unparse(each.node) == "None" for each in model.origins())
        )
    return "Chat" in call.called() and "Prompt" not in call.called() and "History" not in call.called()


def _may_be_read(key: str, snapshot: Snapshot, *, is_inner: bool) -> bool:
    """Tools, hooks and a configurable model get every key, under `configurable`."""
    if key == _LIMIT:
        owners = filter(None, map(owner_read, mentions(snapshot, key)))
        return any("configurable" in ast.unparse(owner.node) for owner in owners)
    if read_from_config(key, snapshot) or any(mentions(snapshot, "configurable_fields", "configurable_alternatives")):
        return True
    # There it is put on purpose, for whatever takes `configurable` as a whole, or for the traces.
    models = (each.at(each.parent) for each in mentions(snapshot, "init_chat_model") if each.is_called)
    takes_all = any(map(owner_read, mentions(snapshot, "configurable")))
    return takes_all or (is_inner and key == "model") or not all(map(_is_fixed_model, models))


def _is_shown(call: Value) -> bool:
    """A notebook shows the last value of a cell."""
    return bool(call.source.cells)


def _next_step(key: str, kind: str) -> str:
    if key == _LIMIT:
        return "move it to the top of the config, beside `configurable`"
    if key in _OTHER_LIMITS:
        return f"write `{_LIMIT}` at the top of the config, or use `ModelCallLimitMiddleware`"
    if key in _OF_AN_AGENT or (kind, key) == ("agent", "response_format"):
        return f"pass `{key}=` where the agent is built"
    return "set it where the model is made" + (", or pass it to `bind`" if kind == "model" else "")
