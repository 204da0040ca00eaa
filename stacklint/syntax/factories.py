"""The factories whose callers may decide who reaches a tool, and the places that use them.

A policy holds for every build, so each such use must have run. Whatever is not known to be harmless counts as one.
"""

import ast
import itertools
from collections.abc import Collection, Iterable, Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, builder_calls, called_name, is_deferred
from stacklint.syntax.graph_sites import graph_calls
from stacklint.syntax.scopes import all_statements, ancestors, bound_name, last_name

METHOD = "."
"""Starts the name of a method."""
_HARMLESS_ARGUMENTS = (
    "model", "checkpointer", "store", "cache", "prompt", "system_prompt", "name", "debug", "response_format",
)  # fmt: skip
"""Of the constructors and of `compile`: they decide nothing about who reaches a tool."""
_INITIALIZERS = ("__init__", "__post_init__", "__new__")
_ONLY_NAMING = ("isinstance", "issubclass", "cast")
_PLAIN_DECORATORS = (
    "staticmethod", "classmethod", "property", "cached_property", "cache", "lru_cache", "cache_resource",
    "contextmanager", "asynccontextmanager", "dataclass", "override", "traceable",
)  # fmt: skip
"""They hand the function to no caller of their own, as a route or a registry does."""


def factories_in(source: Source, imported: Collection[str] = ()) -> set[str]:
    """The imported factories, and the file's definitions and variables that lead to one or to a site."""
    names = set(imported)
    for site in (*builder_calls(source), *graph_calls(source)):
        names.update(_holders_of(site, deciding_parts(site), source))
        names.update(_assigned_to(site, source) if is_deferred(site) else ())
    known: set[str] = set()
    while names != known:
        known = set(names)
        for mention in _mentions(known, source):
            names.update(_assigned_to(mention, source))
            names.update([above.name] if isinstance(above := source.parents[mention], ast.ClassDef) else [])
            names.update(_holders_of(use, [use], source) if (use := _use_at(mention, source)) else ())
    return names


def uses_of(factories: Collection[str], source: Source) -> list[ast.expr]:
    """The calls of the factories, the places that hand one on, and the decorators that may."""
    definitions = (node for node in source.nodes if isinstance(node, FunctionNode)) if factories else ()
    decorators = (each for node in definitions if _name_of(node, source) in factories for each in node.decorator_list)
    uses = filter(None, (_use_at(mention, source) for mention in _mentions(factories, source)))
    return list(dict.fromkeys([*uses, *(each for each in decorators if last_name(each) not in _PLAIN_DECORATORS)]))


def deciding_parts(site: ast.Call) -> list[ast.expr]:
    """The arguments that may decide who reaches a tool, and the builder of a `compile`."""
    builder = [site.func.value] if isinstance(site.func, ast.Attribute) and site.func.attr == "compile" else []
    positional = [each for index, each in enumerate(site.args) if index or isinstance(each, ast.Starred)]
    return [*builder, *positional, *(each.value for each in site.keywords if each.arg not in _HARMLESS_ARGUMENTS)]


def _name_of(function: FunctionNode, source: Source) -> str:
    return METHOD * isinstance(source.parents[function], ast.ClassDef) + function.name


def _mentions(factories: Collection[str], source: Source) -> Iterator[ast.expr]:
    nodes = source.nodes if factories else ()
    imports = {bound_name(node): source.parents[node] for node in nodes if isinstance(node, ast.alias)}

    def is_in_factory(node: ast.AST) -> bool:
        return any(isinstance(each, ast.ClassDef) and each.name in factories for each in ancestors(source, node))

    for node in nodes:
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                is_own_class = name == "cls" and getattr(source.parents[node], "func", None) is node
                yield from [node] if name in factories or (is_own_class and is_in_factory(node)) else []
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")), attr="__init__"):
                yield from [node] if is_in_factory(node) else []
            case ast.Attribute(value=owner, attr=name, ctx=ast.Load()) if METHOD + name in factories:
                yield from [] if isinstance(imports.get(getattr(owner, "id", None)), ast.Import) else [node]
            case ast.Attribute(value=owner, attr=name, ctx=ast.Load()) if name in factories:
                text = ast.unparse(owner)
                yield from [node] if text == "self" or text.partition(".")[0] in imports else []


