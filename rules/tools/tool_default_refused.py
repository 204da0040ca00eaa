"""A tool's argument has a default that its own schema refuses.

## Why it matters
Pydantic does not check a default, and the model is shown it. With `audience: str = None` the schema says
`"default": null`, models send that, and the call comes back as a validation error without the tool having run. The
same goes for a default outside a `Literal`, or outside the bounds of its `Field`. A file with a validator that runs
before the check is not reported.

## Example
```python
def draft_outline(subject: str, audience: str = None) -> str: ...
```

## Use instead
```python
def draft_outline(subject: str, audience: str | None = None) -> str: ...
```
"""

import json
import operator
import re
from collections.abc import Iterator
from typing import Any

from stacklint import Agent, Finding, Severity, Snapshot, View, rule
from stacklint.kit import listed, route_note
from stacklint.snapshot.tool import Parameter

_BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_LENGTHS = ("minLength", "minItems")
_EARLY_VALIDATOR = re.compile(r"""mode=["'](before|wrap|plain)|(Before|Wrap|Plain)Validator|SkipValidation|pre=True""")


@rule(Severity.WARNING, needs=View.SENT, for_nodes=True)
def tool_default_refused(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    assert agent.request
    for tool in agent.user_tools:
        sent = agent.request.tool(tool.name)
        properties = sent.parameters.get("properties", {}) if sent else {}
        refused = [
            (parameter, reason)
            for parameter in tool.parameters
            if (reason := _refusal(properties.get(parameter.shown_as))) and not _may_be_converted(parameter, snapshot)
        ]
        if refused:
            (first, reason), *others = refused
            default = properties[first.shown_as]["default"]
            yield Finding(
                f"the tool `{tool.name}` refuses its own default for {listed(each.name for each, _ in refused)}",
                at=first.place.labelled(reason),
                related=[each.place.labelled(its_reason) for each, its_reason in others],
                notes=[
                    f'the model is shown `"default": {json.dumps(default)}`, and a call that sends it fails',
                    *route_note(agent, tool.name),
                ],
                help="add `| None` to the annotation" if default is None else "choose a default that the type allows",
                subject=tool.name,
            )


def _refusal(schema: Any) -> str | None:
    if not isinstance(schema, dict) or "default" not in schema:
        return None
    default = schema["default"]
    if default is None:
        kinds = [each.get("type") for each in schema.get("anyOf", [schema])]
        takes_none = schema.get("nullable") or not all(isinstance(kind, str) and kind != "null" for kind in kinds)
        return None if takes_none else "its type does not allow None"
    if default not in schema.get("enum", [default]):
        return "the default is none of its choices"
    if isinstance(default, int | float):
        broken = [key for key, holds in _BOUNDS.items() if key in schema and not holds(default, schema[key])]
    else:
        broken = [key for key in _LENGTHS if isinstance(default, str | list) and len(default) < schema.get(key, 0)]
    return f"the default breaks its `{broken[0]}` of {schema[broken[0]]}" if broken else None


def _may_be_converted(parameter: Parameter, snapshot: Snapshot) -> bool:
    sources = (snapshot.sources.get(site.path) for site in parameter.place.sites[:1])
    return any(source and _EARLY_VALIDATOR.search(source.text) for source in sources)
