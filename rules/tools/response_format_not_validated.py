"""The `response_format` is a JSON schema, and nothing checks the reply against it.

## Why it matters
LangChain validates a reply against a Pydantic model, a dataclass or a typed dict, and asks the model again if it does
not fit. A dict is only shown to the model. Whatever arguments come back become the `structured_response`, with
required keys missing or of the wrong type. The rule reports a schema that is sent as a tool, which the provider does
not enforce. It is quiet if the project uses a validator of JSON schemas, or checks the response in a hook or a model.

## Example
```python
reply = {"title": "Reply", "type": "object", "properties": {"body": {"type": "string"}}, "required": ["body"]}
agent = create_agent(model, response_format=ToolStrategy(reply))
```

## Use instead
```python
class Reply(BaseModel):
    body: str

agent = create_agent(model, response_format=ToolStrategy(Reply))
```
"""

import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import last_name, user_hooks
from stacklint.kit.code.runs import code_around, mentions

_VALIDATOR = re.compile(r"^\s*(from|import) \w*jsonschema", re.MULTILINE)


@rule(Severity.INFO, needs=View.SENT)
def response_format_not_validated(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    request = agent.request
    output = request.response_format if request else None
    if not (request and output and output.is_json_schema) or output.rejection or request.response_strategy != "tool":
        return
    if not _may_be_checked(agent, snapshot):
        yield Finding(
            "nothing checks the structured response against this JSON schema",
            at=output.place.labelled("only shown to the model"),
            notes=["a reply that lacks a required key, or has a wrong type, is returned as it is"],
            help="pass a Pydantic model, or validate `structured_response` with `jsonschema`",
        )


def _may_be_checked(agent: Agent, snapshot: Snapshot) -> bool:
    if any(_VALIDATOR.search(source.text) for source in code_around(snapshot).sources.values()):
        return True
    readers = {each.body.node: each.body for each in mentions(snapshot, "structured_response")}
    in_hooks = (body.node for hook in user_hooks(agent, snapshot) for body in hook.bodies)
    return not readers.keys().isdisjoint(in_hooks) or any(
        "validat" in last_name(node) for body in readers.values() for node in body.nodes
    )
