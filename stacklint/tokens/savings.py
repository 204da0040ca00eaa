"""The few largest savings, each measured by counting the request again as it would be."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from stacklint.snapshot import Request
from stacklint.tokens.agent_cost import request_cost
from stacklint.tokens.edits import Edit, Kind

MAX_OF_A_KIND = 2
WORTH_A_CHANGE = 25


@dataclass(frozen=True)
class Saving:
    kind: Kind
    subject: str
    """The name of a tool or of a subagent."""
    tokens: int
    code: str


def best_savings(request: Request, edits: Iterable[Edit], model: str, method: str) -> list[Saving]:
    """Largest first, and at most one for each tool."""
    measured = [
        Saving(edit.kind, edit.subject, _difference(request, edit.request, model, method), edit.code) for edit in edits
    ]
    chosen: list[Saving] = []
    for saving in sorted(measured, key=lambda saving: -saving.tokens):
        is_new = all(saving.subject != other.subject for other in chosen)
        has_room = sum(saving.kind == other.kind for other in chosen) < MAX_OF_A_KIND
        if is_new and has_room and saving.tokens >= WORTH_A_CHANGE:
            chosen.append(saving)
    return chosen


def _difference(before: Request, after: Request, model: str, method: str) -> int:
    """Tools are billed one by one, so those that stay the same need no counting, except one for the preamble."""
    kept = set(map(id, before.tools)) & set(map(id, after.tools))
    skipped = kept - {min(kept, default=0)}

    def total(request: Request) -> int:
        tools = tuple(tool for tool in request.tools if id(tool) not in skipped)
        prompt = () if before.prompt is after.prompt else request.prompt
        return request_cost(replace(request, tools=tools, prompt=prompt), model=model, method=method).total

    return total(before) - total(after)
