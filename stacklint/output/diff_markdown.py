"""What `stacklint diff` prints for a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from stacklint.compare.change import LockChange
from stacklint.compare.moved_text import shown_lines
from stacklint.lint.results.report import Diagnostic
from stacklint.output.diff import TOKEN_HEADERS, WIDER, Difference
from stacklint.output.diff_verdict import COST_HEADERS, COST_TITLE
from stacklint.output.markdown import code, code_block
from stacklint.output.terminal import one_line
from stacklint.wording import counted, shortened

MAX_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""
MAX_LINE = 600
MAX_VERDICT_LINES = 12
MAX_DIFF_LINES = 150
_RESERVE = 400
"""Kept for each section, so that the last still has its title, and says what it leaves out."""
_TOO_LONG = "  *Too long to show here.*"
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!]")

_Item = tuple[str, str]
"""A line, and what is folded under it."""


def render_markdown(difference: Difference) -> str:
    """The verdict, then the sections by their weight. The folded texts get the room that all the lines leave."""
    verdict = [f"- **{_prose(label)}:** {_prose(text)}" for label, text in difference.verdict[:MAX_VERDICT_LINES]]
    against = f" against {code(difference.base)}" if difference.base else ""
    head = [f"## stacklint diff{against}", "\n".join(verdict), _prose(difference.summary)]
    head += [f"> **Note:** {_prose(note)}" for note in difference.notes[:MAX_VERDICT_LINES]]
    sections = {title: items for title, items in _sections(difference) if items}
    room = MAX_BYTES - _size(*head) - _RESERVE * len(sections)
    kept: dict[str, list[_Item]] = {title: [] for title in sections}
    for title, items in sections.items():
        share = room if title == next(reversed(sections)) else room * 2 // 3
        for line, folded in items:
            if (size := _size(line, _TOO_LONG if folded else "")) > share:
                break
            kept[title].append((line, folded))
            share, room = share - size, room - size
    blocks = []
    for title, items in kept.items():
        lines = []
        for line, folded in items:
            fits = _size(folded) <= room
            room -= _size(folded) if fits and folded else 0
            lines += [line, folded if fits else _TOO_LONG] if folded else [line]
        if left_out := len(sections[title]) - len(items):
            lines.append(f"\n*{left_out:,} more do not fit here. `stacklint diff` prints them all.*")
        blocks.append(title.format("\n".join(lines)))
    return "\n\n".join(filter(None, (*head, *blocks)))


def _sections(difference: Difference) -> Iterator[tuple[str, list[_Item]]]:
    """Each title has a `{}` for its lines."""
    changes = {title: [_entry(*each) for each in entries] for title, entries in difference.sections()}
    yield f"### {WIDER}\n\n{{}}", changes.pop(WIDER, [])
    yield "### New findings\n\n{}", _findings(difference.new_findings)
    yield "### Failed, and so not compared\n\n{}", _reasons(difference, "failed")
    yield from ((f"### {title}\n\n{{}}", items) for title, items in changes.items())
    yield f"### {COST_TITLE}\n\n{{}}", _table(COST_HEADERS, difference.cost_rows(), "--:")
    yield "### Tokens in each request\n\n{}", _table(TOKEN_HEADERS, difference.token_rows(), ":--")
    yield "### Findings that are gone\n\n{}", _findings(difference.gone_findings)
    yield "### Not seen in full\n\n{}", _reasons(difference, "partial")
    uncompared = difference.comparison.uncompared
    summary = f"<summary>{counted(len(uncompared), 'value')} cannot be compared</summary>"
    yield f"<details>{summary}\n\n{{}}\n\n</details>", [(f"- {_prose(each)}", "") for each in uncompared]


def _entry(change: LockChange, places: list[str]) -> _Item:
    where = ", ".join(code(shortened(place, MAX_LINE)) for place in places)
    return f"- {_prose(change.message)} (in {where})", _folded_diff(change) if change.diff else ""


def _reasons(difference: Difference, status: str) -> list[_Item]:
    targets = (each for each in difference.targets if each.status == status)
    return [(f"- {code(each.target)}: {_prose(line)}", "") for each in targets for line in str(each.reason).split("\n")]


def _findings(findings: Iterable[Diagnostic]) -> list[_Item]:
    return [
        (f"- **{each.severity}** {code(each.rule)} at {code(str(each.span))}: {_prose(each.message)}", "")
        for each in findings
    ]


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]], last: str) -> list[_Item]:
    lines = [headers, (":--", "--:", "--:", "--:", last)]
    lines += [(code(agent).replace("|", "\\|"), *map(_prose, rest)) for agent, *rest in rows]
    return [(f"| {' | '.join(line)} |", "") for line in lines] if rows else []


def _folded_diff(change: LockChange) -> str:
    lines = list(shown_lines(change))
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    moved = ", and some that moved" if change.moved else ""
    rest = [f"… and {counted(len(lines) - MAX_DIFF_LINES, 'more line')}"] if lines[MAX_DIFF_LINES:] else []
    block = code_block("\n".join([*map(one_line, lines[:MAX_DIFF_LINES]), *rest]), "diff")
    folded = f"<details><summary>lines: +{added} -{removed}{moved}</summary>\n\n{block}\n\n</details>"
    return "\n".join(f"  {line}".rstrip() for line in folded.split("\n"))


def _prose(message: str) -> str:
    """What a message has between backticks stays code. Nothing else in it is markup, or mentions a user."""
    pieces = re.split(r"`([^`]+)`", shortened(one_line(message), MAX_LINE))
    plain = (_MARKUP.sub(r"\\\g<0>", piece).replace("@", "@&#8203;") for piece in pieces)
    return "".join(
        code(piece) if index % 2 else text for index, (piece, text) in enumerate(zip(pieces, plain, strict=True))
    )


def _size(*texts: str) -> int:
    return sum(len(text.encode(errors="replace")) + 2 for text in texts)
