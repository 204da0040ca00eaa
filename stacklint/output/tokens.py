"""What `stacklint tokens` prints for people: on a terminal, and as Markdown for a pull request or a job summary."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from stacklint.output.markdown import code, code_block
from stacklint.output.terminal import dim, heading, one_line, safe, table
from stacklint.output.tokens_rows import (
    ACTIONS,
    TURNS_TITLE,
    CostTable,
    Verbatim,
    conversations_of,
    facts,
    new_savings,
    saved,
    savings_note,
    tables_of,
    title_of,
    turns_notes,
    turns_table,
)
from stacklint.tokens.savings import Saving
from stacklint.tokens.sheets import Sheet


def render_sheets(sheets: Sequence[Sheet], by: str) -> str:
    blocks = []
    for sheet, savings in zip(sheets, new_savings(sheets), strict=True):
        tables = "\n\n".join(table(grid.rows, grid.headers, grid.numeric) for grid in tables_of(sheet, by))
        blocks.append(f"{heading(title_of(sheet, sheets))}\n{tables}")
        blocks += [table([("model", bill.cost.model), *facts(bill)]) for bill in sheet.bills]
        for model, conversation in conversations_of(sheet):
            grid, title = turns_table(conversation), f"{TURNS_TITLE} on {model}" if model else TURNS_TITLE
            blocks.append(f"  {heading(title)}\n{table(grid.rows, grid.headers, grid.numeric)}")
            blocks.append("\n".join(f"  {one_line(note)}" for note in turns_notes(conversation)))
        if savings:
            blocks.append("\n".join(_savings(savings)))
    return "\n\n".join(blocks)


def _savings(savings: Sequence[Saving]) -> Iterator[str]:
    yield f"  {heading('Where to save')}"
    yield f"  {dim(savings_note(savings))}"
    for saving in savings:
        yield f"\n  {saved(saving)}: {ACTIONS[saving.kind]} `{one_line(saving.subject)}`"
        if detail := safe(saving.code) or one_line(saving.where):
            yield textwrap.indent(detail, "      ")


def render_markdown(sheets: Sequence[Sheet], by: str) -> str:
    blocks = []
    for sheet, savings in zip(sheets, new_savings(sheets), strict=True):
        blocks += [f"## {code(title_of(sheet, sheets))}", *map(_table, tables_of(sheet, by))]
        for bill in sheet.bills:
            lines = [f"- **{name}**: {text}".replace("$", "\\$") for name, text in facts(bill)]
            blocks.append("\n".join([f"- **model**: {code(bill.cost.model)}", *lines]))
        for model, conversation in conversations_of(sheet):
            notes = _prose(" ".join(turns_notes(conversation)))
            blocks += [
                f"### {TURNS_TITLE}{f' on {code(model)}' if model else ''}",
                _table(turns_table(conversation)),
                notes,
            ]
        if savings:
            blocks += ["### Where to save", savings_note(savings), *_markdown_savings(savings)]
    return "\n\n".join(blocks)


def _prose(text: str) -> str:
    """GitHub reads what stands between two dollar signs as a formula."""
    return one_line(text).replace("$", "\\$")


def _table(grid: CostTable) -> str:
    rule = ["--:" if index in grid.numeric else ":--" for index in range(len(grid.headers))]
    return "\n".join(map(_line, (grid.headers, rule, *grid.rows)))


def _line(cells: Iterable[str | int]) -> str:
    return f"| {' | '.join(map(_cell, cells))} |"


def _cell(value: str | int) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return code(value).replace("|", "\\|") if value and isinstance(value, Verbatim) else value


def _markdown_savings(savings: Sequence[Saving]) -> Iterator[str]:
    for saving in savings:
        yield f"**{_prose(saved(saving))}**: {ACTIONS[saving.kind]} {code(saving.subject)}"
        if detail := saving.code or saving.where:
            yield code_block(safe(detail), "python" if saving.code else "text")
