"""A tool needs an argument that neither the model nor LangChain gives it.

## Why it matters
`InjectedToolArg` only hides a parameter from the model. Nothing fills it, so each call fails, with an error that does
not name the parameter. `InjectedState("key")` raises `KeyError` and ends the run if the agent's state has no such key.
A parameter that a tool's `args_schema` leaves out raises `TypeError`. One with a default is not reported. If a hook
that sees the call names the parameter, the rule is reported as skipped. A key that only the automatic subagent lacks
is a hint.

## Example
```python
def remember(fact: str, store: Annotated[BaseStore, InjectedToolArg]) -> str: ...
```

## Use instead
```python
def remember(fact: str, runtime: ToolRuntime) -> str:
    runtime.store.put(("facts",), fact, {"text": fact})
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Value, last_name, nearest, route_note, user_hooks
from stacklint.snapshot.tool import Parameter


@rule(Severity.ERROR, for_nodes=True)
def tool_arg_never_filled(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for tool in agent.user_tools:
        for parameter in tool.parameters if tool.name in agent.offered_tools else ():
            key = parameter.state_key
            if not parameter.is_unfilled and (key is None or key in agent.state_keys):
                continue
            if supplier := _possible_supplier(key or parameter.name, agent, snapshot):
                yield Unsure(f"this hook may fill `{parameter.name}` of `{tool.name}`", at=supplier.line())
                continue
            effect = f"the state has no key `{key}`, so a call raises KeyError" if key else "each call of it fails"
            yield Finding(
                f"nothing fills `{parameter.name}` of the tool `{tool.name}`",
                at=parameter.place.labelled("hidden from the model"),
                related=agent.passed_at(tool),
                notes=[effect, *route_note(agent, tool.name)],
                help=_next_step(parameter, agent),
                severity=Severity.INFO if agent.automatic else None,
                subject=tool.name,
            )


def _possible_supplier(name: str, agent: Agent, snapshot: Snapshot) -> Value | None:
    """A hook that names it, changes a call, or runs the tool itself."""
    for hook in user_hooks(agent, snapshot, "wrap_tool_call", "after_model"):
        for value in hook.walk():
            spelled = value.node.value if isinstance(value.node, ast.Constant) else getattr(value.node, "arg", None)
            is_wrapper = hook.hook.is_wrapper
            edits_call = (
                spelled == "args" and isinstance(value.parent, ast.Subscript) and _is_edited(value.at(value.parent))
            )
            if (
                spelled == name
                or edits_call
                or (is_wrapper and last_name(value.node) in ("override", "invoke", "ainvoke"))
            ):
                return value
    return None


def _is_edited(mapping: Value) -> bool:
    around = mapping.parent
    is_stored = any(isinstance(getattr(each, "ctx", None), ast.Store) for each in (mapping.node, around))
    return is_stored or getattr(around, "attr", "") in ("update", "setdefault")


def _next_step(parameter: Parameter, agent: Agent) -> str:
    if key := parameter.state_key:
        meant = nearest(key, agent.state_keys)
        return f'write `InjectedState("{meant}")`' if meant else f"declare `{key}` in the agent's `state_schema`"
    if parameter.framework_type == "BaseStore":
        return "annotate it as `Annotated[BaseStore, InjectedStore]`"
    return "take `runtime: ToolRuntime` and read it from `runtime.context`, or let the model give it"
