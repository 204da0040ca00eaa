"""The few largest savings, each measured by counting the request again as it would be."""

from collections.abc import Iterable
from dataclasses import dataclass

from stacklint.snapshot import Request
from stacklint.tokens.counter import Shape, TokenCounter
from stacklint.tokens.edits import Reduction, SavingKind

MAX_OF_A_KIND = 2
MAX_SECTIONS = 3
WORTH_A_CHANGE = 25


@dataclass(frozen=True)
class Saving:
    kind: SavingKind
    subject: str
    """A name, a path, or the first words of a passage."""
    tokens: int
    code: str
    """Empty if it takes an edit by hand."""
    where: str


def best_savings(request: Request, edits: Iterable[Reduction], counter: TokenCounter) -> list[Saving]:
    """Largest first, and at most one for each tool."""
    measured = [
        Saving(edit.kind, edit.subject, _difference(request, edit.request, counter), edit.code, edit.where)
        for edit in edits
    ]
    chosen: list[Saving] = []
    for saving in sorted(measured, key=lambda saving: -saving.tokens):
        is_new = all((saving.subject, saving.where) != (other.subject, other.where) for other in chosen)
        most = MAX_SECTIONS if saving.kind == "cut-section" else MAX_OF_A_KIND
        has_room = sum(saving.kind == other.kind for other in chosen) < most
        if is_new and has_room and saving.tokens >= WORTH_A_CHANGE:
            chosen.append(saving)
    return chosen


def _difference(before: Request, after: Request, counter: TokenCounter) -> int:
    """Tools are billed one by one, so those that stay the same need no counting."""
    kept = set(map(id, before.tools)) & set(map(id, after.tools))

    def cost(request: Request) -> int:
        changed = filter(None, (counter.shown(tool) for tool in request.tools if id(tool) not in kept))
        schema = None if before.response_schema is after.response_schema else request.response_schema
        extra = counter.response_schema(schema) if schema else 0
        return counter.overhead(Shape.of(request)) + sum(map(counter.tool, changed)) + extra

    prompt = 0 if before.prompt is after.prompt else counter.saved(before.system_prompt, after.system_prompt)
    return cost(before) - cost(after) + prompt
