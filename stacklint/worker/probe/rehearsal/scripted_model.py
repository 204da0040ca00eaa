"""What the model says next: the script, bent to what this request allows."""

import json
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from stacklint.snapshot import SentTool
from stacklint.snapshot.catalogue import DELEGATING_TOOL
from stacklint.snapshot.rehearsal import Sent
from stacklint.snapshot.script import ANY_TOOL, EVERY_TOOL, SAME_CALL, Call, Flaw, Reply
from stacklint.worker.probe.rehearsal.made_up import MARKER, PlayMode, SchemaFiller
from stacklint.worker.probe.rehearsal.tool_results import body_of, built_in_name
from stacklint.worker.providers.base import BuiltRequest
from stacklint.worker.runtime.conversions import as_json, tool_name
from stacklint.worker.runtime.frames import definition_of
from stacklint.worker.spy.tree import LiveAgent

ANSWER = "Here is my answer."
REMARK = "Let me look into that."
UNKNOWN_TOOL = "no_such_tool"
MAX_ECHO = 400
_NEVER_AGAIN = 1000


@dataclass(frozen=True)
class Offer:
    """What one request lets the model do."""

    sent: Sent
    built: BuiltRequest
    options: Mapping[str, Any]
    tools: Mapping[str, Any] = field(default_factory=dict)
    """The live tools by name. One that is sent and is not here carries the response schema."""

    @property
    def is_strict(self) -> bool:
        """The provider holds each call to its tool's schema."""
        return '"strict": true' in json.dumps(self.built.body.get("tools"), default=str)

    @property
    def callable(self) -> list[SentTool]:
        choice = self.options.get("tool_choice")
        chosen = tool_name(choice) if isinstance(choice, Mapping) else choice
        chosen = chosen or self.built.body.get("tool_choice")
        offered = [tool for tool in self.sent.tools if not tool.built_in and chosen != "none"]
        return [tool for tool in offered if tool.name == chosen] or offered


@dataclass
class ModelHistory:
    """What one agent's model has done in all turns so far."""

    called: Counter[str] = field(default_factory=Counter)
    replies_with_calls: int = 0
    answers: int = 0
    first_call: Call | None = None


