"""DeepSeek's reasoning is not sent back with the tool results.

## Why it matters
DeepSeek documents that in thinking mode, the default of V4, a reply that calls a tool must be sent back with its
`reasoning_content`, and that a request without it draws a 400. LangChain's clients drop the field. This is only advice,
because a live test saw no such error.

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

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.kit import refusal_of
from stacklint.snapshot import RESPONSE_FORMAT


@rule(Severity.INFO, needs=View.SENT)
def reasoning_not_sent_back(agent: Agent) -> Iterator[Finding]:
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
