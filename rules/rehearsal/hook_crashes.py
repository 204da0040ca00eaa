"""A hook raises on an ordinary turn of a conversation.

## Why it matters
Replies come in more shapes than a first test shows. Content may be a list of blocks, a reply that calls a tool may have
no text, an answer has no calls, and a tool may return a `Command`. A hook that expects one shape ends the run on
another.

## Example
```python
@after_model
def flag_promises(state, runtime):
    said = state["messages"][-1].content.lower()
```

## Use instead
```python
@after_model
def flag_promises(state, runtime):
    said = state["messages"][-1].text.lower()
```

## When it runs
With `--rehearse`. A crash is reported if the same line passes with simpler shapes of the same values, or if it misuses
an object whatever the values are. Any other crash may come from a made-up value, and is listed as not rehearsed.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults

_ADVICE = {
    "'Command' object": "a tool may return a `Command`, as `task` and `write_todos` do; "
    "test `isinstance(result, ToolMessage)` first",
    "'list'": "content may be a list of blocks; read a message's text with `.text`",
    '"list"': "content may be a list of blocks; read a message's text with `.text`",
    "attribute 'tool_calls'": "only an `AIMessage` has calls, and the last message may be another; test its type",
    "'ModelResponse' object": "the handler returns a `ModelResponse`, whose messages are in `.result`",
    "KeyError": "use `.get`, or test first which tool or block this is",
}
_OTHERWISE = "allow for a reply with no text, with no call or with several, and for a tool that fails"


@rule(Severity.ERROR, supersedes=["content-treated-as-str", "nonexistent-api"])
def hook_crashes(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "crash"):
        yield Finding(
            str(fault),
            at=fault.place.labelled(fault.cause or "this passes only in the simplest conversation"),
            notes=notes,
            help=next((advice for sign, advice in _ADVICE.items() if sign in fault.detail), _OTHERWISE),
            agent=agent,
            subject=fault.middleware,
        )
