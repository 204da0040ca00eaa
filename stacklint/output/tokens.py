"""What `stacklint tokens` prints on a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from stacklint.output.terminal import dim, heading, one_line, safe, table
from stacklint.output.tokens_rows import ACTIONS, facts, new_savings, savings_note, tables_of, title_of
from stacklint.output.tokens_turns import TURNS_TITLE, turns_notes, turns_table
from stacklint.tokens.savings import Saving
from stacklint.tokens.sheets import Sheet


def render_sheets(sheets: Sequence[Sheet], by: str) -> str:
    blocks = []
    for sheet, savings in zip(sheets, new_savings(sheets), strict=True):
        tables = "\n\n".join(table(grid.rows, grid.headers, grid.numeric) for grid in tables_of(sheet, by))
        blocks.append(f"{heading(title_of(sheet, sheets))}\n{tables}")
        blocks += [table([("model", bill.cost.model), *facts(bill)]) for bill in sheet.bills]
        if conversation := sheet.conversation:
            grid = turns_table(conversation)
            blocks.append(f"  {heading(TURNS_TITLE)}\n{table(grid.rows, grid.headers, grid.numeric)}")
            blocks.append("\n".join(f"  {note}" for note in turns_notes(conversation)))
        if savings:
            blocks.append("\n".join(_savings(savings)))
    return "\n\n".join(blocks)


def _savings(savings: Sequence[Saving]) -> Iterator[str]:
    yield f"  {heading('Where to save')}"
    yield f"  {dim(savings_note(savings))}"
    for saving in savings:
        yield f"\n  {saving.tokens:,} tokens: {ACTIONS[saving.kind]} `{one_line(saving.subject)}`"
        if detail := safe(saving.code) or one_line(saving.where):
            yield textwrap.indent(detail, "      ")
