"""Each turn is sent under a `thread_id`, but the agent has no checkpointer, so it forgets the earlier ones.

## Why it matters
A `thread_id` only names a conversation. Without a checkpointer nothing is saved under it, and no error says so: the
model gets the new message alone. The rule is quiet if the caller sends the history itself, makes a new id for each
run, or runs the agent only once. If the project reads the id from the config, it is reported as skipped. As with
`interrupt-no-checkpointer`, it is quiet about a graph that the LangGraph server runs, and when a checkpointer may
arrive through code that did not run.

## Example
```python
agent = create_agent(model)

def chat(thread, text):
    return agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread}})
```

## Use instead
```python
agent = create_agent(model, checkpointer=InMemorySaver())
```
"""

import ast
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import possible_supplier
from stacklint.kit.code.runs import Run, given, mentions, read_from_config, runs_in


@rule(Severity.WARNING)
def thread_id_no_checkpointer(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if agent.parent_name or agent.served or not any(mentions(snapshot, "thread_id")):
        return
    runs = [run for run in runs_in(snapshot) if run.is_of(agent) and run.thread]
    run = next((each for each in runs if each.sends_one_turn and _has_later_turns(each, runs)), None)
    if run is None or run.thread is None or agent.has_checkpointer:
        return
    if excuse := possible_supplier("checkpointer", agent, snapshot):
        yield from excuse.doubts
    elif reader := read_from_config("thread_id", snapshot):
        yield Unsure("the `thread_id` may be meant for this code, and not for a checkpointer", at=reader.line())
    elif _may_get_one(run, snapshot):
        yield Unsure("another run may give this agent a checkpointer", at=agent.setting("checkpointer"))
    else:
        yield Finding(
            "this agent is run under a `thread_id`, but without a checkpointer it forgets each turn",
            at=agent.setting("checkpointer").labelled("no checkpointer"),
            related=[run.thread.written.place("nothing is saved under this")],
            notes=["the caller sends only the new message, so the model never sees an earlier one"],
            help="pass `checkpointer=`, such as `InMemorySaver()`, or send the whole history with each turn",
        )


def _has_later_turns(run: Run, runs: list[Run]) -> bool:
    """Whether the same id may come again."""
    if any(other is not run and _ids(other) & _ids(run) for other in runs):
        return True
    takes_turns = run.is_from_outside(run.input) or run.is_from_outside(run.config)
    return bool(run.loop or run.is_in_streamlit_script or takes_turns) and run.keeps_thread


def _ids(run: Run) -> set[object]:
    origins = given(run.thread.value if run.thread else None)
    return {origin.node.value if isinstance(origin.node, ast.Constant) else origin.identity for origin in origins}


def _may_get_one(run: Run, snapshot: Snapshot) -> bool:
    """A condition chose None in this run, or a file that was not loaded sets the attribute."""
    chosen = (each for build in run.builds for value in build.keyword_values("checkpointer") for each in given(value))
    stores = (each for each in mentions(snapshot, "checkpointer") if each.source.path in snapshot.callers.sources)
    return any(not isinstance(each.node, ast.Constant) for each in chosen) or any(
        isinstance(each.node, ast.Attribute | ast.keyword) for each in stores
    )
