"""A `dict` field is sent as an object that must stay empty.

## Why it matters
Strict schemas allow no keys beyond those that they name, and a `dict[str, X]` names none. The client rewrites it
without a warning, so `{}` is the only value that the model may give. This happens to the fields of a native response
on Anthropic, and to the arguments of every tool on OpenAI once a native `response_format` turns on strict mode.

## Example
```python
class Review(BaseModel):
    scores: dict[str, int]
```

## Use instead
```python
class Score(BaseModel):
    criterion: str
    points: int


class Review(BaseModel):
    scores: list[Score]
```
"""

from collections.abc import Iterator, Mapping
from typing import Any

from stacklint import Agent, Finding, Place, Request, Severity, View, rule
from stacklint.kit import route_note
from stacklint.snapshot.tool import Field

_SENT_AS = "it is sent as an object with no properties and `additionalProperties: false`"
_PAIRS = "use a list of models with a key and a value"
_OR_TOOL_STRATEGY = f"{_PAIRS}, or wrap the response format in `ToolStrategy`"
_Path = tuple[str, ...]


@rule(Severity.ERROR, needs=View.SENT, for_nodes=True)
def schema_dict_emptied(agent: Agent) -> Iterator[Finding]:
    assert agent.request
    yield from _in_response(agent, agent.request)
    yield from _in_tools(agent, agent.request)


def _in_response(agent: Agent, request: Request) -> Iterator[Finding]:
    if (output := request.response_format) is None or request.response_schema is None:
        return
    for path in _empty_objects(request.response_schema):
        what = f"`{'.'.join(path)}` in the structured response" if path else "the structured response"
        yield Finding(
            f"{what} can only ever be `{{}}`",
            at=_declared(output.mapping_fields, path) or _in_literal(output.place, path),
            related=[agent.place.key("response_format").labelled("sent as native structured output")],
            notes=[_SENT_AS],
            help=_OR_TOOL_STRATEGY,
        )


def _in_tools(agent: Agent, request: Request) -> Iterator[Finding]:
    output = request.response_format if request.response_strategy == "provider" else None
    for sent in request.tools:
        tool = agent.tools.get(sent.name)
        if tool is None or not agent.owns(tool):
            continue
        # The root is empty for a tool without arguments, and `kwargs` is what LangChain makes of `**kwargs`.
        for path in (path for path in _empty_objects(sent.parameters) if path not in ((), ("kwargs",))):
            declared = _declared(tool.mapping_fields, path)
            if declared or output:
                yield Finding(
                    f"`{'.'.join(path)}` of the tool `{tool.name}` can only ever be `{{}}`",
                    at=declared or tool.definition or tool.place,
                    related=[agent.place.key("response_format").labelled("this makes every tool strict")]
                    if output
                    else [],
                    notes=[_SENT_AS, *route_note(agent, tool.name)],
                    help=_OR_TOOL_STRATEGY if output else _PAIRS,
                    subject=tool.name,
                )


def _declared(fields: tuple[Field, ...], path: _Path) -> Place | None:
    return next((field.place for field in fields if field.path == path), None)


def _in_literal(schema: Place, path: _Path) -> Place:
    """The property in a JSON schema that is written out as a dict."""
    place = schema.argument("schema", 0)
    for name in path:
        place = place.argument("items").argument("properties").argument(name)
    return place


def _empty_objects(schema: Mapping[str, Any]) -> list[_Path]:
    """The property names that lead to each object for which only `{}` is valid."""
    return list(dict.fromkeys(_walk(schema, (), schema, set())))


def _walk(node: Any, path: _Path, root: Mapping[str, Any], followed: set[str]) -> Iterator[_Path]:
    if not isinstance(node, Mapping):
        return
    if node.get("additionalProperties") is False and not (node.get("properties") or node.get("patternProperties")):
        yield path
    if isinstance(reference := node.get("$ref"), str) and reference not in followed:
        followed.add(reference)
        yield from _walk(_resolve(reference, root), path, root, followed)
    if isinstance(properties := node.get("properties"), Mapping):
        for name, inner in properties.items():
            yield from _walk(inner, (*path, name), root, followed)
    for keyword in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
        value = node.get(keyword)
        for inner in value if isinstance(value, list) else [value]:
            yield from _walk(inner, path, root, followed)


def _resolve(reference: str, root: Mapping[str, Any]) -> Any:
    node: Any = root
    for key in reference.split("/")[1:]:
        node = node.get(key) if isinstance(node, Mapping) else None
    return node
