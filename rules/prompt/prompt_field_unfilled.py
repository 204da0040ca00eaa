"""The prompt is sent with a `{field}` that was meant to be filled.

## Why it matters
Nothing fills the fields of a `system_prompt`. The model reads the braces, and does without the folder, the name or the
date, or makes one up.

Braces are common in text that is meant for the model, so a field is reported only on evidence:

- `format` or `replace` is given a value for it, and misses it or is not used for this agent.
- The string lacks its `f`: a variable of that name is at hand.
- It stands for today's date, or is a field of LangChain's older prompt templates, such as `{agent_scratchpad}`.

The rule is quiet about braces that the source doubles, and about text that is introduced as a template.

## Example
```python
SECTION = "Work in {folder}."
create_agent(model, system_prompt="{section} Be brief.".format(section=SECTION, folder="/srv"))
```

## Use instead
```python
SECTION = "Work in {folder}."
create_agent(model, system_prompt="{section} Be brief.".format(section=SECTION.format(folder="/srv")))
```
"""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from stacklint import Agent, Finding, Place, Severity, Snapshot, Unsure, View, rule
from stacklint.kit import Value, last_name, occurrences, user_hooks
from stacklint.kit.code.strings import strings_with, variables_at
from stacklint.kit.queries.prompts import AuthoredText, authored_prompts

_FIELD = re.compile(r"(?<![{$\\])\{([A-Za-z_]\w*)((?:\.\w+(?:\(\))?|\[[^]\n]*\])*)(?:![rs]|:[%.,][^{}\n]*)?\}(?!\})")
_OF_OLD_TEMPLATES = ("agent_scratchpad", "tool_names", "chat_history")
_STATES_THE_DATE = re.compile(
    r"\b(?:today(?:['’]s date)? is|today['’]s date:|(?:current|system) (?:date|time)(?: and time)?(?: is|:))\W*$",
    re.IGNORECASE,
)
_SHOWS_A_PATTERN = re.compile(r"\b(?:format|pattern|example|e\.g|like|such as|replac\w+|literal\w*)\b", re.IGNORECASE)
_SHOWS_A_TEMPLATE = re.compile(r"\b(?:template|placeholder)s?\b", re.IGNORECASE)
_IN_A_SAMPLE = re.compile(r"""(?:\bf["'][^"'\n]*|\b(?:GET|POST|PUT|PATCH|DELETE) \S*)\Z""")
"""An f-string or a route that the text shows."""
_FILLERS = ("format", "format_map", "replace")


class _Evidence(NamedTuple):
    note: str
    help: str
    at: Place | None = None


@rule(Severity.WARNING, needs=View.SENT, for_nodes=True)
def prompt_field_unfilled(agent: Agent, snapshot: Snapshot) -> Iterator[Finding | Unsure]:
    for text in () if agent.automatic else authored_prompts(agent, snapshot):
        reported = set()
        for field in _FIELD.finditer(text.text):
            if field[0] in reported or not (evidence := _evidence(field, text, snapshot)):
                continue
            reported.add(field[0])
            if filler := _later_filler(field, agent, snapshot):
                yield Unsure(f"this may fill `{field[0]}` in a real run", at=filler)
                continue
            yield Finding(
                f"the prompt is sent with `{field[0]}` unfilled",
                at=text.place_of(field[0], "sent as it is"),
                related=[evidence.at] if evidence.at else [],
                notes=[text.note(agent, *text.line_at(field.start())), evidence.note],
                help=evidence.help,
                subject=field[0],
            )


def _evidence(field: re.Match[str], text: AuthoredText, snapshot: Snapshot) -> _Evidence | None:
    literals = [each for each in strings_with(snapshot, field[0]) if _is_part_of(each, text.text)]
    if any(f"{{{field[0]}}}" in _as_written(each) for each in literals):
        return None  # Doubled braces ask for single ones.
    if _IN_A_SAMPLE.search(text.text, max(field.start() - 300, 0), field.start()):
        return None
    if _SHOWS_A_TEMPLATE.search(text.text, max(field.start() - 300, 0), field.start()):
        return None  # The code may fill it for some other use.
    for literal in literals:
        if filler := next((each for each in _fillers(field, snapshot) if _is_applied_to(each, literal)), None):
            return _Evidence(
                "`format` fills only its own string, not the values that go into it, and returns a copy",
                "fill the string that holds the field, and pass the result",
                filler.line(f"a value for `{field[1]}` is given here"),
            )
        if variable := _variable_at_hand(field, literal):
            return _Evidence(
                "the string is no f-string", "put an `f` before the string", variable.line("a variable of that name")
            )
    before = text.text[max(field.start() - 60, 0) : field.start()]
    stands_apart = re.search(r"[:\[]\s*\Z", before) or re.match(r"[\].]*[ \t]*(\n|\Z)", text.text[field.end() :])
    if field[1] in _OF_OLD_TEMPLATES and stands_apart:
        return _Evidence(
            "this agent uses no prompt template", "remove it: tools and messages are sent beside the prompt"
        )
    if _STATES_THE_DATE.search(before) and not _is_a_pattern(field):
        return _Evidence(
            "nothing fills the fields of a system prompt", "fill it with `format`, or in a `dynamic_prompt`"
        )
    return None


