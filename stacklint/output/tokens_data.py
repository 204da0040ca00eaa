"""`stacklint tokens` for programs and spreadsheets."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from stacklint.output.terminal import one_line
from stacklint.output.tokens_rows import rows_of
from stacklint.tokens.conversation import Conversation
from stacklint.tokens.prices import CALLS
from stacklint.tokens.sheets import Bill, Sheet

_COLUMNS = ("target", "agent", "model", "method", "kind", "name", "source", "description", "schema", "prompt", "total")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def agents_json(sheets: Sequence[Sheet], by: str) -> list[dict[str, Any]]:
    """One entry for each agent and model."""
    agents = []
    for sheet in sheets:
        groups = rows_of(sheet, by) if by == "source" else []
        for index, bill in enumerate(sheet.bills):
            sources = [{"source": rows[index].source, "total": rows[index].total} for rows in groups]
            turns = {"conversation": _conversation(bill.conversation)} if bill.conversation else {}
            agents.append(_agent(sheet, bill) | ({"sources": sources} if sources else {}) | turns)
    return agents


def _conversation(conversation: Conversation) -> dict[str, Any]:
    dollars, breaker = conversation.dollars, conversation.breaker
    return {
        "requests": [asdict(request) for request in conversation.requests],
        "shortest_cached": conversation.shortest_cached,
        "lacks_marks": conversation.lacks_marks,
        "is_whole": conversation.is_whole,
        "usd_per_1000_conversations": None if dollars is None else CALLS * dollars,
        "cached_share": conversation.cached_share,
        "breaker": breaker and asdict(breaker),
    }


def _agent(sheet: Sheet, bill: Bill) -> dict[str, Any]:
    cost, price = bill.cost, bill.price
    return {
        "name": sheet.route[-1],
        "parent": sheet.route[-2] if len(sheet.route) > 1 else None,
        "route": sheet.route,
        "target": sheet.target,
        "model": cost.model,
        "method": cost.method,
        "accuracy": cost.accuracy,
        "total": cost.total,
        "overhead": cost.overhead,
        "system_prompt": cost.system_prompt,
        "system_prompt_parts": [asdict(part) for part in cost.prompt],
        "response_schema": cost.response_schema,
        "tools": [{**asdict(tool), "total": tool.total} for tool in cost.tools],
        "window": bill.window,
        "usd_per_1000_calls": price and {"uncached": price.uncached, "cached": price.cached},
        "savings": [asdict(saving) for saving in bill.savings],
        "over_budget": [
            {"tool": overrun.tool and overrun.tool.name, "tokens": overrun.tokens, "limit": overrun.limit}
            for overrun in bill.overruns
        ],
        "under_cached_share": bill.shortfall and asdict(bill.shortfall),
    }


def render_csv(sheets: Sequence[Sheet], by: str) -> str:
    """There is no row of totals, so that summing a column counts nothing twice."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for sheet in sheets:
        rows = rows_of(sheet, by)
        for index, bill in enumerate(sheet.bills):
            for row in (same[index] for same in rows):
                texts = (sheet.target, sheet.title, bill.cost.model, bill.cost.method, row.kind, row.name, row.source)
                figures = (row.description, row.schema, row.prompt, row.total) if row.countable else (None,) * 4
                writer.writerow([*map(_inert, texts), *figures])
    return output.getvalue().removesuffix("\n")


def _inert(text: str) -> str:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    line = one_line(text)
    return f"'{line}" if line.lstrip().startswith(_FORMULA_STARTS) else line
