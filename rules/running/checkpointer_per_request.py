"""Each request makes a new in-memory checkpointer, so no thread outlives its request.

## Why it matters
An `InMemorySaver` holds its threads itself. One that is made in the function, or in the loop, that answers a message
is empty each time: the agent forgets every turn, and a pause cannot be resumed. Streamlit runs its whole script again
for each message, so there the top level is such a place too. The rule is quiet if the agent or the checkpointer is kept
or cached, or serves a second call before it is dropped. If the project reads the `thread_id` from the config, the rule
is reported as skipped.

## Example
```python
def chat(thread, text):
    agent = create_agent(model, checkpointer=InMemorySaver())
    return agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread}})
```

## Use instead
```python
saver = InMemorySaver()

def chat(thread, text):
    agent = create_agent(model, checkpointer=saver)
    return agent.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": thread}})
```
"""

import ast
from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Value, last_name
from stacklint.kit.code.runs import Run, given, is_constructor_call, mentions, read_from_config, runs_in

_SAVERS = ("InMemorySaver", "MemorySaver")
_ROUTES = ("post", "route", "websocket")


@rule(Severity.WARNING)
def checkpointer_per_request(snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for run in runs_in(snapshot) if any(mentions(snapshot, *_SAVERS)) else ():
        to_build = _only_way(run.receiver)
        if not to_build or not is_constructor_call(to_build[-1]) or not (thread := run.thread):
            continue
        passed = list(to_build[-1].keyword_values("checkpointer"))
        to_saver = _only_way(passed[0]) if len(passed) == 1 else []
        if not to_saver or (saver := to_saver[-1]).called() not in _SAVERS or not saver.library_names():
            continue
        resumes = any(each.called() == "Command" and each.argument("resume") for each in given(run.input))
        if not (resumes or run.sends_one_turn) or not _is_made_for_each_run(saver, run, thread.value):
            continue
        if _is_kept([*to_build, *to_saver]):
            continue
        if not resumes and (reader := read_from_config("thread_id", snapshot)):
            yield Unsure("this code may bring back a thread that a new checkpointer lacks", at=reader.line())
        else:
            yield Finding(
                f"a new `{saver.called()}` is made for each request, so "
                + ("there is no pause to resume" if resumes else "the agent forgets each turn"),
                at=saver.place("empty each time"),
                related=[run.call.line("it serves only this run"), thread.written.line("the thread starts again")],
                help="keep the checkpointer in `st.session_state`, or make it under `@st.cache_resource`"
                if run.is_in_streamlit_script
                else "make the checkpointer once, and pass that one to each agent",
            )


def _only_way(value: Value) -> list[Value]:
    """The steps from a value back to its origin. Empty if it may have another origin than that and None."""
    steps = [value]
    while True:
        earlier = steps[-1].earlier()
        match steps[-1].node:
            case ast.Call(func=ast.Attribute(value=graph, attr="with_config")):
                earlier = [steps[-1].at(graph)]
        if not earlier:
            return steps
        earlier = [each for each in earlier if not all(map(_is_none, each.origins()))]
        if len(earlier) != 1 or any(earlier[0].identity == each.identity for each in steps):
            return []
        steps += earlier


def _is_none(origin: Value) -> bool:
    return isinstance(origin.node, ast.Constant) and origin.node.value is None


def _is_made_for_each_run(saver: Value, run: Run, thread: Value) -> bool:
    """Whether the code that makes it is repeated with the run, while the thread stays."""
    here = run.evaluating(saver)
    if here is None or not run.keeps_thread:
        return False
    if run.is_in_streamlit_script:
        return "session_state" not in _conditions(here)
    if run.loop:
        # A loop over data keeps its cases apart on purpose.
        return run.loop in here.ancestors() and not isinstance(run.loop, ast.For)
    decorators = (each for each in getattr(run.call.body.node, "decorator_list", ()) if isinstance(each, ast.Call))
    return run.is_from_outside(thread) or any(last_name(each) in _ROUTES for each in decorators)


def _conditions(value: Value) -> str:
    return " ".join(ast.unparse(above.test) for above in value.ancestors() if isinstance(above, ast.If))


def _is_kept(steps: list[Value]) -> bool:
    """Whether something on the way is cached, is stored, or has another use."""
    nodes = {step.node for step in steps}
    for step in steps:
        decorators = {last_name(each) for each in getattr(step.body.node, "decorator_list", ())}
        if step.body.caller and decorators - {"staticmethod", "classmethod"}:
            return True
        if isinstance(step.node, ast.Name) and isinstance(step.node.ctx, ast.Store):
            uses = (use for use in step.uses() if not isinstance(use.parent, ast.Compare))
            if len(getattr(step.parent, "targets", ())) > 1 or any(use.node not in nodes for use in uses):
                return True
    return False
