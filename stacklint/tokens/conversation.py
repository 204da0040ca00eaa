"""What a rehearsed conversation costs, and who breaks its cached prefix.

Load the target with `LoadOptions(scripts=[SCRIPT])`, and pass each root agent to `conversation_of`.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stacklint.snapshot import Agent, Request
from stacklint.snapshot.priced_script import SCRIPT
from stacklint.snapshot.rehearsal import Block, Prefix, Sent, SentMessage, Step
from stacklint.tokens.caching import (
    Asked,
    Piece,
    cached_tokens,
    first_difference,
    for_model,
    marks_of,
    pieces_of,
    written_tokens,
)
from stacklint.tokens.counter import TokenCounter
from stacklint.tokens.models import counter_of
from stacklint.tokens.prices import dollars_of
from stacklint.tokens.unmasking import unmasked

__all__ = ["SCRIPT", "Break", "Breaker", "Conversation", "RequestCost", "conversation_of", "sent_tokens"]

Route = tuple[str, ...]


@dataclass(frozen=True)
class Break:
    """A request does not begin with the one before it."""

    part: Prefix
    middleware: str | None
    """None if no hook was seen to do it."""


@dataclass(frozen=True)
class RequestCost:
    turn: int
    input: int
    cached: int
    broken: Break | None
    written: int
    """The part of `input` that is billed as a write to the cache."""
    agent: Route
    asked_by: str
    """The middleware that calls a model for its own ends. Empty for the agent's own request."""
    model: str
    dollars: float | None


@dataclass(frozen=True)
class Breaker:
    """The layer whose changes keep the most tokens from being read from the cache."""

    agent: Route
    middleware: str | None
    """None if no hook was seen to do it."""
    part: Prefix
    requests: int
    """How many requests it does that to."""


@dataclass(frozen=True)
class Conversation:
    requests: Sequence[RequestCost]
    """Those of the root, of its subagents and of their middleware, in order."""
    shortest_cached: int
    lacks_marks: bool
    """The provider caches only what is marked, and nothing is."""
    is_whole: bool
    """The conversation was played to its end. If not, its figures cannot be compared with another's."""
    root: Route

    @property
    def dollars(self) -> float | None:
        """The input of one conversation, which starts with an empty cache. None if a model has no known price."""
        return None if self.unpriced else sum(each.dollars or 0 for each in self.requests)

    @property
    def unpriced(self) -> list[str]:
        return list(dict.fromkeys(each.model for each in self.requests if each.dollars is None))

    @property
    def cached_share(self) -> float:
        """From 0 to 1. Of the root's own requests, since a subagent's few would only thin it out."""
        return self.share_of(self.root)

    @property
    def breaker(self) -> Breaker | None:
        return _worst_breaker(self.requests)

    def requests_of(self, agent: Route) -> list[RequestCost]:
        return [each for each in self.requests if each.agent == agent and not each.asked_by]

    def share_of(self, agent: Route) -> float:
        own = self.requests_of(agent)
        return sum(each.cached for each in own) / max(sum(each.input for each in own), 1)

    def breaker_of(self, agent: Route) -> Breaker | None:
        return _worst_breaker(self.requests_of(agent))


