"""The rehearsed conversation of `stacklint tokens --rehearse`."""

from collections.abc import Iterator

from stacklint.output.tokens_rows import Table, Verbatim
from stacklint.tokens.conversation import Conversation, RequestCost

TURNS_TITLE = "What a turn costs"


def turns_table(conversation: Conversation) -> Table:
    requests = conversation.requests
    headers = ["turn", "input", "from cache", "share"]
    rows: list[list[str | int]] = [[each.turn, *_figures(each.input, each.cached)] for each in requests]
    total: list[str | int] = ["total", *_figures(sum(e.input for e in requests), sum(e.cached for e in requests))]
    if any(each.broken for each in requests):
        headers += ["prefix breaks at", "changed by"]
        rows = [[*row, *_break(each)] for row, each in zip(rows, requests, strict=True)]
        total += ["", ""]
    return Table(headers, [*rows, total], range(4))


def turns_notes(conversation: Conversation) -> Iterator[str]:
    requests = conversation.requests
    yield "A row for each request. The messages are made up, and the cache is at its best: no entry expires."
    if not conversation.is_whole:
        yield "The conversation ended early. `stacklint check --rehearse` tells why."
    if conversation.lacks_marks:
        yield "No request has a cache mark, so Claude caches nothing. Add `AnthropicPromptCachingMiddleware`."
    elif any(each.input < conversation.shortest_cached for each in requests):
        yield f"This model caches no prefix under {conversation.shortest_cached:,} tokens."
    if requests[1:] and not any(each.broken for each in requests):
        yield "No middleware breaks the prefix: each request begins with the one before it."


def _figures(tokens: int, cached: int) -> list[str | int]:
    return [tokens, cached, f"{cached / max(tokens, 1):.0%}"]


def _break(request: RequestCost) -> list[str]:
    if request.broken is None:
        return ["", ""]
    return [f"the {request.broken.part}", Verbatim(request.broken.middleware or "") or "not seen"]
