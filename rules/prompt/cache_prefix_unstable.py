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
"""

import ast
import os
import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, Snapshot, View, rule

from ..hooks.scopes import ancestors, last_name
from ..hooks.values import Value
from .authors import Author, prompt_authors

_CLOCKS = frozenset(
    {"now", "utcnow", "time", "time_ns", "ctime", "asctime", "strftime", "localtime", "gmtime", "today"}
)
_RANDOM = frozenset(
    {"uuid1", "uuid4", "uuid7", "random", "randint", "choice", "token_hex", "monotonic", "perf_counter", "next"}
)
_TIME_OF_DAY = re.compile(r"\d:\d\d|\b\d{10}")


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
        clocks = _calls(author, _CLOCKS) if any(_TIME_OF_DAY.search(cached[start:end]) for start, end in spans) else []
        if differs or clocks:
            place = (clocks or _calls(author, _CLOCKS | _RANDOM) or [author.definition])[0]
            yield Finding(
                f"`{author.middleware.name}` changes the cached part of the system prompt from call to call",
                at=place.labelled("this differs each time"),
                help="move what changes to the last message, or compute it once",
                subject=author.middleware.name,
            )


def _spans(agent: Agent, source: str, limit: int) -> list[tuple[int, int]]:
    """Where one middleware's text lies in the first `limit` characters of the prompt."""
    spans, start = [], 0
    for part in agent.request.prompt if agent.request else ():
        if part.source == source and start < limit:
            spans.append((start, min(start + len(part.text), limit)))
        start += len(part.text)
    return spans


def _calls(author: Author, names: frozenset[str]) -> list[Place]:
    calls = (value for _, value in author.walk() if isinstance(value.node, ast.Call) and last_name(value.node) in names)
    return [value.place() for value in calls if not _is_kept_or_logged(value)]


def _is_kept_or_logged(call: Value) -> bool:
    for above in ancestors(call.body.source, call.node):
        match above:
            case ast.Expr() | ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
                return True
            case ast.FunctionDef(decorator_list=decorators):
                return any("cache" in ast.unparse(decorator) for decorator in decorators)
    return False
