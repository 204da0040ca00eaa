"""What a rehearsed conversation costs, and who breaks its cached prefix.

Load the target with `LoadOptions(scripts=[SCRIPT])`, and pass each root agent to `conversation_of`.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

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
from stacklint.tokens.counter import CacheRules
from stacklint.tokens.models import counter_of
from stacklint.tokens.prices import dollars_of
from stacklint.tokens.unmasking import unmasked

__all__ = ["SCRIPT", "Break", "Breaker", "Conversation", "RequestCost", "conversation_of", "sent_tokens"]

Route = tuple[str, ...]
_MARKING = {"anthropic": "AnthropicPromptCachingMiddleware", "amazon_bedrock": "BedrockPromptCachingMiddleware"}
"""The middleware that marks the requests of each provider's client."""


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
    """The provider caches only what is marked, and no request of the root's is."""
    is_whole: bool
    """It was played to its end, and nothing was blocked. If not, its figures may be too low."""
    root: Route
    hindrances: Mapping[Route, str] = field(default_factory=dict)
    """What keeps an agent's requests from being cached, however steady they are."""
    rates: Mapping[tuple[Route, Prefix], float] = field(default_factory=dict)
    """The dollars that one token of an agent's tools or prompt costs over the whole conversation."""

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

    def has_share(self, agent: Route) -> bool:
        return self.is_whole and bool(self.requests_of(agent))

    def breaker_of(self, agent: Route) -> Breaker | None:
        return _worst_breaker(self.requests_of(agent))

    def causes(self, agent: Route) -> Iterator[str]:
        """Why less of an agent's input is cached than could be."""
        if hindrance := self.hindrances.get(agent):
            yield hindrance
        if breaker := self.breaker_of(agent):
            who = f"`{breaker.middleware.replace('`', '')}`" if breaker.middleware else "something that was not seen"
            times = f"{breaker.requests} of {len(self.requests_of(agent))} requests"
            yield f"{who} changes the {breaker.part} in {times}, so what follows is not read from the cache"


def conversation_of(root: Agent, *, model: str | None = None, method: str = "auto") -> Conversation | None:
    """None if `SCRIPT` was not played up to a request. `model` takes the place of every request's own."""
    scene = next((scene for scene in root.scenes if scene.name == SCRIPT.name), None)
    if scene is None or not any(step.agent == root.route for step in scene.requests):
        return None
    ledger = _Ledger(root, model, method)
    costs = [ledger.add(*each) for each in _rounds(scene.steps)]
    hindrances = {route: text for route, own in ledger.own.items() if (text := _hindrance(ledger.agents[route], own))}
    own, is_whole = ledger.own[root.route], not (scene.fault or scene.unplayed)
    return Conversation(costs, own[0][0].shortest, _lacks_marks(own), is_whole, root.route, hindrances, ledger.rates)


class _Ledger:
    """Bills one request after another, against one cache."""

    def __init__(self, root: Agent, model: str | None, method: str) -> None:
        self._model, self._method = model, method
        self._history: list[Asked] = []
        self._latest: dict[Route, Sequence[Piece]] = {}
        self.agents = {agent.route: agent for agent in root.walk()}
        self.own: dict[Route, list[tuple[CacheRules, Asked]]] = {}
        self.rates: dict[tuple[Route, Prefix], float] = {}

    def add(self, turn: int, step: Step, since: Sequence[Step], sent: Sent) -> RequestCost:
        route, agent = step.agent, self.agents[step.agent]
        first = agent.request or Request("", None)
        counter = counter_of(first, self._model or sent.model, self._method)
        sent = unmasked(sent, first.masks)
        sent = for_model(sent, self._model, counter) if self._model else sent
        schema = counter.response_schema(first.response_schema) if first.response_schema and not step.middleware else 0
        pieces = pieces_of(sent, counter, first.thinking, schema)
        tokens, cached = sum(piece.tokens for piece in pieces), cached_tokens(self._history, (sent, pieces), counter)
        written = written_tokens((sent, pieces), cached, counter)
        is_made_up = not self._model and "model" in agent.assumed
        price = None if is_made_up else dollars_of(sent.model, tokens, cached, written)
        self._history.append((sent, pieces))
        cost = RequestCost(turn, tokens, cached, None, written, route, step.middleware, sent.model, price)
        if step.middleware:
            return cost
        self.own.setdefault(route, []).append((counter.cache, (sent, pieces)))
        self._add_rates(cost, pieces)
        earlier = self._latest.get(route)
        # The agents below have returned, and their next task is a conversation of its own.
        self._latest = {above: each for above, each in self._latest.items() if above == route[: len(above)]}
        self._latest[route] = pieces
        return replace(cost, broken=_break(earlier, pieces, since) if earlier else None)

    def _add_rates(self, cost: RequestCost, pieces: Sequence[Piece]) -> None:
        start = 0
        for part, own in itertools.groupby(pieces, lambda piece: piece.part):
            size = sum(piece.tokens for piece in own)
            read, marked = (min(max(end - start, 0), size) for end in (cost.cached, cost.cached + cost.written))
            if size and part in ("tools", "prompt"):
                rate = (dollars_of(cost.model, size, read, marked - read) or 0) / size
                self.rates[cost.agent, part] = self.rates.get((cost.agent, part), 0) + rate
            start += size


def _lacks_marks(own: Sequence[tuple[CacheRules, Asked]]) -> bool:
    return all(rules.needs_marks and asked[0].api and not marks_of(*asked, rules) for rules, asked in own)


def _hindrance(agent: Agent, own: Sequence[tuple[CacheRules, Asked]]) -> str:
    rules, (sent, pieces) = own[0]
    if not _lacks_marks(own):
        is_short = sum(piece.tokens for piece in pieces) < rules.shortest
        return f"this model caches no prefix under {rules.shortest:,} tokens" if is_short else ""
    if rules.marks_the_end:
        return "the mode of `prompt_cache_options` is `explicit`, and no request has a breakpoint, so nothing is cached"
    unmarked = "no request has a cache mark, so Claude caches nothing"
    marking = _MARKING.get(sent.model.partition(":")[0])
    if marking and not agent.layers_of(marking):
        return f"{unmarked}; add `{marking}`"
    present = [layer.name for layer in agent.middleware if layer.name.endswith("PromptCachingMiddleware")]
    return (
        f"{unmarked}; `{present[0]}` does not mark this client's requests, or a hook undoes that"
        if present
        else unmarked
    )


def sent_tokens(sent: Sent) -> Counter[Prefix]:
    """What one rehearsed request costs, with its conversation."""
    sizes = Counter[Prefix]()
    for piece in pieces_of(sent, counter_of(Request(sent.model, sent.api), sent.model, "auto"), None, 0):
        sizes[piece.part] += piece.tokens
    return sizes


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