def _use_at(mention: ast.expr, source: Source) -> ast.expr | None:
    """None where a factory is only named, or gets another name."""
    node, above = mention, source.parents[mention]
    while isinstance(above, ast.Attribute | ast.Subscript) and above.value is node:
        node, above = above, source.parents[above]
    if isinstance(above, ast.Call) and above.func is node:
        return above
    is_only_read = node is not mention and isinstance(node, ast.Attribute)
    if is_only_read or _assigned_to(mention, source) or isinstance(above, ast.ClassDef) or _is_type(node, source):
        return None
    call = source.parents[above] if isinstance(above, ast.keyword) else above
    return node if not isinstance(call, ast.Call) else None if called_name(call) in _ONLY_NAMING else call


def _is_type(node: ast.AST, source: Source) -> bool:
    lineage = [node, *ancestors(source, node)]
    return any(getattr(above, field, None) in lineage for above in lineage for field in ("annotation", "returns"))


def _assigned_to(node: ast.AST, source: Source) -> list[str]:
    """The variables that get it, by itself or in a table."""
    above = source.parents[node]
    while isinstance(above, ast.Dict | ast.List | ast.Tuple | ast.IfExp | ast.Subscript):
        node, above = above, source.parents[above]
    if not isinstance(above, ast.Assign | ast.AnnAssign) or above.value is not node:
        return []
    targets = above.targets if isinstance(above, ast.Assign) else [above.target]
    return list(filter(None, (last_name(each.value if isinstance(each, ast.Subscript) else each) for each in targets)))


def _holders_of(node: ast.expr, parts: list[ast.expr], source: Source) -> Iterator[str]:
    """The definitions around a node whose parameters may flow into those parts of it."""
    read = _names_in(parts)
    for function in (each for each in ancestors(source, node) if isinstance(each, FunctionNode)):
        read = _flowing_into(read, function, node, source)
        given = read & {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
        if isinstance(owner := source.parents[function], ast.ClassDef) and given:
            yield owner.name
        if given and function.name not in _INITIALIZERS:
            is_named = given - {"self", "cls"} or node in (*builder_calls(source), *graph_calls(source))
            yield from [_name_of(function, source)] if is_named else []


def _flowing_into(names: set[str], function: FunctionNode, use: ast.expr, source: Source) -> set[str]:
    """By any statement that binds one of the names or may change it, and by the conditions around that."""
    around = set(ancestors(source, use))
    flows = []
    for statement in all_statements(function)[1:]:
        is_compound = hasattr(statement, "body") and not isinstance(statement, FunctionNode | ast.ClassDef)
        if is_compound or statement not in around:
            blocks = itertools.takewhile(lambda each: each is not function, ancestors(source, statement))
            heads = [part for each in blocks for part in _head_of(each)]
            own = list(_head_of(statement)) if is_compound else [statement]
            flows.append((_changed_by(statement, own), _names_in([*own, *heads])))
    found, known = set(names), None
    while found != known:
        known = set(found)
        found.update(*(read for changed, read in flows if changed & known))
    return found


def _head_of(statement: ast.AST) -> Iterator[ast.AST]:
    parts = ast.iter_child_nodes(statement) if hasattr(statement, "body") else ()
    return (each for each in parts if isinstance(each, ast.expr | ast.withitem | ast.pattern))


def _changed_by(statement: ast.AST, parts: list[ast.AST]) -> set[str]:
    """A call for its effect may change its object, or without one its arguments."""
    if isinstance(statement, FunctionNode | ast.ClassDef):
        return {statement.name}
    nodes = [node for part in parts for node in ast.walk(part)]
    changed = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)]
    calls = [node for node in nodes if isinstance(node, ast.Call)] if isinstance(statement, ast.Expr) else []
    roots = [*changed, *(each.func for each in calls[:1])]
    is_plain = bool(calls) and (isinstance(calls[0].func, ast.Name) or _root(calls[0].func) in ("self", "cls"))
    return set(map(_root, roots)) | _names_in(calls[0].args if is_plain else [])


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def _names_in(parts: Iterable[ast.AST]) -> set[str]:
    return {node.id for part in parts for node in ast.walk(part) if isinstance(node, ast.Name)}
