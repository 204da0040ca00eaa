"""The edits to a class or a function."""

import ast

from stacklint.lint.fixes.edit_places import EditPlaces
from stacklint.lint.fixes.literals import quoted
from stacklint.lint.fixes.positions import after, change, extent, indent_of, new_line, replaced
from stacklint.lint.results.patch import Change, Unfixable
from stacklint.snapshot import Place, Source
from stacklint.syntax.builders import FunctionNode
from stacklint.syntax.follow import Node, class_member


def set_attribute(places: EditPlaces, definition: Place, name: str, value: str) -> list[Change]:
    node = places.written(definition)
    if not isinstance(node.syntax, ast.ClassDef):
        raise Unfixable("it is not a class")
    match class_member(node.syntax, name):
        case None:
            return [_first_statement(node.source, node.syntax, f"{name} = {quoted(value)}")]
        case ast.Assign(targets=[_], value=ast.Constant() as old) | ast.AnnAssign(value=ast.Constant() as old):
            return [replaced(node.at(old), quoted(value))]
    raise Unfixable("the attribute is computed")


def add_decorator(places: EditPlaces, function: Place, code: str, module: str) -> list[Change]:
    node, syntax = _function(places, function)
    line = new_line(node.source, syntax.lineno, f"{indent_of(node.source, syntax)}@{code}")
    return [*_import(node.source, module, code.partition("(")[0], above=syntax.lineno), line]


def extend_decorator(
    places: EditPlaces, function: Place, decorator: str, keyword: str, values: tuple[str, ...]
) -> list[Change]:
    node, syntax = _function(places, function)
    found = next((each for each in syntax.decorator_list if _imported_name(node.source, each) == decorator), None)
    if found is None:
        raise Unfixable("the function has no such decorator")
    argument = f"{keyword}=[{', '.join(map(quoted, values))}]"
    if not isinstance(found, ast.Call):
        return [after(node.at(found), f"({argument})")]
    given = {each.arg: each.value for each in found.keywords}
    if keyword in given:
        return [_extended(node.at(given[keyword]), values)]
    if None in given:
        raise Unfixable("`**` may hold the keyword")
    return [_appended(node.at(found), [*found.args, *found.keywords], argument)]


def _function(places: EditPlaces, place: Place) -> tuple[Node, FunctionNode]:
    node = places.written(place)
    if not isinstance(node.syntax, FunctionNode):
        raise Unfixable("it is not a function")
    return node, node.syntax


def _first_statement(source: Source, owner: ast.ClassDef, code: str) -> Change:
    first = owner.body[0]
    line = f"{indent_of(source, first)}{code}"
    if ast.get_docstring(owner) is not None:
        below = (first.end_lineno or first.lineno) + 1
        crowded = len(owner.body) > 1 and source.lines[below - 1].strip()
        return new_line(source, below, f"\n{line}\n" if crowded else f"\n{line}")
    if isinstance(first, ast.Pass):
        return replaced(Node(source, first), code)
    top = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
    while source.lines[top - 2].lstrip().startswith("#"):  # A comment stays with the statement below it.
        top -= 1
    return new_line(source, top, f"{line}\n" if isinstance(first, FunctionNode) else line)


def _import(source: Source, module: str, name: str, above: int) -> list[Change]:
    body = source.tree.body if source.tree else []
    imports = [each for each in body if isinstance(each, ast.Import | ast.ImportFrom) and each.lineno < above]
    from_imports = [each for each in imports if isinstance(each, ast.ImportFrom)]
    if any(alias.name == name and not alias.asname for each in from_imports for alias in each.names):
        return []
    if not imports or any(name in (getattr(each, "id", ""), getattr(each, "name", "")) for each in source.nodes):
        raise Unfixable("the name means something else here, or the file has no imports")
    for statement in from_imports:
        if statement.module == module and not statement.level and statement.names[0].name != "*":
            return [_next_item(Node(source, statement.names[-1]), name)]
    return [new_line(source, (imports[-1].end_lineno or 0) + 1, f"from {module} import {name}")]


def _imported_name(source: Source, decorator: ast.expr) -> str:
    """The name of a decorator, under any alias."""
    written = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
    aliases = {each.asname: each.name for each in source.nodes if isinstance(each, ast.alias)}
    return aliases.get(written, written).rpartition(".")[2]


def _extended(listing: Node, values: tuple[str, ...]) -> Change:
    if not isinstance(listing.syntax, ast.List):
        raise Unfixable("the list is computed")
    present = [getattr(item, "value", None) for item in listing.syntax.elts]
    missing = ", ".join(quoted(value) for value in values if value not in present)
    if not missing:
        raise Unfixable("nothing is missing")
    return _appended(listing, list(listing.syntax.elts), missing)


def _appended(brackets: Node, items: list[ast.AST], code: str) -> Change:
    if items:
        return _next_item(brackets.at(items[-1]), code)
    _, end = extent(brackets)
    return change(brackets.source, end - 1, end - 1, code)


def _next_item(last: Node, code: str) -> Change:
    """On a line of its own if the last item is."""
    site = last.source.site_of(last.syntax)
    lead = last.source.lines[site.line - 1][: site.column]
    rest = last.source.text[extent(last)[1] :]
    if not lead.strip() and rest.startswith(",") and rest[1:].partition("\n")[0].strip()[:1] in ("", "#"):
        return new_line(last.source, (site.end_line or site.line) + 1, f"{lead}{code},")
    return after(last, f", {code}")
