"""Whether changes leave valid Python, without parsing a large file again for each of its fixes."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from stacklint.lint.fixes.positions import extent_of, line_start
from stacklint.lint.results.patch import Change, changed_text
from stacklint.snapshot import Source

_MODULE, _BLOCK, _EXPRESSION = "{}", "if 1:\n{}", "({})"
"""What a part is put in, to be parsed."""


def stays_valid(source: Source, changes: Sequence[Change]) -> bool:
    """A part that does not parse by itself may still do so in its file."""
    start, end = min(each.start for each in changes), max(each.end for each in changes)
    first, last, frame = _part_around(source, start, end)
    moved = (replace(each, start=each.start - first, end=each.end - first) for each in changes)
    part = changed_text(source.text[first:last], moved)
    tree = Source(source.path, frame.format(part)).tree
    if tree and (frame != _BLOCK or _stays_in_its_block(tree, source.text[first:last])):
        return True
    return Source(source.path, changed_text(source.text, changes)).tree is not None


def _part_around(source: Source, start: int, end: int) -> tuple[int, int, str]:
    """The innermost brackets or statement around the offsets, or else the top-level statements that they touch."""
    assert source.tree
    top, bottom = source.text.count("\n", 0, start) + 1, source.text.count("\n", 0, end) + 1
    above = max((each.end_lineno or 0 for each in source.tree.body if (each.end_lineno or 0) < top), default=0)
    below = next((each.end_lineno or 0 for each in source.tree.body if each.lineno > bottom), len(source.lines))
    part = line_start(source, above + 1), line_start(source, below + 1), _MODULE
    node: ast.AST | None = source.tree
    while node and not isinstance(node, ast.JoinedStr):
        if isinstance(node, ast.Dict | ast.List | ast.Call):
            first, last = extent_of(source, node)
            opening = extent_of(source, node.func)[1] if isinstance(node, ast.Call) else first
            part = (first, last, _EXPRESSION) if opening < start and end < last else part
        elif isinstance(node, ast.stmt) and node.col_offset:
            first, last = extent_of(source, node)
            lines = line_start(source, node.lineno), line_start(source, _lines(node)[1] + 1)
            is_inside = source.text[lines[0] : first].isspace() and first <= start and end <= last
            part = (*lines, _BLOCK) if is_inside else part
        children = ast.iter_child_nodes(node)
        node = next((each for each in children if _lines(each)[0] <= top and bottom <= _lines(each)[1]), None)
    return part


def _stays_in_its_block(framed: ast.Module, original: str) -> bool:
    match framed.body:
        case [ast.If(body=[first, *_], orelse=[])]:
            return first.col_offset == len(original) - len(original.lstrip())
    return False


def _lines(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "end_lineno", 0)