def conversation_of(root: Agent, *, model: str | None = None, method: str = "auto") -> Conversation | None:
    """None if `SCRIPT` was not played up to a request. `model` takes the place of every request's own."""
    scene = next((scene for scene in root.scenes if scene.name == SCRIPT.name), None)
    if scene is None or not any(step.agent == root.route for step in scene.requests):
        return None
    agents = {agent.route: agent for agent in root.walk()}

    @functools.cache
    def counter(route: Route, name: str) -> TokenCounter:
        return counter_of(_first_request(agents[route]), name, method)

    history, costs, latest = list[Asked](), list[RequestCost](), dict[Route, Sequence[Piece]]()
    own = []
    for turn, step, since, sent in _rounds(scene.steps):
        route, first = step.agent, _first_request(agents[step.agent])
        count = counter(route, model or sent.model)
        sent = for_model(unmasked(sent, first.masks), model, count) if model else unmasked(sent, first.masks)
        schema = count.response_schema(first.response_schema) if first.response_schema and not step.middleware else 0
        pieces = pieces_of(sent, count, first.thinking, schema)
        tokens, cached = sum(piece.tokens for piece in pieces), cached_tokens(history, (sent, pieces), count)
        written = written_tokens((sent, pieces), cached, count)
        history.append((sent, pieces))
        broken = None
        if not step.middleware:
            broken = _break(latest[route], pieces, since) if route in latest else None
            # The agents below have returned, and their next task is a conversation of its own.
            latest = {above: each for above, each in latest.items() if above == route[: len(above)]} | {route: pieces}
            if route == root.route:
                own.append((count.cache, sent, pieces))
        is_made_up = not model and "model" in agents[route].assumed
        price = None if is_made_up else dollars_of(sent.model, tokens, cached, written)
        costs.append(RequestCost(turn, tokens, cached, broken, written, route, step.middleware, sent.model, price))
    lacks_marks = all(
        rules.needs_marks and sent.api and not marks_of(sent, pieces, rules) for rules, sent, pieces in own
    )
    is_whole = not (scene.fault or scene.unplayed)
    return Conversation(costs, own[0][0].shortest, lacks_marks, is_whole, root.route)


def sent_tokens(sent: Sent) -> Counter[Prefix]:
    """What one rehearsed request costs, with its conversation."""
    sizes = Counter[Prefix]()
    for piece in pieces_of(sent, counter_of(Request(sent.model, sent.api), sent.model, "auto"), None, 0):
        sizes[piece.part] += piece.tokens
    return sizes


def _first_request(agent: Agent) -> Request:
    return agent.request or Request("", None)


def _rounds(steps: Sequence[Step]) -> Iterator[tuple[int, Step, list[Step], Sent]]:
    """Each request, with its turn and its agent's steps since that agent's request before."""
    turn, since, latest = 0, dict[Route, list[Step]](), dict[Route, Sent]()
    for step in steps:
        turn += step.kind == "user" and len(step.agent) == 1
        if step.request is None:
            since.setdefault(step.agent, []).append(step)
        elif step.middleware:
            yield turn, step, [], step.request
        else:
            between, sent = since.pop(step.agent, []), step.request
            if sent.continued and step.agent in latest:
                sent = _continuation(latest[step.agent], between, sent)
            latest[step.agent] = sent
            yield turn, step, between, sent


def _continuation(earlier: Sent, since: Sequence[Step], sent: Sent) -> Sent:
    """The provider bills the messages that it has kept as if they were sent again."""
    replies = (step for step in since if step.kind == "reply" and not step.middleware)
    kept = (SentMessage("assistant", (Block("text", reply.text), *reply.calls)) for reply in replies)
    return replace(sent, system=sent.system or earlier.system, messages=(*earlier.messages, *kept, *sent.messages))


def _break(earlier: Sequence[Piece], later: Sequence[Piece], steps: Sequence[Step]) -> Break | None:
    index = first_difference(earlier, later)
    if index == len(earlier):
        return None
    # Where one request has a tool more, the other is already at its next part.
    parts = [pieces[index].part for pieces in (earlier, later) if index < len(pieces)]
    part = earlier[index - 1].part if earlier[index - 1].part in parts else parts[0]
    blamed = ((each, step) for each in (part, *parts) for step in reversed(steps) if each in step.unsettles)
    return next((Break(each, step.middleware) for each, step in blamed), Break(part, None))


def _worst_breaker(requests: Sequence[RequestCost]) -> Breaker | None:
    groups: dict[tuple[Route, Break], list[RequestCost]] = {}
    for each in requests:
        if each.broken:
            groups.setdefault((each.agent, each.broken), []).append(each)
    if not groups:
        return None
    (agent, broken), hit = max(groups.items(), key=lambda group: sum(each.input - each.cached for each in group[1]))
    return Breaker(agent, broken.middleware, broken.part, len(hit))
