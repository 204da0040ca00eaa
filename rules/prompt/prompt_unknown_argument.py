"""The prompt shows a call with an argument that the tool does not have.

## Why it matters
A model copies the calls that it is shown. LangChain drops an argument that the tool lacks, so the tool runs without the
filter or the limit that was asked for. If the argument stands in for a required one, the call fails.

The rule reads calls such as `search(limit=5)`, and phrases such as "call `search` with `limit=5`". It is quiet about
an example that is marked as wrong, and about a tool that takes any argument. Loaded memory and skills count too.

## Example
```python
create_deep_agent(model, system_prompt='Save it with write_file(path="/report.md", content=...).')
```

## Use instead
```python
create_deep_agent(model, system_prompt='Save it with write_file(file_path="/report.md", content=...).')
```
"""

import re
from collections.abc import Iterator
from typing import Any

from stacklint import Agent, Finding, SentTool, Severity, Snapshot, View, rule
from stacklint.kit import listed, nearest, user_hooks
from stacklint.kit.queries.prompts import AuthoredText, authored_texts

_MAX_CALL = 2000
_CALL = re.compile(r"(?<![\w./-])([A-Za-z][\w-]*)\(")
_TOKEN = re.compile(r'"[^"]*"|(?<!\w)\'[^\'\n]*\'|#[^\n]*|\n[ \t]*\n|[][(){},]')
_KEYWORD = re.compile(
    r"\s*(?:#[^\n]*\n\s*)*([A-Za-z_]\w*)\s*(?:=(?!=)|:\s*(?:[\"'\[{]|(?:str|int|float|bool|list|dict)\b))", re.ASCII
)
_IN_WORDS = re.compile(
    r"(?<![\w./-])(?P<tool>[A-Za-z][\w-]*)(?P<mark>`?)(?: tool)?,? (?:with|passing) (?:the )?"
    r"(?:`?(?P<set>[A-Za-z_]\w*) ?=(?!=)|`(?P<named>[A-Za-z_]\w*)` (?:argument|parameter))",
    re.ASCII,
)
_WRONG = re.compile(
    r"\b(?:not|never|no|avoid|instead of|wrong|incorrect|bad|invalid|fails?|deprecated)\b|n['’]t\b|[❌✗🚫不勿禁错]",
    re.IGNORECASE,
)
_MARKED_WRONG = re.compile(r"\b(?:wrong|incorrect|bad|invalid|fails?)\b|[❌✗🚫错]", re.IGNORECASE)


@rule(Severity.WARNING, needs=View.SENT, for_nodes=True)
def prompt_unknown_argument(agent: Agent, snapshot: Snapshot) -> Iterator[Finding]:
    if agent.automatic or agent.request is None:
        return
    tools = {tool.name: tool for tool in agent.request.tools if _has_fixed_arguments(tool)}
    for text in authored_texts(agent, snapshot):
        reported = set()
        for name, argument, start, end in _arguments_shown(text, tools):
            if argument in _properties_in(tools[name].parameters) or (name, argument) in reported:
                continue
            if _is_shown_as_wrong(text.text, start) or _is_known_elsewhere(name, argument, agent, snapshot):
                continue
            reported.add((name, argument))
            own = list(tools[name].parameters["properties"])
            meant = nearest(argument, own)
            yield Finding(
                f"{text.title} gives `{name}` the argument `{argument}`, which it does not have",
                at=text.place_of(text.text[start:end], f"it takes {listed(own) or 'no arguments'}"),
                notes=[text.note(agent, *text.line_at(end - 1))],
                help=f"did you mean `{meant}`?" if meant else "correct the text, or add the argument to the tool",
                subject=name,
            )


def _has_fixed_arguments(tool: SentTool) -> bool:
    properties = tool.parameters.get("properties")
    return (
        isinstance(properties, dict) and "kwargs" not in properties and not tool.parameters.get("additionalProperties")
    )


def _arguments_shown(text: AuthoredText, tools: dict[str, SentTool]) -> Iterator[tuple[str, str, int, int]]:
    """The tool, the argument, and the span from the one to the other."""
    for call in _CALL.finditer(text.text):
        # In a skill or in an assignment, `glob(...)` or `search(...)` may be a function of some program.
        is_in_program = text.path or re.search(
            r"(=| in|await|return) *\Z", text.text[max(call.start() - 9, 0) : call.start()]
        )
        if call[1] in tools and ("_" in call[1] or not is_in_program):
            yield from ((call[1], each[1], call.start(), each.end(1)) for each in _keywords(text.text, call.end()))
    for phrase in _IN_WORDS.finditer(text.text):
        if phrase["tool"] in tools and ("_" in phrase["tool"] or phrase["mark"]):
            group = "set" if phrase["set"] else "named"
            yield phrase["tool"], phrase[group], phrase.start(), phrase.end(group)


def _keywords(text: str, start: int) -> list[re.Match[str]]:
    """Those of the call itself, and none of a call or a string inside it. Empty if the call is never closed."""
    depth, starts = 0, [start]
    for token in _TOKEN.finditer(text, start, start + _MAX_CALL):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth < 0:
            return [keyword for each in starts if (keyword := _KEYWORD.match(text, each))]
        if token[0].isspace():
            break
        if token[0] == "," and depth == 0:
            starts.append(token.end())
    return []


def _properties_in(schema: Any) -> set[str]:
    """At any depth, since a text may well leave out the object that wraps the arguments."""
    if not isinstance(schema, dict | list):
        return set()
    own = schema.get("properties") if isinstance(schema, dict) else None
    inner = map(_properties_in, schema.values() if isinstance(schema, dict) else schema)
    return set(own if isinstance(own, dict) else ()).union(*inner)


def _is_shown_as_wrong(text: str, start: int) -> bool:
    """By the words before it, by a remark behind it, or by the line that introduces it."""
    *earlier, before = text[max(start - _MAX_CALL, 0) : start].split("\n")
    heading = next((line for line in reversed(earlier) if line.strip() and not line.lstrip().startswith("```")), "")
    is_lead_in = heading.rstrip(" *").endswith(":") or heading.lstrip().startswith("#")
    behind = text[start : start + _MAX_CALL].partition("\n")[0].rpartition(")")[2]
    in_sentence = re.split(r"[.!?] ", before)[-1]
    return bool(_WRONG.search(in_sentence) or _MARKED_WRONG.search(behind) or (is_lead_in and _WRONG.search(heading)))


def _is_known_elsewhere(name: str, argument: str, agent: Agent, snapshot: Snapshot) -> bool:
    """A subagent's tool of the same name has it, or a hook looks for it in the call."""
    namesakes = (below.request.tool(name) for below in agent.walk() if below.request)
    if any(tool and argument in _properties_in(tool.parameters) for tool in namesakes):
        return True
    hooks = user_hooks(agent, snapshot, "wrap_tool_call", "after_model")
    return any(getattr(value.node, "value", None) == argument for hook in hooks for value in hook.walk())
