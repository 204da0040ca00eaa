"""The edits to a class, a function or a call."""

import ast

from stacklint.lint.fixes.edit_places import EditPlaces
from stacklint.lint.fixes.literals import quoted
from stacklint.lint.fixes.positions import after, change, extent, indent_of, new_line, replaced
from stacklint.lint.results.patch import TextChange, Unfixable
from stacklint.snapshot import Place
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.scopes import class_member, last_name
from stacklint.syntax.values import Value


def set_attribute(places: EditPlaces, definition: Place, name: str, value: str) -> list[TextChange]:
    here = places.written(definition)
    if not isinstance(here.node, ast.ClassDef):
        raise Unfixable("it is not a class")
    match class_member(here.node, name):
        case None:
            return [_first_statement(here, here.node, f"{name} = {quoted(value)}")]
        case ast.Assign(targets=[_], value=ast.Constant() as old) | ast.AnnAssign(value=ast.Constant() as old):
            return [replaced(here.at(old), quoted(value))]
    raise Unfixable("the attribute is computed")


def add_decorator(places: EditPlaces, function: Place, code: str, module: str) -> list[TextChange]:
    here, syntax = _function(places, function)
    line = new_line(here.source, syntax.lineno, f"{indent_of(here.source, syntax)}@{code}")
    return [*_import(here, module, code.partition("(")[0], above=syntax.lineno), line]


def extend_decorator(
    places: EditPlaces, function: Place, decorator: str, keyword: str, values: tuple[str, ...]
) -> list[TextChange]:
    here, syntax = _function(places, function)
    found = next((each for each in syntax.decorator_list if _imported_name(here, each) == decorator), None)
    if found is None:
        raise Unfixable("the function has no such decorator")
    argument = f"{keyword}=[{', '.join(map(quoted, values))}]"
    if not isinstance(found, ast.Call):
        return [after(here.at(found), f"({argument})")]
    given = {each.arg: each.value for each in found.keywords}
    if keyword in given:
        return [_extended(here.at(given[keyword]), values)]
    if None in given:
        raise Unfixable("`**` may hold the keyword")
    return [_appended(here.at(found), [*found.args, *found.keywords], argument)]


def add_argument(places: EditPlaces, call: Place, keyword: str, code: str) -> list[TextChange]:
    here = places.written(call)
    if not isinstance(here.node, ast.Call) or any(each.arg in (keyword, None) for each in here.node.keywords):
        raise Unfixable("it is no call, or may have the keyword already")
    return [_appended(here, [*here.node.args, *here.node.keywords], f"{keyword}={code}")]


def _function(places: EditPlaces, place: Place) -> tuple[Value, FunctionNode]:
    here = places.written(place)
    if not isinstance(here.node, FunctionNode):
        raise Unfixable("it is not a function")
    return here, here.node


def _first_statement(here: Value, owner: ast.ClassDef, code: str) -> TextChange:
    source, first = here.source, owner.body[0]
    line = f"{indent_of(source, first)}{code}"
    if ast.get_docstring(owner) is not None:
        below = (first.end_lineno or first.lineno) + 1
        crowded = len(owner.body) > 1 and source.lines[below - 1].strip()
        return new_line(source, below, f"\n{line}\n" if crowded else f"\n{line}")
    if isinstance(first, ast.Pass):
        return replaced(here.at(first), code)
    top = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
    while source.lines[top - 2].lstrip().startswith("#"):  # A comment stays with the statement below it.
        top -= 1
    return new_line(source, top, f"{line}\n" if isinstance(first, FunctionNode) else line)


def _import(here: Value, module: str, name: str, above: int) -> list[TextChange]:
    source = here.source
    body = source.tree.body if source.tree else []
    imports = [each for each in body if isinstance(each, ast.Import | ast.ImportFrom) and each.lineno < above]
    from_imports = [each for each in imports if isinstance(each, ast.ImportFrom)]
    if any(alias.name == name and not alias.asname for each in from_imports for alias in each.names):
        return []
    if not imports or any(name in (getattr(each, "id", ""), getattr(each, "name", "")) for each in source.nodes):
        raise Unfixable("the name means something else here, or the file has no imports")
    for statement in from_imports:
        if statement.module == module and not statement.level and statement.names[0].name != "*":
            return [_next_item(here.at(statement.names[-1]), name)]
    return [new_line(source, (imports[-1].end_lineno or 0) + 1, f"from {module} import {name}")]


def _imported_name(function: Value, decorator: ast.expr) -> str:
    """The name of a decorator, under any alias."""
    origin, *_ = function.at(decorator.func if isinstance(decorator, ast.Call) else decorator).origins()
    return (origin.library_name() or last_name(decorator)).rpartition(".")[2]


def _extended(listing: Value, values: tuple[str, ...]) -> TextChange:
    if not isinstance(listing.node, ast.List):
        raise Unfixable("the list is computed")
    present = [getattr(item, "value", None) for item in listing.node.elts]
    missing = ", ".join(quoted(value) for value in values if value not in present)
    if not missing:
        raise Unfixable("nothing is missing")
    return _appended(listing, list(listing.node.elts), missing)


def _appended(brackets: Value, items: list[ast.AST], code: str) -> TextChange:
    if items:
        return _next_item(brackets.at(items[-1]), code)
    _, end = extent(brackets)
    return change(brackets.source, end - 1, end - 1, code)


def _next_item(last: Value, code: str) -> TextChange:
    """Adds an item after the last, on a line of its own if the last item is."""
    site = last.source.site_of(last.node)
    lead = last.source.lines[site.line - 1][: site.column]
    rest = last.source.text[extent(last)[1] :]
    if not lead.strip() and rest.startswith(",") and rest[1:].partition("\n")[0].strip()[:1] in ("", "#"):
        return new_line(last.source, (site.end_line or site.line) + 1, f"{lead}{code},")
    return after(last, f", {code}")
