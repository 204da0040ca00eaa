"""The arguments, questions and answers that a rehearsal makes up, in each of its styles."""

import copy
import itertools
import json
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from stacklint.snapshot import Site
from stacklint.snapshot.script import Decision

ValueStyle = Literal["sentence", "json", "blocks"]
STYLES: tuple[ValueStyle, ...] = ("sentence", "json", "blocks")
MAX_NESTING = 6
GARBLED = "garbled"
PERSON = re.compile(r"user|tenant|customer|account|client|owner|member|org|session|e?mail|^name$", re.IGNORECASE)
"""In the name of a value that says whose conversation this is."""
MARKER = re.compile(r"topic-x[a-z]{2}", re.IGNORECASE)
_PAGE = " It goes on with many details that nobody needs." * 24
_FORMATS = {
    "date": "2025-01-15",
    "date-time": "2025-01-15T09:30:00Z",
    "time": "09:30:00",
    "duration": "PT5M",
    "email": "user{n}@example.com",
    "uri": "https://example.com/{n}",
    "uuid": "00000000-0000-4000-8000-{n:012}",
    "path": "/notes/{n}.txt",
}
_FORMAT_OF_NAME = {"url": "uri", "file": "path", "filename": "path"}


@dataclass(frozen=True)
class PlayMode:
    """How a script is played. A replay in another mode shows what some trouble depends on."""

    style: ValueStyle = "sentence"
    """The kind of value that results, questions and the answers to pauses are."""
    plain: bool = False
    """All values take their simplest shapes: string content, some text, one call at a time, nothing fails."""
    other_way: bool = False
    """Async where the target runs it sync, and the other way round."""
    watched: Site | None = None
    """The play reports whether this expression was evaluated."""
    by_reference: bool = False
    """For a control: nothing goes through the user's serializer."""
    without: int | None = None
    """For a control: the `id` of the layer that is left out, or that its stock base class stands in for."""


class SchemaFiller:
    """Fills JSON schemas. No two strings are alike, so that no hook takes two calls for one."""

    def __init__(self, style: ValueStyle = "sentence") -> None:
        self._numbers = itertools.count(1)
        # A verdict may be good at either end of its range, so the other styles try the other ends.
        self._takes_last, self._says_no = style != "sentence", style == "blocks"
        self._style = style

    def arguments(self, schema: Mapping[str, Any], *, required_only: bool = False) -> dict[str, Any]:
        filled = self.value({"type": "object", **schema})
        filled = filled if isinstance(filled, dict) else {}
        return {
            name: value for name, value in filled.items() if not required_only or name in schema.get("required", ())
        }

    def value(self, schema: Any, name: str = "value", root: Mapping[str, Any] | None = None, depth: int = 0) -> Any:
        if not isinstance(schema, Mapping):
            return self._string({}, name)
        root = root or schema
        if depth > MAX_NESTING * 2:
            return None
        if reference := schema.get("$ref"):
            return self.value(_resolved(reference, root), name, root, depth + 1)
        if "const" in schema:
            return schema["const"]
        if listed := schema.get("enum") or schema.get("examples"):
            return list(listed)[-1 if self._takes_last else 0]
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            ranked = sorted(options, key=lambda option: (_kind(option) == "null") != (depth > MAX_NESTING))
            return self.value(ranked[0], name, root, depth + 1)
        match _kind(schema):
            case "object":
                return {
                    key: self.value(part, key, root, depth + 1) for key, part in schema.get("properties", {}).items()
                }
            case "array":
                size = min(max(schema.get("minItems", 0), int(depth < MAX_NESTING)), schema.get("maxItems", 100))
                items = schema.get("prefixItems") or [schema.get("items", {})] * size
                return [self.value(item, name, root, depth + 1) for item in items]
            case "integer" | "number":
                return schema["maximum"] if self._takes_last and "maximum" in schema else _number(schema)
            case "boolean":
                return schema.get("default") is not False and not self._says_no
            case "null":
                return None
            case "" if self._style != "sentence":  # It may be of any type.
                return {} if self._style == "json" else 1
        return self._string(schema, name)

    def _string(self, schema: Mapping[str, Any], name: str) -> str:
        if "pattern" in schema and isinstance(schema.get("default"), str):
            return str(schema["default"])
        number, last_word = next(self._numbers), name.rpartition("_")[2]
        template = _FORMATS.get(schema.get("format") or _FORMAT_OF_NAME.get(last_word, last_word))
        text = template.format(n=number) if template else f"{name}-{number}"
        return text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]


