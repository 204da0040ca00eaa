"""The rows and sentences that every format of `stacklint tokens` shares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stacklint.snapshot import RESPONSE_FORMAT
from stacklint.tokens.conversation import Conversation, RequestCost
from stacklint.tokens.cost import AgentCost
from stacklint.tokens.prices import CALLS
from stacklint.tokens.savings import Saving
from stacklint.tokens.sheets import Bill, Sheet
from stacklint.wording import counted

BAR_WIDTH = 20
_EIGHTHS = " ▏▎▍▌▋▊▉"
_NOT_COUNTABLE = "not countable"
ACTIONS = {
    "exclude-tool": "exclude the built-in tool",
    "drop-subagent": "drop the default subagent",
    "shorten-description": "keep only the first sentence of the description of",
    "shorten-task": "shorten the description of",
    "defer-tools": "load on demand the tools",
    "cut-section": "cut, or move to a skill, the section",
    "cut-repeat": "cut the repeated text",
    "cut-memory": "cut, or move to a skill, the text of the memory file",
    "drop-skill": "stop listing the skill",
    "cut-instructions": "cut the library's instructions in",
    "drop-enum": "check the value in code, and drop the enum of",
    "drop-titles": "drop from the schemas the keyword",
    "merge-objects": "spell out only once the object",
}

RowKind = Literal["tool", "response schema", "system prompt", "overhead", "source"]
_ORDER: tuple[RowKind, ...] = ("source", "tool", "response schema", "system prompt", "overhead")
TURNS_TITLE = "What a turn costs"


class Verbatim(str):
    """Text that the user wrote."""


@dataclass(frozen=True)
class Row:
    kind: RowKind
    name: str
    source: str
    description: int | None = None
    schema: int | None = None
    prompt: int | None = None
    total: int = 0
    countable: bool = True
    deferred: bool = False


@dataclass(frozen=True)
class CostTable:
    headers: Sequence[str]
    rows: Sequence[Sequence[str | int]]
    numeric: range


def rows_of(sheet: Sheet, by: str) -> list[tuple[Row, ...]]:
    """Each row once for each model. Within a kind, the dearest for the first model come first."""
    columns = [_by_source(bill.cost) if by == "source" else list(_by_tool(bill.cost)) for bill in sheet.bills]
    billed = (rows for rows in zip(*columns, strict=True) if any(row.total or not row.deferred for row in rows))
    return sorted(billed, key=lambda rows: (_ORDER.index(rows[0].kind), -rows[0].total))


def tables_of(sheet: Sheet, by: str) -> Iterator[CostTable]:
    """The request, and apart from it what `defer_loading` keeps out of it."""
    yield _request_table(sheet, by)
    tools = zip(*(bill.cost.tools for bill in sheet.bills), strict=True)
    if deferred := [same for same in tools if any(tool.deferred for tool in same)]:
        headers = _model_names(sheet) if len(sheet.bills) > 1 else ["when loaded"]
        rows: list[list[str | int]] = [
            [Verbatim(same[0].name), Verbatim(same[0].source), *(tool.deferred for tool in same)]
            for same in sorted(deferred, key=lambda same: -same[0].deferred)
        ]
        yield CostTable(["deferred, not in the total", "supplied by", *headers], rows, range(2, 2 + len(headers)))


def _request_table(sheet: Sheet, by: str) -> CostTable:
    rows = rows_of(sheet, by)
    labels = ["supplied by"] if by == "source" else ["part", "supplied by"]
    if len(sheet.bills) > 1:
        headers = _model_names(sheet)
        body = [[*_labels(same[0], by), *map(_total, same)] for same in rows]
        totals: list[str | int] = [bill.cost.total for bill in sheet.bills]
        numeric = len(headers)
    else:
        figures = ["description", "schema", *(["prompt"] if by == "source" else [])]
        whole = sheet.bills[0].cost.total
        headers = [*figures, "total", "share", ""]
        body = [[*_labels(row, by), *_figures(row, figures), _total(row), *_share(row, whole)] for (row,) in rows]
        totals = [*(sum(getattr(row, name) or 0 for (row,) in rows) for name in figures), whole, "", ""]
        numeric = len(headers) - 1
    footer = ["total", *[""] * (len(labels) - 1), *totals]
    return CostTable([*labels, *headers], [*body, footer], range(len(labels), len(labels) + numeric))


def facts(bill: Bill) -> Iterator[tuple[str, str]]:
    cost, price = bill.cost, bill.price
    yield "method", f"{cost.method}: {cost.accuracy}"
    if bill.window:
        yield "window", f"{cost.total / bill.window:.1%} of {bill.window:,} tokens, before the conversation"
    if price is None:
        yield "price", "not known for this model"
    else:
        cached = "" if price.cached is None else f", {dollars(price.cached)} cached"
        maker = f", if {price.maker} serves it" if price.maker else ""
        yield "price", f"{dollars(price.uncached)} uncached{cached}, for {CALLS:,} calls{maker}"
    if unknown := sum(not tool.countable for tool in cost.tools):
        yield "left out", f"{counted(unknown, 'tool')} that the provider defines, and bills on top of this"


def title_of(sheet: Sheet, among: Sequence[Sheet]) -> str:
    is_plain = sheet.title == sheet.target or among[0].target == among[-1].target
    return sheet.title if is_plain else f"{sheet.target}: {sheet.title}"


def new_savings(sheets: Sequence[Sheet]) -> Iterator[list[Saving]]:
    """For each sheet, the savings that none before it showed for the same model.

    A comparison of models shows none.
    """
    shown: dict[tuple[str, str], set[object]] = {}
    for sheet in sheets:
        bill, *others = sheet.bills
        subjects = shown.setdefault((sheet.target, bill.cost.model), set())
        yield [] if others else [saving for saving in bill.savings if _identity(saving) not in subjects]
        subjects.update(map(_identity, bill.savings))


def _identity(saving: Saving) -> object:
    """A profile or a tool serves several agents, but two prompts may each have a section of one name."""
    is_shared = saving.code and saving.kind != "defer-tools"
    return saving.subject if is_shared else (saving.kind, saving.subject, saving.tokens, saving.where, saving.code)


def saved(saving: Saving) -> str:
    return f"{saving.tokens:,} tokens" + ("" if saving.dollars is None else f", {dollars(saving.dollars)}")


def savings_note(savings: Sequence[Saving]) -> str:
    note = "Each is measured alone, for one call."
    if any(saving.usd_per_1000_conversations is not None for saving in savings):
        note += f" The dollars are for {CALLS:,} rehearsed conversations."
    elif any(saving.dollars is not None for saving in savings):
        note += f" The dollars are for {CALLS:,} uncached calls."
    if any(saving.code.startswith("from deepagents") for saving in savings):
        return f"{note} Register a profile before the agent is built; it reaches every agent on that model."
    return note


def _by_tool(cost: AgentCost) -> Iterator[Row]:
    for tool in cost.tools:
        kind: RowKind = "response schema" if tool.source == RESPONSE_FORMAT else "tool"
        figures = (tool.description, tool.schema, None, tool.total)
        yield Row(kind, tool.name, tool.source, *figures, tool.countable, bool(tool.deferred))
    for part in cost.prompt:
        yield Row("system prompt", "", part.source, prompt=part.tokens, total=part.tokens)
    yield Row("overhead", "", "provider", total=cost.overhead)


def _by_source(cost: AgentCost) -> list[Row]:
    *rows, overhead = _by_tool(cost)
    groups: dict[str, Row] = {}
    for row in rows:
        group = groups.get(row.source, Row("source", "", row.source))
        sums = {
            name: (getattr(group, name) or 0) + getattr(row, name)
            for name in ("description", "schema", "prompt", "total")
            if getattr(row, name) is not None
        }
        groups[row.source] = replace(group, **sums)
    return [*groups.values(), overhead]


def _model_names(sheet: Sheet) -> list[str]:
    """Without the provider, unless that is what tells two apart."""
    models = [bill.cost.model for bill in sheet.bills]
    names = [model.partition(":")[2] or model for model in models]
    return [Verbatim(name) for name in (names if len(set(names)) == len(names) else models)]


def _labels(row: Row, by: str) -> list[str]:
    source = row.source if row.kind == "overhead" else Verbatim(row.source)
    return [source] if by == "source" else [Verbatim(row.name) or row.kind, source]


def _figures(row: Row, names: Sequence[str]) -> list[str | int]:
    return ["" if getattr(row, name) is None or not row.countable else getattr(row, name) for name in names]


def _total(row: Row) -> str | int:
    return row.total if row.countable else _NOT_COUNTABLE


def _share(row: Row, whole: int) -> tuple[str, str]:
    if not row.total:
        return "", ""
    full, rest = divmod(max(round(8 * BAR_WIDTH * row.total / whole), 1), 8)
    return f"{row.total / whole:.1%}", ("█" * full + _EIGHTHS[rest]).rstrip()


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def conversations_of(sheet: Sheet) -> Iterator[tuple[str, Conversation]]:
    """Each with its model, if models are compared."""
    for bill in sheet.bills:
        if bill.conversation:
            yield (bill.cost.model if sheet.bills[1:] else ""), bill.conversation


def turns_table(conversation: Conversation) -> CostTable:
    requests = conversation.requests
    headers = ["turn", "input", "from cache", "share", "written"]
    rows: list[list[str | int]] = [[each.turn, *_turn_figures([each])] for each in requests]
    total: list[str | int] = ["total", *_turn_figures(requests)]
    if any(_asker(each) for each in requests):
        headers += ["asked by"]
        rows = [[*row, Verbatim(_asker(each))] for row, each in zip(rows, requests, strict=True)]
    if any(each.broken for each in requests):
        headers += ["prefix breaks at", "changed by"]
        rows = [[*row, *_break(each)] for row, each in zip(rows, requests, strict=True)]
    return CostTable(headers, [*rows, total + [""] * (len(headers) - len(total))], range(5))


def turns_notes(conversation: Conversation) -> Iterator[str]:
    requests, price = conversation.requests, conversation.dollars
    if price is None:
        yield "The conversation has no price, since that of a model in it is not known."
    else:
        yield f"The input of {CALLS:,} such conversations costs {dollars(CALLS * price)}."
    yield f"Of the agent's own input, {conversation.cached_share:.0%} is read from the cache."
    yield "A row for each request. The messages are made up. The cache starts empty, and no entry expires."
    if not conversation.is_whole:
        yield "The conversation was not rehearsed in full. `stacklint check --rehearse` tells why."
    for cause in conversation.causes(conversation.root):
        yield f"{cause[0].upper()}{cause[1:]}."
    if requests[1:] and not any(each.broken for each in requests):
        yield "No middleware breaks the prefix: each request begins with the one before it."


def _turn_figures(requests: Sequence[RequestCost]) -> list[str | int]:
    tokens, cached = sum(each.input for each in requests), sum(each.cached for each in requests)
    return [tokens, cached, f"{cached / max(tokens, 1):.0%}", sum(each.written for each in requests)]


def _asker(request: RequestCost) -> str:
    """Empty for the root's own request."""
    return " -> ".join(filter(None, (*request.agent[1:], request.asked_by)))


def _break(request: RequestCost) -> list[str]:
    if request.broken is None:
        return ["", ""]
    return [f"the {request.broken.part}", Verbatim(request.broken.middleware or "") or "not seen"]
