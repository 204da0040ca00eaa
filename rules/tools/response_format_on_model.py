"""`response_format` is set on the model instead of on the agent.

## Why it matters
With a `response_format` in the model's own settings, OpenAI's SDK accepts only strict tools, and the agent does not
know to make them strict. The first model call raises before anything is sent. On the Responses API a schema class
in the model's settings raises too.

## Example
```python
model = ChatOpenAI(model="gpt-4.1", model_kwargs={"response_format": Verdict})
agent = create_deep_agent(model)
```

## Use instead
```python
agent = create_deep_agent(ChatOpenAI(model="gpt-4.1"), response_format=Verdict)
```
"""

from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, View, rule
from stacklint.kit import first_call


@rule(Severity.ERROR, needs=View.SENT)
def response_format_on_model(agent: Agent) -> Iterator[Finding]:
    request = agent.request
    if request is None or agent.model is None or not request.format_on_model:
        return
    if request.rejection:
        raised = request.rejection.summary
    elif request.api == "responses":
        raised = "TypeError: the Responses API is handed a class that it cannot send"
    else:
        return
    settings = agent.model.place.argument("model_kwargs")
    yield Finding(
        "`response_format` on the model makes OpenAI's SDK refuse the agent's request",
        at=settings.key("response_format"),
        notes=[f"{first_call(agent)} raises {raised}"],
        help="remove it from the model, and pass `response_format=` to the agent",
    )
