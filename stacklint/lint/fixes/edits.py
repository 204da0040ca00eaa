"""From a rule's symbolic fix to a patch."""

from collections.abc import Callable, Mapping

from stacklint.kit.fix import EditKind, Fix
from stacklint.lint.fixes import edit_definitions, edit_values
from stacklint.lint.fixes.edit_places import EditPlaces
from stacklint.lint.fixes.validity import stays_valid
from stacklint.lint.results.patch import Change, Patch, Unfixable
from stacklint.snapshot import Source

_EDITORS: dict[EditKind, Callable[..., list[Change]]] = {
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