def _kind(schema: Any) -> str:
    declared = schema.get("type") or ("object" if "properties" in schema else "") if isinstance(schema, Mapping) else ""
    kinds = [declared] if isinstance(declared, str) else sorted(declared, key=lambda kind: kind == "null")
    return str(kinds[0]).lower()


def _resolved(reference: str, root: Any) -> Any:
    for key in reference.split("/")[1:]:
        root = root.get(key, {})
    return root


def _number(schema: Mapping[str, Any]) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if low is not None and high is not None:
        return (low + high) / 2 if _kind(schema) == "number" else int(low + high) // 2
    return int(low) + 1 if low is not None else min(1, int(high) - 1) if high is not None else 1


def question(text: str, mode: PlayMode) -> Any:
    return [{"type": "text", "text": text}] if mode.style == "blocks" else text


def marker(number: int) -> str:
    """A word by which a user's message is recognised. It has no digits, which a hook may mask."""
    return "topic-x" + "".join(string.ascii_lowercase[place] for place in divmod(number, len(string.ascii_lowercase)))


def marked_question(number: int) -> str:
    return f"Please help me with {marker(number)}."


def for_person(values: Any, suffix: str) -> Any:
    """A copy of a context or a state, as another user would have it."""
    if not suffix:
        return values
    fields = values if isinstance(values, Mapping) else getattr(values, "__dict__", {})
    own = {name: f"{value}-{suffix}" for name, value in fields.items() if type(value) is str and PERSON.search(name)}
    if isinstance(values, Mapping):
        return {**values, **own}
    other = copy.copy(values)
    for name, value in own.items():
        object.__setattr__(other, name, value)
    return other


def result_text(tool: str, number: int, mode: PlayMode, *, long: bool) -> str:
    sentence = f"Result {number}, from {tool}.{_PAGE if long else ''}"
    return json.dumps({"result": sentence}) if mode.style == "json" else sentence


def answer_to(pause: Any, decision: Decision, mode: PlayMode) -> Any:
    """What a person sends back. Only LangChain's own approvals, and a pause with a schema, say what that must be."""
    asked, is_yes = pause.value, decision == "approve"
    if decision == "garble":
        return {GARBLED: True} if mode.style == "json" else GARBLED
    if isinstance(asked, Mapping) and isinstance(actions := asked.get("action_requests"), list):
        allowed = {
            review.get("action_name"): review.get("allowed_decisions") for review in asked.get("review_configs", ())
        }
        return {"decisions": [_decided(action, allowed.get(action.get("name")), decision) for action in actions]}
    if isinstance(asked, Mapping) and asked.get("type") == "tool_approval":
        schema = json.dumps(getattr(pause, "response_schema", None))
        return _decided(
            asked, [kind for kind in ("approve", "edit", "reject", "respond") if f'"{kind}"' in schema], decision
        )
    if declared := getattr(pause, "response_schema", None):
        return SchemaFiller().value(declared)
    if mode.style == "json":
        return {"approved": is_yes, **dict.fromkeys(("type", "action", "decision"), decision)}
    return ("yes" if is_yes else "no") if mode.style == "blocks" else is_yes


def _decided(action: Mapping[str, Any], allowed: list[str] | None, decision: Decision) -> dict[str, Any]:
    ranked = ["approve", "edit", "respond", "reject"][:: 1 if decision == "approve" else -1]
    kind = next((kind for kind in ranked if kind in (allowed or ())), decision)
    if kind == "edit":
        return {"type": kind, "edited_action": {"name": action.get("name"), "args": action.get("args")}}
    return {"type": kind} if kind == "approve" else {"type": kind, "message": "Not this time."}
