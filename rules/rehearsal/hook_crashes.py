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

A crash on an unparsable call, or on a reply that is cut off or empty, is a warning. A crash on a call that breaks its
tool's schema is advice, since most hooks trust their arguments; without the hook, the model would be told and could try
again. So is a parser that raises on a malformed answer to a pause, after which the thread cannot be resumed.
"""

from collections.abc import Iterator

from stacklint import Finding, Severity, Snapshot, rule
from stacklint.kit import rehearsed_faults
from stacklint.snapshot.script import FLAWS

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
_OCCASIONS = {str(flaw): words for flaw, words in FLAWS.items()} | {"answer": "a malformed answer to its pause"}
_BROKEN_CALL = "read the arguments with `.get`, and hand a call that does not fit on to the tool, which refuses it"
_RARE = {
    "unparsable": (
        Severity.WARNING,
        "such a reply has no `tool_calls`, and in `invalid_tool_calls` the `args` are text",
    ),
    "cut-off": (Severity.WARNING, "allow for a reply that ends in the middle"),
    "empty": (Severity.WARNING, "allow for a reply with neither text nor calls"),
    "missing": (Severity.INFO, _BROKEN_CALL),
    "mistyped": (Severity.INFO, _BROKEN_CALL),
    "unknown": (Severity.INFO, "`request.tool` is None then; hand the call on, and the model is told"),
    "answer": (Severity.INFO, "catch the error and ask again or decline; each later resume replays the saved answer"),
}


@rule(Severity.ERROR, supersedes=["content-treated-as-str", "nonexistent-api"])
def hook_crashes(snapshot: Snapshot) -> Iterator[Finding]:
    for agent, fault, notes in rehearsed_faults(snapshot, "crash"):
        label = fault.cause or "this passes only in the simplest conversation"
        severity, advice = None, next((text for sign, text in _ADVICE.items() if sign in fault.detail), _OTHERWISE)
        if fault.occasion:
            label, (severity, advice) = f"on {_OCCASIONS[fault.occasion]}", _RARE[fault.occasion]
        yield Finding(
            str(fault),
            at=fault.place.labelled(label),
            notes=notes,
            help=advice,
            severity=severity,
            agent=agent,
            subject=fault.occasion or fault.middleware,  # A rare crash explains no other finding on its layer.
        )
