"""The part of the system prompt that is marked for caching changes from call to call.

## Why it matters
A cache hit needs the same prefix, character for character. With a clock or a random id in it, every call of a run pays
the higher price of writing the cache, and none reads it.

## Example
```python
@dynamic_prompt
def with_clock(request):
    return f"It is now {datetime.now():%H:%M:%S}. {request.system_prompt}"
```

## Use instead
```python
@dynamic_prompt
def with_date(request):
    return f"{request.system_prompt} Today is {date.today()}."
```
Put what must change with every call in the last message, or behind a tool.

## When it runs
A plain check compares two calls of the first turn. `--rehearse` also finds a prompt that changes with each turn, as
when `before_agent` puts the time into the state.
"""

import ast
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import replace

from stacklint import Agent, Finding, Place, Severity, Snapshot, View, rule
from stacklint.kit import Author, HookSyntax, Value, last_name, prompt_authors, user_hooks
from stacklint.snapshot.rehearsal import Step

_CLOCKS = frozenset(
    {"now", "utcnow", "time", "time_ns", "ctime", "asctime", "strftime", "localtime", "gmtime", "today"}
)
_RANDOM = frozenset(
    {"uuid1", "uuid4", "uuid7", "random", "randint", "choice", "token_hex", "monotonic", "perf_counter", "next"}
)
_TIME_OF_DAY = re.compile(r"\d+(?::\d\d)+|\b\d{10}")
_TIME_FORMAT = re.compile(r"%-?[HIMSTRXcrsf]")
_PARTS_OF_A_DATE = ("date", "year", "month", "day", "weekday")
_MIN_TURNS = 4


@rule(Severity.INFO, needs=View.SENT)
def cache_prefix_unstable(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    request = agent.request
    if request is None or request.cached_system is None:
        return
    cached, second = request.cached_system, request.second_system
    first_change = len(os.path.commonprefix([cached, second])) if second is not None else len(cached)
    for author in prompt_authors(agent, snapshot):
        spans = _spans(agent, author.middleware.name, len(cached))
        differs = first_change < len(cached) and any(start <= first_change <= end for start, end in spans)
        # Two calls within one second show the same clock.
        shows_time = any(_has_computed_time(cached[start:end], author) for start, end in spans)
        clocks = _calls(author, _CLOCKS) if shows_time else []
        # Both calls of the probe have the same messages, too.
        counts = _message_counts(author) if spans else []
        if differs or clocks or counts:
            place = (clocks or counts or _calls(author, _CLOCKS | _RANDOM) or [author.definition])[0]
            yield Finding(
                f"`{author.middleware.name}` changes the cached part of the system prompt from call to call",
                at=place.labelled("this differs each time"),
                help="move what changes to the last message, or compute it once",
                subject=author.middleware.name,
            )
        elif spans and (changing := _changes_each_turn(author, agent, snapshot, shows_time=shows_time)):
            yield Finding(
                f"`{author.middleware.name}` changes the cached part of the system prompt from turn to turn",
                at=changing.labelled("this differs in each turn"),
                help="move what changes to the last message, or compute it once",
                subject=author.middleware.name,
            )


def _changes_each_turn(author: Author, agent: Agent, snapshot: Snapshot, *, shows_time: bool) -> Place | None:
    scene = next((scene for scene in agent.scenes if scene.name == "long"), None)
    steps = [step for step in scene.steps if step.agent == agent.route] if scene else []
    starts = [index for index, step in enumerate(steps) if step.kind == "user"]
    turns = [steps[start:end] for start, end in itertools.pairwise(starts)][1:]
    if len(turns) < _MIN_TURNS:
        return None
    own = [[step for step in turn if step.middleware == author.middleware.name] for turn in turns]
    differs = len(set(map(_cached_prompt, turns))) == len(turns)
    differs &= all(any("prompt" in step.unsettles for step in turn) for turn in own)
    # All turns may be played within one second, so a clock that is saved anew in each counts too.
    saves = all(any(change.what == "state" for step in turn for change in step.changes) for turn in own)
    whole = replace(author, hooks=tuple(user_hooks(author.middleware, snapshot, "before_agent")))
    clocks = _calls(whole, _CLOCKS) if shows_time and saves else []
    return next(iter(clocks), author.definition if differs else None)


def _cached_prompt(turn: list[Step]) -> str:
    """Of the turn's first request: the system prompt up to its last mark."""
    blocks = next((step.request.system for step in turn if step.request and not step.middleware), ())
    return "".join(block.text for block in itertools.dropwhile(lambda block: not block.cached, reversed(blocks)))


def _spans(agent: Agent, source: str, limit: int) -> list[tuple[int, int]]:
    """Where one middleware's text lies in the first `limit` characters of the prompt."""
    spans, start = [], 0
    for part in agent.request.prompt if agent.request else ():
        if part.source == source and start < limit:
            spans.append((start, min(start + len(part.text), limit)))
        start += len(part.text)
    return spans


def _has_computed_time(text: str, author: Author) -> bool:
    """Opening hours, and any other time that the user wrote out, stay the same."""
    written = [author.before, *(body.source.text for hook in author.hooks for body in hook.bodies)]
    return any(all(time not in each for each in written) for time in _TIME_OF_DAY.findall(text))


def _message_counts(author: Author) -> list[Place]:
    pieces = ((hook, piece) for hook in author.hooks for text in hook.new_prompts() for piece in text.pieces())
    return [piece.place() for hook, piece in pieces if _counts_messages(hook, piece)]


def _counts_messages(hook: HookSyntax, piece: Value) -> bool:
    match piece.node:
        case ast.Call(func=ast.Name(id="len"), args=[counted]):
            in_state = hook.stands_for(piece.at(counted), "request.state[]") and "messages" in ast.unparse(counted)
            return in_state or hook.stands_for(piece.at(counted), "request.messages")
    return False


def _calls(author: Author, names: frozenset[str]) -> list[Place]:
    calls = (value for _, value in author.walk() if isinstance(value.node, ast.Call) and last_name(value.node) in names)
    return [value.place() for value in calls if not (_is_kept(value) or _is_date_only(value) or value.is_only_logged())]


def _is_date_only(call: Value) -> bool:
    if isinstance(call.parent, ast.Attribute) and call.parent.attr in _PARTS_OF_A_DATE:
        return True
    formatters = (node for node in (call.node, *call.ancestors()) if _is_formatter(node))
    formatting = next(map(ast.unparse, formatters), "")
    return "%" in formatting and not _TIME_FORMAT.search(formatting)


def _is_formatter(node: ast.AST) -> bool:
    return isinstance(node, ast.FormattedValue) or (isinstance(node, ast.Call) and last_name(node) == "strftime")


def _is_kept(call: Value) -> bool:
    for above in (*call.ancestors(), call.body.node):
        match above:
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name() as name, attr="append" | "extend"))):
                return all(binding.body.node is not call.body.node for binding in call.body.bindings_of(name))
            case ast.Expr() | ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
                return True
            case ast.FunctionDef(decorator_list=decorators):
                return any("cache" in ast.unparse(decorator) for decorator in decorators)
    return False