class ScriptedModel:
    """The replies of one agent in one turn."""

    def __init__(self, agent: LiveAgent, replies: Iterable[Reply], history: ModelHistory, mode: PlayMode) -> None:
        self._agent, self._replies, self._called, self._mode = agent, deque(replies), history.called, mode
        self._history = history
        self._has_answered = self._was_sent_back = False
        self.replied: list[Reply] = []
        """The replies so far, with their tools named."""

    @property
    def is_improvising(self) -> bool:
        return not self._replies

    def next_reply(self, offer: Offer, filler: SchemaFiller) -> Reply:
        reply = self._replies.popleft() if self._replies else Reply()
        calls = [each for call in reply.calls for each in self._named(call, offer)]
        if len(calls) > 1 and (self._mode.plain or not offer.built.allows_parallel):
            self._replies.extendleft(Reply((call,), flaw=reply.flaw) for call in reversed(calls[1:]))
            del calls[1:]
        flaw = None if self._mode.plain else _possible(reply.flaw, offer)
        if not calls and reply.text is None and flaw not in ("cut-off", "empty"):
            calls = list(self._instead_of_answering(offer))
        self._was_sent_back |= self._has_answered
        self._has_answered = not calls
        self.replied.append(Reply(tuple(calls), reply.text))
        schemas = {tool.name: tool.parameters for tool in offer.sent.tools}
        filled = [replace(call, args=self._arguments(call, schemas, offer, filler)) for call in calls]
        if any(call.tool in (ANY_TOOL, EVERY_TOOL) for call in reply.calls):
            # No model makes the very same call twice in one reply.
            filled = list({(call.tool, json.dumps(call.args)): call for call in filled}.values())
        self._history.first_call = self._history.first_call or next(iter(filled), None)
        text = self._text(offer, filler, bool(calls)) if reply.text is None else reply.text
        return _with_flaw(replace(reply, calls=tuple(filled), text=text, flaw=flaw), schemas)

    def _named(self, call: Call, offer: Offer) -> Iterator[Call]:
        ordinary = self._ordinary(offer)
        if call.tool == EVERY_TOOL:
            together = [tool for tool in ordinary if not built_in_name(offer.tools[tool.name])]
            yield from (Call(tool.name) for tool in together)
            # The second call leaves out what is optional, as a model does unless the schema is strict.
            is_strict = offer.is_strict
            again = (tool for tool in together if tool.parameters.get("properties"))
            yield from (Call(tool.name, None if is_strict else {}) for tool in again)
        elif call.tool == SAME_CALL:
            first = self._history.first_call
            yield from (
                [first] if first and any(tool.name == first.tool for tool in ordinary) else self._named(Call(), offer)
            )
        elif call.tool != ANY_TOOL:
            yield call
        elif ordinary:
            name = min((tool.name for tool in ordinary), key=self._called.__getitem__)
            self._called[name] += 1
            if built_in_name(offer.tools[name]):
                self._called[name] += _NEVER_AGAIN  # Two in one reply are refused.
            yield replace(call, tool=name)

    def _ordinary(self, offer: Offer) -> list[SentTool]:
        """The tools after which the conversation goes on. The user's own come first."""
        live = [(tool, offer.tools[tool.name]) for tool in offer.callable if tool.name in offer.tools]
        live = [
            pair
            for pair in live
            if not getattr(pair[1], "return_direct", False) and built_in_name(pair[1]) != DELEGATING_TOOL
        ]
        live.sort(key=lambda pair: not definition_of(body_of(pair[1])))
        # The library's harmless tool is the only one that is sure to return a `Command`, so it comes second.
        live[1:] = sorted(live[1:], key=lambda pair: not built_in_name(pair[1]))
        return [tool for tool, _ in live]

    def _instead_of_answering(self, offer: Offer) -> Iterator[Call]:
        carriers = [tool.name for tool in offer.callable if tool.name not in offer.tools]
        final = [tool.name for tool in offer.callable if getattr(offer.tools.get(tool.name), "return_direct", False)]
        if carriers and not self._has_answered:
            yield Call(carriers[0])
        elif (offer.sent.forces_tool or self._has_answered) and offer.callable:
            # It was sent back, or may not answer: perhaps some tool is waited for.
            names = [*final, *(tool.name for tool in (self._ordinary(offer) or offer.callable))]
            name = min(names, key=self._called.__getitem__)
            self._called[name] += 1
            yield Call(name)
        elif final and not self._called[final[0]]:
            self._called[final[0]] += 1
            yield Call(final[0])

    def _arguments(self, call: Call, schemas: dict[str, Any], offer: Offer, filler: SchemaFiller) -> dict[str, Any]:
        schema = schemas.get(call.tool)
        if schema is None:  # It is hidden from the model.
            schema = {"properties": getattr(offer.tools.get(call.tool), "args", {})}
        made_up = filler.arguments(schema, required_only=call.args is not None and call.tool in schemas)
        if call.tool == DELEGATING_TOOL and self._agent.children and "subagent_type" in made_up:
            made_up["subagent_type"] = self._agent.children[0].name
        return made_up | (call.args or {})

    def _text(self, offer: Offer, filler: SchemaFiller, has_calls: bool) -> str:
        if has_calls:
            self._history.replies_with_calls += 1
            return REMARK if self._mode.plain or self._history.replies_with_calls % 2 == 0 else ""
        if offer.built.response_schema:
            return json.dumps(filler.value(offer.built.response_schema))
        # A hook that sends an answer back tends to say which words it wants.
        told = (block for message in offer.sent.messages if message.role != "assistant" for block in message.blocks)
        wishes = [block.text for block in told if block.kind == "text"] if self._was_sent_back else []
        self._history.answers += 1
        is_marked = any(MARKER.search(block.text) for message in offer.sent.messages for block in message.blocks)
        # In a long thread, a hook may take equal answers for a model that is stuck.
        answer = f"{ANSWER} It is number {self._history.answers}." if is_marked else ANSWER
        return " ".join([answer, *(wish[:MAX_ECHO] for wish in wishes[-1:])])


def _possible(flaw: Flaw | None, offer: Offer) -> Flaw | None:
    """None if this provider cannot answer this request so."""
    if flaw == "unparsable":
        return flaw if offer.built.has_arguments_as_text else None
    if flaw in ("cut-off", "empty"):
        return None if offer.sent.forces_tool or offer.built.response_schema else flaw
    return None if offer.is_strict else flaw


def _with_flaw(reply: Reply, schemas: Mapping[str, Any]) -> Reply:
    text, calls = reply.text or "", reply.calls
    match reply.flaw:
        case "cut-off" | "empty":
            return replace(reply, text=text[: len(text) // 2] if reply.flaw == "cut-off" else "")
        case "missing":
            names = dict.fromkeys(call.tool for call in calls if schemas[call.tool].get("required"))
            calls = tuple(Call(name, {}, is_invalid=True) for name in names)
        case "mistyped":
            first = {call.tool: call.args or {} for call in reversed(calls)}
            texts = {tool: {name: as_json(value) for name, value in args.items()} for tool, args in first.items()}
            calls = tuple(Call(tool, args, is_invalid=True) for tool, args in texts.items() if args != first[tool])
        case "unknown":
            calls = tuple(replace(call, tool=UNKNOWN_TOOL) for call in calls)
    return replace(reply, calls=calls) if calls else Reply(text=text or ANSWER)


def side_reply(offer: Offer, filler: SchemaFiller, mode: PlayMode) -> Reply:
    """For a summarizer, a selector or a judge."""
    if offer.built.response_schema:
        return Reply(text=json.dumps(filler.value(offer.built.response_schema)))
    if offer.callable and offer.sent.forces_tool:
        return Reply((Call(offer.callable[0].name, filler.arguments(offer.callable[0].parameters)),), "")
    return Reply(text=json.dumps({"answer": ANSWER}) if mode.style == "json" else ANSWER)
