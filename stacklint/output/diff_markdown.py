"""What `stacklint diff` prints for a pull request."""

import re
from collections.abc import Iterator

from stacklint.compare.change import LockChange
from stacklint.output.diff import TOKEN_HEADERS, Difference
from stacklint.output.markdown import code, code_block
from stacklint.output.terminal import one_line

MAX_DIFF_CHARACTERS = 40_000
"""The room for all texts together. GitHub refuses a comment of more than 65,536."""
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!]")


def render_markdown(difference: Difference) -> str:
    blocks = ["## stacklint diff", _prose(difference.summary)]
    if problems := [target for target in difference.targets if target.reason]:
        reasons = (f"- {code(each.target)} ({each.status}): {_prose(each.reason or '')}" for each in problems)
        blocks += ["### Not fully compared", "\n".join(reasons)]
    for title, entries in difference.sections():
        blocks += [f"### {title}", "\n".join(_entries(entries))]
    if rows := difference.token_rows():
        lines: list[tuple[str, ...]] = [TOKEN_HEADERS, (":--", "--:", "--:", "--:", ":--")]
        lines += [(code(agent).replace("|", "\\|"), *rest) for agent, *rest in rows]
        blocks += ["### Tokens in each request", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
    if difference.new_findings:
        findings = (
            f"- **{found.severity}** {code(found.rule)} at {code(str(found.span))}: {_prose(found.message)}"
            for found in difference.new_findings
        )
        blocks += ["### New findings", "\n".join(findings)]
    return "\n\n".join(blocks)


def _entries(entries: list[tuple[LockChange, list[str]]]) -> Iterator[str]:
    room = MAX_DIFF_CHARACTERS
    for change, places in entries:
        yield f"- {_prose(change.message)} (in {', '.join(map(code, places))})"
        block = _folded_diff(change) if change.diff else ""
        if len(block) > room:
            yield "  *Too long to show here.*"
        elif block:
            room -= len(block)
            yield block


def _folded_diff(change: LockChange) -> str:
    added, removed = (sum(line.startswith(sign) for line in change.diff) for sign in "+-")
    block = code_block("\n".join(map(one_line, change.diff)), "diff")
    folded = f"<details><summary>lines: +{added} -{removed}</summary>\n\n{block}\n\n</details>"
    return "\n".join(f"  {line}".rstrip() for line in folded.split("\n"))


def _prose(message: str) -> str:
    """What a message has between backticks stays code, and nothing else in it is markup."""
    pieces = re.split(r"`([^`]+)`", one_line(message))
    return "".join(code(piece) if index % 2 else _MARKUP.sub(r"\\\g<0>", piece) for index, piece in enumerate(pieces))