def _is_part_of(literal: Value, sent: str) -> bool:
    """By its longest stretch of plain text, since some of its fields may be filled and its indentation removed."""
    longest = max(
        (each.strip() for each in re.split(r"\{[^{}]*\}|[{}\n]", getattr(literal.node, "value", ""))), key=len
    )
    return bool(longest) and longest in sent


def _as_written(literal: Value) -> str:
    whole = literal.parent if isinstance(literal.parent, ast.JoinedStr) else literal.node
    return ast.get_source_segment(literal.source.text, whole) or ""


def _fillers(field: re.Match[str], snapshot: Snapshot) -> Iterator[Value]:
    """The calls that have a value for the field."""
    for method in occurrences(snapshot, *_FILLERS):
        call = method.at(method.parent)
        if not (isinstance(call.node, ast.Call) and method.is_called):
            continue
        first = call.argument("", 0)
        if last_name(method.node) == "replace":
            has_value = first is not None and field[0] in first.strings()
        else:
            has_value = any(call.keyword_values(field[1])) or any(
                each.key == field[1] for each in (first.entries() if first else ())
            )
        yield from [call] if has_value else []


def _is_applied_to(call: Value, literal: Value) -> bool:
    """Also if they only share an expression, as in `"{a}" + "{b}".format(a=1, b=2)`."""
    whole = [call.node, *(above for above in call.ancestors() if isinstance(above, ast.BinOp))][-1]
    return any(each.node is literal.node for each in call.at(whole).dependencies())


def _variable_at_hand(field: re.Match[str], literal: Value) -> Value | None:
    """A variable that is global or has other uses may be a mere namesake of a field that is meant for the model."""
    is_code = field[1].isupper() or bool(field[2])
    kinds = ast.Name | ast.arg | ast.alias if is_code else ast.Name | ast.arg
    variable = next((each for each in variables_at(literal, field[1]) if isinstance(each.node, kinds)), None)
    if variable is None:
        return None
    names = (each for each in ast.walk(variable.body.node) if isinstance(each, ast.Name) and each.id == field[1])
    is_unused = not any(isinstance(each.ctx, ast.Load) for each in names)
    is_local = not isinstance(variable.body.node, ast.Module)
    if (is_unused and is_local) or (is_code and not _is_in_code_block(field)):
        return variable
    is_specific = is_local and field[1] != "name"
    return variable if (is_unused or is_specific) and not _is_a_pattern(field) else None


def _is_in_code_block(field: re.Match[str]) -> bool:
    return field.string.count("```", 0, field.start()) % 2 == 1


def _is_a_pattern(field: re.Match[str]) -> bool:
    """It is in a block of code or in a path, or the words before it announce a pattern."""
    before, after = field.string[: field.start()], field.string[field.end() :]
    in_path = "/" in re.split(r"\s", before[-200:])[-1] or re.match(r"\S*/|\.[a-z]", after)
    return bool(_is_in_code_block(field) or in_path or _SHOWS_A_PATTERN.search(before.rpartition("\n\n")[2]))


def _later_filler(field: re.Match[str], agent: Agent, snapshot: Snapshot) -> Place | None:
    """A wrapper that could not be run, or that fills the field only with values that this run did not have."""
    for obstacle in agent.probe.obstacles:
        if obstacle.event == "wrap_model_call" and (layer := agent.layer(obstacle.middleware)) and layer.definition:
            return layer.definition
    fillers = {each.node for each in _fillers(field, snapshot)}
    for hook in user_hooks(agent, snapshot, "wrap_model_call"):
        for call in (value for value in hook.walk() if value.node in fillers):
            around = (*call.ancestors(), *call.body.nodes)
            if any(isinstance(each, ast.If | ast.IfExp | ast.Try | ast.Match) for each in around):
                return call.line()
    return None
