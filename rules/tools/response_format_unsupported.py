"""The `response_format` cannot be sent to this model.

## Why it matters
LangChain picks a strategy for a bare schema only when it calls the model, so the agent is built without complaint
and its first model call raises. A model with native structured output takes no union, and OpenAI's client takes no
JSON schema without a `title`. DeepSeek's V4 models are sent a bare schema as `json_schema`, which its Chat Completions
API refuses.

## Example
```python
agent = create_agent("openai:gpt-4.1", response_format=Refund | Rejection)
```

## Use instead
```python
agent = create_agent("openai:gpt-4.1", response_format=ToolStrategy(Refund | Rejection))
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.kit import first_call, refusal_of
from stacklint.snapshot.request import ResponseFormat

_NEEDS_TITLE = ("convert_to_openai_function",)


@rule(Severity.ERROR, needs=View.SENT)
def response_format_unsupported(agent: Agent) -> Iterator[Finding]:
    request = agent.request
    output = request.response_format if request else None
    if request and output and output.rejection:
        fault, next_step = _explained(output, native=request.response_strategy == "provider")
        yield Finding(
            f"{fault} cannot be the response format of `{request.model}`",
            at=output.place,
            related=[] if output.is_union else list(output.definitions.values()),
            notes=[f"{first_call(agent)} raises {output.rejection.summary}"],
            help=next_step,
        )
    sent_as = request.wire.settings.get("response_format") if request and request.wire else None
    if output and sent_as == "json_schema" and (refusal := refusal_of(agent, "json-schema")):
        yield Finding(
            f"{refusal.vendor} does not take a response format of the type `json_schema`",
            at=output.place.labelled("sent as `json_schema`"),
            notes=[f"{first_call(agent)} draws a 400"],
            help="wrap the schema in `ToolStrategy`, and turn thinking off in `extra_body`",
        )


def _explained(output: ResponseFormat, *, native: bool) -> tuple[str, str]:
    if native and output.is_union:
        return "a bare union", "wrap it: `response_format=ToolStrategy(A | B)`"
    if native and output.is_untitled and output.rejection and output.rejection.functions[-1:] == _NEEDS_TITLE:
        return "a JSON schema without a title", 'add a name to the schema, such as `"title": "Answer"`'
    if native:
        return "this schema", "give every field a JSON type, or wrap the schema in `ToolStrategy`"
    return "this schema", "give every field a JSON type, and use strings in enums"
