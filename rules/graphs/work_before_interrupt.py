"""A node calls a model or an agent before `interrupt`, and so calls it again on resume.

## Why it matters
A resume runs the node again from its first line. The call is paid twice, and its second answer takes the place of the
first: the person approves one text, and the run goes on with another. An agent's tools run again too.

## Example
```python
def draft(state):
    letter = model.invoke(state["messages"])
    answer = interrupt(letter.text)
    return {"messages": [letter, ("user", answer)]}
```

## Use instead
```python
def draft(state):
    return {"messages": [model.invoke(state["messages"])]}


def confirm(state):
    return {"messages": [("user", interrupt(state["messages"][-1].text))]}
```

## When it runs
It stays quiet for work whose result is saved: in a `@task`, in a cache, or in an agent or a graph that uses the
checkpoints of the run. One with `checkpointer=False`, or with a `thread_id` of its own, does not. It is skipped if
something other than the state decides whether the call is made. It reads the tools of a `ToolNode` too, and
counts the pause of a graph or an agent that the node runs afterwards.
"""

import ast
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, Unsure, rule
from stacklint.kit import Value, last_name, occurrences
from stacklint.kit.code.modes import builds_behind
from stacklint.kit.code.referents import MAKES_A_MODEL
from stacklint.kit.graphs.code import Code, code_of_tool
from stacklint.kit.graphs.reading import Reading, reading_of, receiver_of
from stacklint.kit.graphs.results import are_exclusive
from stacklint.snapshot import Graph, Node

_APPROVAL = "HumanInTheLoopMiddleware"
_SAVING = {"task", "cache", "lru_cache", "alru_cache", "cached"}
_WRAPPING = ("bind", "bind_tools", "with_structured_output", "with_fallbacks", "pipe")
_SDK_CALL = re.compile(r".*\.((completions|messages|responses)\.(create|parse)|models\.generate_content)")
_AGENT = re.compile(r"(langchain|langgraph|deepagents)\..*\bcreate_(deep_|react_)?agent")


