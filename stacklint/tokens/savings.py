"""The few largest savings, each measured by counting the request again as it would be."""

from collections.abc import Iterable
from dataclasses import dataclass

from stacklint.snapshot import Request
from stacklint.tokens.counter import Shape, TokenCounter
from stacklint.tokens.edits import Reduction, SavingKind
from stacklint.tokens.prices import CALLS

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
    usd_per_1000_calls: float | None = None
    """Uncached. None if the model has no known price."""
    usd_per_1000_conversations: float | None = None
    """At what these tokens cost in the rehearsed conversation, if there is one."""

    @property
    def dollars(self) -> float | None:
        played = self.usd_per_1000_conversations
        return self.usd_per_1000_calls if played is None else played


@dataclass(frozen=True)
class Rates:
    """What one token costs."""

    call: float | None = None
    tools: float | None = None
    """Over a conversation, like `prompt`. The two differ where only the one is read from the cache."""
    prompt: float | None = None


def best_savings(request: Request, edits: Iterable[Reduction], counter: TokenCounter, rates: Rates) -> list[Saving]:
    """The most dollars first, and at most one for each tool."""
    measured = [_saving(edit, *_difference(request, edit.request, counter), rates) for edit in edits]
    chosen: list[Saving] = []
    for saving in sorted(measured, key=lambda saving: (-(saving.dollars or 0), -saving.tokens)):
        is_new = all((saving.subject, saving.where) != (other.subject, other.where) for other in chosen)
        most = MAX_SECTIONS if saving.kind == "cut-section" else MAX_OF_A_KIND
        has_room = sum(saving.kind == other.kind for other in chosen) < most
        if is_new and has_room and saving.tokens >= WORTH_A_CHANGE:
            chosen.append(saving)
    return chosen


def _saving(edit: Reduction, tools: int, prompt: int, rates: Rates) -> Saving:
    calls = None if rates.call is None else CALLS * rates.call * (tools + prompt)
    played = (
        None if rates.tools is None or rates.prompt is None else CALLS * (rates.tools * tools + rates.prompt * prompt)
    )
    return Saving(edit.kind, edit.subject, tools + prompt, edit.code, edit.where, calls, played)


def _difference(before: Request, after: Request, counter: TokenCounter) -> tuple[int, int]:
    """In the tools, and in the prompt. Tools are billed one by one, so those that stay the same need no counting."""
    kept = set(map(id, before.tools)) & set(map(id, after.tools))

    def cost(request: Request) -> int:
        changed = filter(None, (counter.shown(tool) for tool in request.tools if id(tool) not in kept))
        schema = None if before.response_schema is after.response_schema else request.response_schema
        extra = counter.response_schema(schema) if schema else 0
        return counter.overhead(Shape.of(request)) + sum(map(counter.tool, changed)) + extra

    prompt = 0 if before.prompt is after.prompt else counter.saved(before.system_prompt, after.system_prompt)
    return cost(before) - cost(after), prompt
