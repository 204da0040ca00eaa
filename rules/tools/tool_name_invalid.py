"""A tool's name breaks the provider's rule for names.

## Why it matters
LangChain sends the name unchanged, and a provider refuses the whole request over one bad name. A function's name
becomes the tool's, and so does the name of a response schema that is sent as a tool.

| provider | characters | length |
|---|---|---|
| OpenAI | ASCII letters, digits, `_`, `-` | 64 |
| Anthropic | the same | 128 |
| Bedrock's Converse, for any model | the same | 64 |
| DeepSeek | the same | not judged |
| Gemini | also `.` and `:`; starts with a letter or `_` | 128 |

A model on a [host that stacklint does not know](../providers.md) is not judged.

## Example
```python
@tool("Order Lookup")
def lookup(order_id: str) -> str: ...
```

## Use instead
```python
@tool("order_lookup")
def lookup(order_id: str) -> str: ...
```
"""

import re
from collections.abc import Iterator

from stacklint import Agent, Finding, Place, Severity, rule
from stacklint.kit import Refusal, refusal_of, route_note
from stacklint.snapshot import RESPONSE_FORMAT


@rule(Severity.ERROR, for_nodes=True)
def tool_name_invalid(agent: Agent) -> Iterator[Finding]:
    refusal = refusal_of(agent, "tool-name")
    if refusal is None:
        return
    length = f"at most {refusal.limit} characters" if refusal.limit else "these characters"
    for name in agent.offered_tools:
        if (fault := _fault(name, refusal)) and (places := _places(agent, name)):
            yield Finding(
                f"{refusal.vendor} does not accept `{name}` as the name of a tool",
                at=places[0].labelled(fault),
                related=places[1:],
                notes=route_note(agent, name),
                help=f"give it a name of {length}: {refusal.allowed_in_words}",
                subject=name,
            )


def _fault(name: str, refusal: Refusal) -> str | None:
    if 0 < refusal.limit < len(name):
        return f"it has {len(name)} characters"
    if re.fullmatch(refusal.allowed, name):
        return None
    if not name:
        return "it is empty"
    valid = re.match(refusal.allowed, name)
    return f"it contains {name[valid.end()]!r}" if valid else f"it starts with {name[0]!r}"


def _places(agent: Agent, name: str) -> list[Place]:
    """Where the name is written, then where it is used. Empty if it is not the user's to change."""
    request = agent.request
    sent = request.tool(name) if request else None
    if sent and sent.built_in:
        return []
    if tool := agent.tools.get(name):
        return [tool.name_place, *agent.passed_at(tool)] if agent.owns(tool) else []
    if sent and sent.source == RESPONSE_FORMAT and request and (output := request.response_format):
        return [
            output.definitions.get(name) or output.place.text(name),
            agent.place.key("response_format").labelled("sent as a tool"),
        ]
    layer = agent.layer(sent.source) if sent else None
    return [layer.definition.text(name)] if layer and layer.definition else []
