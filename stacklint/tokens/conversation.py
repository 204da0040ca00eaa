"""What each request of a rehearsed conversation costs, and who breaks its cached prefix."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stacklint.snapshot import Agent, Request
from stacklint.snapshot.rehearsal import Block, Prefix, Sent, SentMessage, Step
from stacklint.snapshot.script import Call, Reply, Script, Turn
from stacklint.tokens.caching import Piece, cached_tokens, first_difference, marks_of, pieces_of
from stacklint.tokens.counter import TokenCounter
from stacklint.tokens.models import counter_of
from stacklint.tokens.unmasking import unmasked

TURNS = 5
SCRIPT = Script(
    "cost",
    tuple(Turn(f"Question {number}, please.", (Reply((Call(),)),) * 2) for number in range(1, TURNS + 1)),
    long_results=True,
)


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


@dataclass(frozen=True)
class Conversation:
    requests: Sequence[RequestCost]
    shortest_cached: int
    lacks_marks: bool
    """The provider caches only what is marked, and nothing is."""
    is_whole: bool
    """The conversation was played to its end."""


def conversation_of(agent: Agent, first: Request, method: str) -> Conversation | None:
    scene = next((scene for scene in agent.scenes if scene.name == SCRIPT.name), None)
    rounds = list(_rounds([step for step in scene.steps if step.agent == agent.route])) if scene else []
    if scene is None or not rounds:
        return None

    @functools.cache
    def counter(model: str) -> TokenCounter:
        return counter_of(first, model, method)

    requests = []
    for _, _, sent in rounds:
        schema = counter(sent.model).response_schema(first.response_schema) if first.response_schema else 0
        requests.append((sent, pieces_of(unmasked(sent, first.masks), counter(sent.model), first.thinking, schema)))
    own = counter(rounds[0][2].model)
    costs = []
    for number, ((turn, steps, sent), (_, pieces)) in enumerate(zip(rounds, requests, strict=True)):
        cached = cached_tokens(requests[:number], (sent, pieces), counter(sent.model))
        broken = _break(requests[number - 1][1], pieces, steps) if number else None
        costs.append(RequestCost(turn, sum(piece.tokens for piece in pieces), cached, broken))
    lacks_marks = own.cache.needs_marks and all(sent.api and not marks_of(sent, pieces) for sent, pieces in requests)
    return Conversation(costs, own.cache.shortest, lacks_marks, not (scene.fault or scene.unplayed))


def sent_tokens(sent: Sent) -> Counter[Prefix]:
    """What one rehearsed request costs, with its conversation."""
    sizes = Counter[Prefix]()
    for piece in pieces_of(sent, counter_of(Request(sent.model, sent.api), sent.model, "auto"), None, 0):
        sizes[piece.part] += piece.tokens
    return sizes


def _rounds(steps: Sequence[Step]) -> Iterator[tuple[int, list[Step], Sent]]:
    """Each of the agent's own requests, with its turn and the steps since the request before."""
    turn, since, sent = 0, list[Step](), None
    for step in steps:
        turn += step.kind == "user"
        if step.request and not step.middleware:
            sent = _continuation(sent, since, step.request) if sent and step.request.continued else step.request
            yield turn, since, sent
            since = []
        else:
            since.append(step)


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
