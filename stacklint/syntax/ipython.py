"""The Python in a notebook's cell, line for line. This follows `IPython.core.inputtransformer2`."""

import contextlib
import re
import textwrap
import tokenize
from dataclasses import dataclass, field

from stacklint.snapshot import Source

_RUNS_IN_THE_NOTEBOOK = frozenset({"time", "capture", "prun"})
"""Magics whose body is Python that runs in the notebook's own namespace, so we run it too."""
_RUNS_NO_PYTHON = frozenset(
    {"bash", "sh", "cmd", "perl", "ruby", "sx", "system", "!", "writefile", "file", "html", "HTML", "markdown", "latex"}
    | {"javascript", "js", "svg", "SVG", "sql"}
)
_LINE_MAGICS_WITH_CODE = frozenset({"run", "load", "timeit", "prun", "debug"})

_CELL_MAGIC = re.compile(r"\s*%%(\S+)")
_LINE_MAGIC = re.compile(r"%(\w+)\s*(.*)")
_ESCAPED = re.compile(r"(?P<indent>\s*)(?P<target>[^#]*?=\s*)??(?P<command>[%!].*)")
_HELP_OR_AUTOCALL = re.compile(r"(?P<indent>\s*)(?:[?,;/].*|[\w*]+(?:\.[\w*]+|\[-?\d+\])*\?\??\s*)")
_AUTOMAGIC = re.compile(
    r"(?:pip|uv|conda|mamba|micromamba|ls|ll|cd|cat|cp|mv|rm|mkdir|env|set_env|run|time|timeit|load_ext|autoreload"
    r"|matplotlib)\s+[^\s=,(]|(?:ls|ll|pwd|who|whos)\s*$"
)
"""A cell of one line may leave out the `%`."""
_PROMPTS = (re.compile(r"(?:>>>|\.\.\.)(?: |$)"), re.compile(r"In \[\d+\]: |\s*\.{3,}: ?"))


@dataclass(frozen=True)
class SkippedMagic:
    """A magic that may run Python, which we do not."""

    line: int
    """Counts from 0."""
    magic: str
    text: str


@dataclass
class Translation:
    lines: list[str]
    skipped: list[SkippedMagic] = field(default_factory=list)


def translate(lines: list[str]) -> Translation:
    """What is neither IPython's nor Python's stays as it is, for the parser to refuse."""
    lines = _without_prompts(textwrap.dedent("\n".join(lines)).split("\n"))
    code = [number for number, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")]
    if len(code) == 1 and _AUTOMAGIC.match(lines[code[0]]) and (lines[code[0]].isalpha() or not _parses(lines)):
        lines[code[0]] = f"%{lines[code[0]]}"
    for number in code:
        if not (magic := _CELL_MAGIC.match(lines[number])):
            break
        if magic[1] not in _RUNS_IN_THE_NOTEBOOK:
            skipped = SkippedMagic(number, f"%%{magic[1]}", "\n".join(lines[number:]))
            return Translation(commented(lines), [] if magic[1] in _RUNS_NO_PYTHON else [skipped])
        lines[number] = f"# {lines[number]}"
    return Translation(lines) if _parses(lines) else _without_escapes(lines)


def commented(lines: list[str]) -> list[str]:
    # Python refuses a null byte or half a surrogate pair even in a comment.
    return [f"# {line}".replace("\0", "?").encode(errors="replace").decode() for line in lines]


def _without_prompts(lines: list[str]) -> list[str]:
    first = next((line for line in lines if line.strip()), "")
    for prompt in _PROMPTS:
        if prompt.match(first) and not first.startswith("..."):
            return [line[found.end() :] if (found := prompt.match(line)) else line for line in lines]
    return lines


def _without_escapes(lines: list[str]) -> Translation:
    """Only the start of a statement can be an escape: within one, `%` and `!` are Python's or a string's."""
    translation = Translation([])
    while (start := len(translation.lines)) < len(lines):
        escape = _ESCAPED.fullmatch(lines[start])
        if escape and escape["target"] and not _parses([f"{escape['target']}0"]):
            escape = None
        if escape and (magic := _LINE_MAGIC.match(escape["command"])) and magic[1] == "time" and magic[2]:
            lines[start] = lines[start][: escape.start("command")] + magic[2]
        elif escape:
            end = next((at for at in range(start, len(lines)) if not lines[at].endswith("\\")), len(lines) - 1) + 1
            if magic and magic[1] in _LINE_MAGICS_WITH_CODE:
                text = " ".join(line.removesuffix("\\") for line in (magic[2], *lines[start + 1 : end]))
                translation.skipped.append(SkippedMagic(start, f"%{magic[1]}", text))
            # Later code may use the name, so it is bound, as if the command had printed nothing.
            statement = f"{escape['target']}[]" if escape["target"] else "pass"
            # A magic's arguments are not kept: `%env` often sets a key.
            remark = f"  # %{magic[1]}" if magic else ""
            translation.lines += [f"{escape['indent']}{statement}{remark}", *[""] * (end - start - 1)]
        elif other := _HELP_OR_AUTOCALL.fullmatch(lines[start]):
            translation.lines.append(f"{other['indent']}pass")
        else:
            translation.lines += lines[start : start + _statement_length(lines, start)]
    return translation


def _statement_length(lines: list[str], start: int) -> int:
    if not lines[start].strip() or lines[start].lstrip().startswith("#"):
        return 1
    with contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens((f"{lines[at]}\n" for at in range(start, len(lines))).__next__):
            if token.type == tokenize.NEWLINE:
                return token.start[0]
    return len(lines) - start


def _parses(lines: list[str]) -> bool:
    return Source("", "\n".join(lines)).tree is not None
