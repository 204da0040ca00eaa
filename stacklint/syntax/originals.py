"""The project's code that `stacklint_agents.py` holds a copy of, and whether it has changed since.

A comment there names the original, and gives a digest of each of its statements that mention the copied names:

    # Copies `build, tools` of `handle` in app/api.py, as of 3fa9c1.
"""

import ast
import hashlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from stacklint.paths import shown
from stacklint.snapshot import Source
from stacklint.syntax.files import UnreadableSource, read_source
from stacklint.syntax.scopes import ancestors, last_name, scope_of

DIGEST_CHARACTERS = 6
TOP_LEVEL = "<module>"

_COMMENT = re.compile(r"\s*# Copies `([^`]+)` of `([^`]+)` in (.+), as of (\w+)\.")
_COPIED_FROM = re.compile(r"  # from (?!a test,)(.+:\d+)$")


def comment_on(source: Source, file: str, scope: str, names: Collection[str]) -> str:
    """`file` is the path of the source from the driver's folder."""
    return f"# Copies `{', '.join(sorted(names))}` of `{scope}` in {file}, as of {_digest(source, scope, names)}."


def scope_name(source: Source, node: ast.AST) -> str:
    return getattr(scope_of(source, node), "name", TOP_LEVEL)


def stale_copies(driver: Path) -> Iterator[str]:
    """A message for each original that has changed."""
    for number, line in enumerate(_read(driver).lines, 1):
        if found := _COMMENT.match(line):
            names, scope, file, digest = found.groups()
            if (now := _digest(_read(driver.parent / file), scope, names.split(", "))) != digest:
                yield (
                    f"{shown(driver)}:{number}: `{scope}` in {shown(driver.parent / file)} has changed since it was "
                    f"copied, so this may not be the real agent: update the copy, then replace {digest} with {now}"
                )


def original_of(driver: Source, line: int) -> str | None:
    """The `FILE:LINE` in the comment of the innermost argument or statement that holds a line of the driver."""
    holders = (each for each in reversed(driver.nodes) if isinstance(each, ast.keyword | ast.Assign))
    first_lines = (each.lineno for each in holders if each.lineno <= line <= (each.end_lineno or 0))
    return next((found[1] for each in first_lines if (found := _COPIED_FROM.search(driver.lines[each - 1]))), None)


def _read(file: Path) -> Source:
    try:
        return read_source(str(file))
    except UnreadableSource:
        return Source(str(file), "")


def _digest(source: Source, scope: str, names: Collection[str]) -> str:
    """Layout and comments do not count, nor does the release of Python, as it would with `ast.dump`."""
    uses = (node for node in source.nodes if last_name(node) in names and scope_name(source, node) == scope)
    parts = [
        (type(node).__name__, *(value for _, value in ast.iter_fields(node) if isinstance(value, str | int | float)))
        for holder in dict.fromkeys(_holder(source, each) for each in uses)
        for node in ast.walk(holder)
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:DIGEST_CHARACTERS]


def _holder(source: Source, node: ast.AST) -> ast.AST:
    """The statement around a node. Of one with a body, such as an `if`, only the part of its head."""
    for above in ancestors(source, node):
        if isinstance(getattr(above, "body", None), list):
            break
        node = above
    return node