@rule(Severity.WARNING)
def work_before_interrupt(graph: Graph, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    if not any(occurrences(snapshot, "interrupt", _APPROVAL)):
        return
    reading = reading_of(graph, snapshot)
    for node in graph.nodes:
        tools = (code_of_tool(tool, snapshot) for tool in node.tools)
        for code in filter(None, (reading.code.get(node.name), *tools)):
            calls = [each for each in code.body.walk() if isinstance(each.node, ast.Call)]
            pauses = [each for each in calls if _is_interrupt(each) or _may_pause(reading.run_by(each, node), snapshot)]
            for call in (
                each for each in calls if pauses and (receiver_of(each) or _is_sdk_call(each)) and not _is_saved(each)
            ):
                later = (each for each in pauses if _is_interrupt(each) or not _has_own_thread(each))
                pause = next((each for each in later if _precedes(call, each)), None)
                if pause and (what := _repeated(reading, node, call)):
                    yield _verdict(snapshot, node, code, call, pause, what)
                    break


def _is_interrupt(call: Value) -> bool:
    return "langgraph.types.interrupt" in call.library_names()


def _may_pause(inner: Graph | Agent | None, snapshot: Snapshot) -> bool:
    """A pause in a graph or an agent is one of the node that runs it, too."""
    if isinstance(inner, Agent):
        return bool(inner.layers_of(_APPROVAL))
    codes = reading_of(inner, snapshot).code.values() if inner else ()
    return any(isinstance(each.node, ast.Call) and _is_interrupt(each) for code in codes for each in code.body.walk())


def _is_sdk_call(call: Value) -> bool:
    return call.argument("model") is not None and bool(
        _SDK_CALL.fullmatch(ast.unparse(getattr(call.node, "func", call.node)))
    )


def _is_saved(call: Value) -> bool:
    decorators = (body.at(each) for body in call.body.call_stack for each in getattr(body.node, "decorator_list", ()))
    names = (name for each in decorators for name in (last_name(each.node), *each.library_names()))
    return any(name.rpartition(".")[2] in _SAVING for name in names)


def _precedes(call: Value, pause: Value) -> bool:
    """In the innermost function that leads to both."""
    for one in (call, *call.body.calls):
        for other in (pause, *pause.body.calls):
            if one.body is other.body:
                is_earlier = one.source.site_of(one.node).end < one.source.site_of(other.node).end
                handlers = (above for above in other.ancestors() if isinstance(above, ast.ExceptHandler))
                tried = (other.at(each).parent for each in handlers)
                if are_exclusive(one, other) or any(each in one.ancestors() for each in tried):
                    return False  # After a failure, the pause is there to try again.
                return is_earlier and (one.body.flow is None or one.leads_to(other))
    return False


def _repeated(reading: Reading, node: Node, call: Value) -> str | None:
    """What the call runs, if a resume runs that again."""
    if (receiver := receiver_of(call)) is None:
        return "a model"
    builds = list(_builds(receiver))
    names = [name for build in builds for name in build.library_names()]
    inner = reading.run_by(call, node)
    if inner or any(map(_AGENT.fullmatch, names)):
        made = reading.project.value_at(inner.place.sites) if inner else builds[0]
        savers = [
            origin.node for each in (made.keyword_values("checkpointer") if made else ()) for origin in each.origins()
        ]
        is_off = bool(savers) and all(isinstance(each, ast.Constant) and each.value is False for each in savers)
        is_costly = inner is None or isinstance(inner, Agent) or any(one.agent or one.runs for one in inner.nodes)
        return "an agent" if is_costly and (is_off or _has_own_thread(call)) else None
    end = call.source.site_of(call.node).end
    is_probed = node.agent and any((site.path, site.end) == (call.source.path, end) for site in node.agent.place.sites)
    is_cached = any(build.argument("cache") for build in builds)
    return "a model" if (is_probed or any(map(MAKES_A_MODEL.fullmatch, names))) and not is_cached else None


def _builds(receiver: Value) -> Iterator[Value]:
    """The calls that make it, or a step of its chain."""

    def steps(origin: Value) -> list[Value]:
        match origin.node:
            case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                return [origin.at(left), origin.at(right)]
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _WRAPPING:
                return [origin.at(owner)]
        return [each for each in builds_behind(origin) if each.node is not origin.node]

    return (each for each in receiver.unfolded(steps) if isinstance(each.node, ast.Call) and not steps(each))


def _has_own_thread(call: Value) -> bool:
    config = call.argument("config", 1)
    inner = [entry.value for entry in config.entries() if entry.key == "configurable"] if config else []
    is_written = all(isinstance(part.node, ast.Dict) for each in inner for part in each.parts())
    return is_written and any(entry.key == "thread_id" for each in inner for entry in each.entries())


def _is_guarded(code: Code, call: Value) -> bool:
    """The state is the same on resume. Anything else may remember the first answer."""
    tests: list[Value] = []
    for value in (call, *call.body.calls):
        around = list(value.ancestors())
        tests += (value.at(each.test) for each in around if isinstance(each, ast.If | ast.IfExp))
        tests += (value.at(each.values[0]) for each in around if isinstance(each, ast.BoolOp))
        if value.body is not code.body:
            exits = (
                each for each in value.body.nodes if isinstance(each, ast.If) and isinstance(each.body[-1], ast.Return)
            )
            tests += (value.at(each.test) for each in exits if value.at(each).leads_to(value))
    names = (test.at(node) for test in tests for node in ast.walk(test.node) if isinstance(node, ast.Name))
    return any(not _is_from_the_state(code, name) for name in names)


def _is_from_the_state(code: Code, name: Value) -> bool:
    def owners(origin: Value) -> list[Value]:
        inner = origin.node.func if isinstance(origin.node, ast.Call) else origin.node
        return [origin.at(inner.value)] if isinstance(inner, ast.Attribute | ast.Subscript) else []

    roots = [each for each in name.unfolded(owners) if not owners(each)]
    return name.is_called or all(code.is_state(each) or isinstance(each.node, ast.Constant) for each in roots)


def _verdict(snapshot: Snapshot, node: Node, code: Code, call: Value, pause: Value, what: str) -> Finding | Unsure:
    if _is_guarded(code, call) or any(occurrences(snapshot, "set_llm_cache")):
        return Unsure(f"`{node.name}` may call {what} again on resume", at=call.line())
    return Finding(
        f"`{node.name}` calls {what} before `interrupt`, and again on resume",
        at=call.line("the second answer may differ from the one that was shown"),
        related=pause.related_to(call, "a resume runs the node again from its start"),
        help="move the `interrupt` to a node of its own, or make the call in a `@task`",
        subject=node.name,
    )
