"""The model is free to answer without the structured response.

## Why it matters
The tool strategy works by forcing the model to call a tool. Anthropic does not allow that together with thinking,
so its client drops the forced choice. When the model then replies in text, the run ends with no
`structured_response`. Native structured output works with thinking.

## Example
```python
model = ChatAnthropic(model="claude-sonnet-4-6", thinking={"type": "adaptive"})
agent = create_agent(model, response_format=ToolStrategy(Answer))
```

## Use instead
```python
model = ChatAnthropic(model="claude-sonnet-4-6", thinking={"type": "adaptive"})
agent = create_agent(model, response_format=Answer)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.snapshot.request import ResponseFormat

_NO_FORCING = "handle a result without `structured_response`, since Ollama's client cannot force a call"


@rule(Severity.WARNING, needs=View.SENT)
def response_format_not_forced(agent: Agent) -> Iterator[Finding]:
    request = agent.request
    if request is None or request.api is None or (output := request.response_format) is None:
        return
    if request.response_strategy == "tool" and not request.forces_tool:
        cause = (
            "Anthropic's client drops it when thinking is on" if request.api == "messages" else "its client drops it"
        )
        yield Finding(
            f"nothing makes `{request.model}` give the structured response",
            at=output.place.labelled("sent as a tool that the model may ignore"),
            related=[agent.model.place.argument("thinking").labelled("the model")] if agent.model else [],
            notes=[
                f"the request has no forced `tool_choice`: {cause}",
                "after a reply in text, the result has no `structured_response`",
            ],
            help=_NO_FORCING if request.call and request.call.host == "ollama" else _next_step(output),
        )


def _next_step(output: ResponseFormat) -> str:
    if not output.native_available:
        return "turn thinking off, or choose a model with native structured output"
    if output.is_union:
        return "put the union in a field of one schema, and pass that without `ToolStrategy`"
    return "pass the bare schema, without `ToolStrategy`, to use the model's native structured output"
