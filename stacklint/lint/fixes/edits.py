"""From a rule's symbolic fix to a patch that leaves valid Python."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from stacklint.kit.fix import EditKind, Fix
from stacklint.lint.fixes import edit_definitions, edit_values
from stacklint.lint.fixes.edit_places import EditPlaces
from stacklint.lint.fixes.positions import extent_of, line_start
from stacklint.lint.results.patch import Patch, TextChange, Unfixable, changed_text
from stacklint.snapshot import Source

_EDITORS: dict[EditKind, Callable[..., list[TextChange]]] = {
    "to_list": edit_values.to_list,
    "to_frozenset": edit_values.to_frozenset,
    "replace_string": edit_values.replace_string,
    "rename_key": edit_values.rename_key,
    "replace_text": edit_values.replace_text,
    "append_text": edit_values.append_text,
    "insert_before": edit_values.insert_before,
    "rename_attribute": edit_values.rename_attribute,
    "add_argument": edit_definitions.add_argument,
    "set_attribute": edit_definitions.set_attribute,
    "add_decorator": edit_definitions.add_decorator,
    "extend_decorator": edit_definitions.extend_decorator,
}
_MODULE, _BLOCK, _EXPRESSION = "{}", "if 1:\n{}", "({})"
"""What a part is put in, to be parsed."""


def resolve(fix: Fix, sources: Mapping[str, Source]) -> Patch | None:
    """None unless every edit fits, and leaves valid Python. A notebook is never edited."""
    places = EditPlaces(sources)
    try:
        changes = {each for edit in fix.edits for each in _EDITORS[edit.kind](places, edit.place, *edit.arguments)}
    except Unfixable:
        return None
    if not changes or any(one.collides_with(other) for one in changes for other in changes):
        return None
    for path in {each.path for each in changes}:
        if path.endswith(".ipynb") or not stays_valid(sources[path], [each for each in changes if each.path == path]):
            return None
    return Patch(fix.title, fix.safe, tuple(sorted(changes)))


def stays_valid(source: Source, changes: Sequence[TextChange]) -> bool:
    """Parses only the part around the changes, since a large file may have many fixes.

    A part that does not parse by itself may still do so in its file.
    """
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
