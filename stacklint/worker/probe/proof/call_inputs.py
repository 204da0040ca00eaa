"""The call that a proof is about, and the reply that holds it, as values of the evaluator."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import AIMessage

from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.statements import Evaluator
from stacklint.worker.probe.proof.values import ABSENT, Entries, Items, Ref, Unknown

ARGUMENTS = "the arguments of the call"


@dataclass(frozen=True)
class Calls:
    """The calls that a proof is about."""

    tool: str | None
    """None stands for any name."""
    arguments: dict[str, Any] = field(default_factory=dict)
    has_more: bool = True
    """The calls may have any further arguments."""


class CallInputs(Evaluator):
    def __init__(self, changes: Changes, surroundings: Surroundings, calls: Calls) -> None:
        super().__init__(changes, surroundings)
        self.name = calls.tool or Unknown("the name of the tool", is_true=True, kind=str, is_single=True)
        self.call_id = Unknown("the id of the call", is_true=True, kind=str, is_single=True)
        known = {key: self.computed(value) for key, value in calls.arguments.items()}
        self.arguments = self.new(Entries(dict, known, Unknown(ARGUMENTS) if calls.has_more else None))
        self.tool_call = self._call_of(self.name, self.arguments, self.call_id)
        other = Unknown("another call of the reply", is_true=True, kind=str)
        self.other_call = self._call_of(other, Unknown(other.why, kind=dict), replace(other))
        self.protected.add(self.arguments)
        self.for_many.add(self.other_call)

    def _call_of(self, name: Any, arguments: Any, call_id: Any) -> Ref:
        call = self.new(Entries(dict, {"name": name, "args": arguments, "id": call_id, "type": "tool_call"}))
        self.protected.add(call)
        return call

    def _record(self, kind: type, why: str, /, **known: Any) -> Ref:
        record = self.new(Entries(kind, known, Unknown(why)))
        self.protected.add(record)
        return record

    def _message(self, kind: type, why: str, **known: Any) -> Ref:
        return self._record(kind, why, type=kind.model_fields["type"].default, **known)  # type: ignore[attr-defined]

    @functools.cached_property
    def reply(self) -> Ref:
        calls = self.new(Items(list, (self.tool_call,), self.other_call))
        self.protected.add(calls)
        return self._message(
            AIMessage,
            "the text of the reply",
            tool_calls=calls,
            id=Unknown("the id of the reply", is_true=True, kind=str, is_single=True),
        )

    def ending_with_reply(self, schema: Any) -> Ref:
        """The state of a graph, just after a node has added the reply to its messages."""
        messages = self.new(Items(list, (self.reply,), Unknown("earlier messages"), keeps_end=True))
        self.protected.add(messages)
        is_object = isinstance(schema, type) and not issubclass(schema, dict)
        return self._record(schema if is_object else dict, "the state", messages=messages)

    def options_of(self, value: Any) -> list[Any]:
        """Each thing that it may be."""
        content = self.content(value)
        return (
            [each for each in content.options if each is not ABSENT]
            if isinstance(content, Unknown) and content.options
            else [value]
        )
