"""A hook or a node returns a key that the state does not have.

## Why it matters
The state has only the keys that some `state_schema` declares: the agent's, or that of any of its middleware. An update
to another key is dropped without a message, so a counter stays at zero. The type parameter in
`AgentMiddleware[MyState]` is for type checkers only, and declares nothing.

A graph drops such a key too, be it from a node, from a tool's `Command` or from a `Command` for the parent graph. That
is a warning if no code reads the key. It is not reported if another graph runs the same code and has the key, or if the
node's own router reads it, which LangGraph allows.

## Example
```python
class Turns(AgentMiddleware[TurnState]):
    def before_model(self, state, runtime):
        return {"turns": state.get("turns", 0) + 1}
```

## Use instead
```python
class TurnState(AgentState):
    turns: NotRequired[int]


class Turns(AgentMiddleware[TurnState]):
    state_schema = TurnState

    def before_model(self, state, runtime):
        return {"turns": state.get("turns", 0) + 1}
```
"""

import ast
import difflib
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, rule
from stacklint.kit import HookSyntax, user_hooks
from stacklint.kit.graphs.undeclared import undeclared_keys

_TYPO_SIMILARITY = 0.8


@rule(Severity.ERROR, on_graphs=undeclared_keys)
def state_key_undeclared(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for hook in user_hooks(agent, snapshot) if agent.state_keys else ():
        for entry in hook.returned_entries():
            if entry.key is None or entry.key in agent.state_keys:
                continue
            statement = next((above for above in entry.written.ancestors() if isinstance(above, ast.stmt)), None)
            yield Finding(
                f"`{hook.owner}` updates `{entry.key}`, which is not in the agent's state",
                at=entry.written.place("this is dropped"),
                related=[
                    (hook.layer.definition or hook.definition).labelled("no `state_schema` declares it"),
                    *(entry.written.at(statement).related_to(entry.written, "") if statement else ()),
                ],
                help=_next_step(agent, hook, entry.key),
                subject=hook.layer.name,
            )


def _next_step(agent: Agent, hook: HookSyntax, key: str) -> str:
    if typos := difflib.get_close_matches(key, agent.state_keys, n=1, cutoff=_TYPO_SIMILARITY):
        return f"use `{typos[0]}`, if that is what you meant; otherwise declare `{key}` in a `state_schema`"
    where = (
        f"pass it as `@{hook.hook.decorator}(state_schema=...)`" if hook.hook.decorator else "set `state_schema` to it"
    )
    return f"declare `{key}` in a subclass of `AgentState`, and {where}"
