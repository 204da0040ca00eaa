"""A model's reasoning is not sent back with the tool results.

## Why it matters
DeepSeek documents that in thinking mode, the default of V4, a reply that calls a tool must be sent back with its
`reasoning_content`, and that a request without it draws a 400. LangChain's clients drop the field. This is only advice,
because a live test saw no such error.

Claude needs its thinking blocks back in the same way, and OpenAI's Responses API the reasoning item of each call that
it knows by its id. Their clients send those, unless a hook has rebuilt or filtered the reply. `--rehearse` finds such a
hook, and one that hands Gemini's unsigned thinking to Claude. Those are warnings.

## Example
```python
create_deep_agent("deepseek:deepseek-v4-pro")
```

## Use instead
```python
create_deep_agent(ChatDeepSeek(model="deepseek-v4-pro", extra_body={"thinking": {"type": "disabled"}}))
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import refusal_of, rehearsed_faults
from stacklint.snapshot import RESPONSE_FORMAT

_LABEL_AND_ADVICE = {
    "dropped": (
        "the provider needs it back with the results",
        "leave the replies since the user's latest message as they are",
    ),
    "unsigned": ("Claude takes only its own thinking", "take another model's thinking blocks out of the history"),
}


@rule(Severity.INFO, needs=View.SENT)
def reasoning_not_sent_back(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    for own, fault, notes in rehearsed_faults(snapshot, "reasoning"):
        if own.route == agent.route:
            label, advice = _LABEL_AND_ADVICE[fault.cause]
            yield Finding(
                str(fault),
                at=fault.place.labelled(label),
                notes=notes,
                help=advice,
                severity=Severity.WARNING,
                subject=fault.middleware,
            )
    request = agent.request
    if not request or all(tool.source == RESPONSE_FORMAT for tool in request.tools):
        return
    if request.call and request.wire and not request.wire.returns_reasoning and refusal_of(agent, "dropped-reasoning"):
        yield Finding(
            f"`{request.call.name}` thinks, and its client does not send `reasoning_content` back",
            at=request.call.place.labelled("in thinking mode"),
            notes=["DeepSeek documents a 400 for the request that follows a tool call"],
            help='pass `extra_body={"thinking": {"type": "disabled"}}`, or use a client that sends the field back',
        )
