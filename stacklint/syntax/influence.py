"""Which names of a function may have an effect on the value of others. In doubt, one does."""

import ast
import itertools
from collections.abc import Callable, Iterable, Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import all_statements, ancestors
from stacklint.syntax.uses import LOG_CALLS

_EDITING = ("add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "setdefault", "update")
"""The methods by which a container changes, and that leave their arguments alone."""
_EDITING_PREFIXES = ("add_", "register", "remove_", "set_")
"""Of the methods that change a builder or a registry, whatever is done with their result."""
_PASSING_ON = ("cast", "enumerate", "filter", "iter", "list", "next", "reversed", "sorted", "zip")
"""The functions that give their arguments back, or parts of them."""
_JUMPS = (ast.Break, ast.Continue, ast.Raise)


def flowing_into(
    names: set[str],
    function: FunctionNode,
    use: ast.expr,
    source: Source,
    names_in: Callable[[Iterable[ast.AST]], set[str]],
) -> set[str]:
    """By any statement that binds one of the names or may change it, and by the conditions under which that runs."""
    around = set(ancestors(source, use))
    statements = [each for each in all_statements(function)[1:] if _is_compound(each) or each not in around]
    shared = _shared_values(statements)
    flows = []
    for statement in statements:
        edited = set(_edited_by(statement))
        while more := {each for name in edited for each in shared.get(name, ())} - edited:
            edited |= more
        read = names_in([*_own_parts(statement), *_conditions_of(statement, function, source)])
        flows.append((edited | _bound_by(statement), read))
    found, known = set(names), None
    while found != known:
        known = set(found)
        found.update(*(read for changed, read in flows if changed & known))
    return found


def _is_compound(node: ast.AST) -> bool:
    return hasattr(node, "body") and not isinstance(node, FunctionNode | ast.ClassDef)


def _own_parts(statement: ast.AST) -> list[ast.AST]:
    return _head_of(statement) if _is_compound(statement) else [statement]


def _head_of(statement: ast.AST) -> list[ast.AST]:
    parts = ast.iter_child_nodes(statement) if hasattr(statement, "body") else ()
    return [each for each in parts if isinstance(each, ast.expr | ast.withitem | ast.pattern)]


def _own_nodes(statement: ast.AST) -> list[ast.AST]:
    is_definition = isinstance(statement, FunctionNode | ast.ClassDef)
    return [] if is_definition else [node for part in _own_parts(statement) for node in ast.walk(part)]


def _conditions_of(statement: ast.AST, function: FunctionNode, source: Source) -> list[ast.AST]:
    """Those around it, and those around each jump that may skip it."""

    def blocks_around(node: ast.AST) -> list[ast.AST]:
        return list(itertools.takewhile(lambda each: each is not function, ancestors(source, node)))

    blocks = blocks_around(statement)
    skipped = (each for each in blocks if isinstance(each, ast.For | ast.AsyncFor | ast.While | ast.Try))
    jumps = [each for block in skipped for each in all_statements(block) if isinstance(each, _JUMPS)]
    blocks += [block for each in jumps for block in blocks_around(each)]
    return [part for each in dict.fromkeys(blocks) for part in _head_of(each)]


def _bound_by(statement: ast.AST) -> set[str]:
    if isinstance(statement, FunctionNode | ast.ClassDef):
        return {statement.name}
    return {each.id for each in _own_nodes(statement) if isinstance(each, ast.Name) and _is_written(each)}


def _edited_by(statement: ast.AST) -> Iterator[str]:
    """A call for its effect may change its object, and its arguments."""
    for node in _own_nodes(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and _is_written(node):
            yield _root(node)
        elif isinstance(node, ast.AugAssign):
            yield _root(node.target)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and _is_editing(node.func.attr):
            yield _root(node)
    match statement:
        case ast.Expr(value=value) | ast.Assign(targets=[ast.Name(id="_")], value=value):
            if isinstance(call := value.value if isinstance(value, ast.Await) else value, ast.Call):
                yield _root(call)
                if called_name(call) not in (*_EDITING, *LOG_CALLS):
                    yield from _given_by([*call.args, *(each.value for each in call.keywords)])


def _is_editing(method: str) -> bool:
    return method in _EDITING or method.startswith(_EDITING_PREFIXES)


def _shared_values(statements: list[ast.AST]) -> dict[str, set[str]]:
    """By name, the other names whose values may change with its own. A call of a local function counts as a change."""
    shared: dict[str, set[str]] = {}
    for statement in statements:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                inner = all_statements(statement)[1:]
                others = {name for each in inner for name in (*_edited_by(each), *getattr(each, "names", ()))}
            case ast.For(iter=value) | ast.AsyncFor(iter=value):
                others = set(_given_by([value]))
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                others = set() if isinstance(value, ast.List | ast.Dict) else set(_given_by([value]))
            case _:
                continue
        for name in _bound_by(statement):
            shared.setdefault(name, set()).update(others)
    return shared


def _given_by(values: Iterable[ast.AST]) -> Iterator[str]:
    """The names whose values, or parts of them, these expressions may give."""
    for value in values:
        if isinstance(value, ast.Name):
            yield value.id
        elif isinstance(value, ast.Attribute | ast.Subscript):
            yield from _given_by([value.value])
        elif isinstance(value, ast.Call):
            yield from _given_by(value.args if called_name(value) in _PASSING_ON else [])
            yield from _given_by([value.func] if called_name(value) in ("get", "items", "setdefault", "values") else [])
        elif not isinstance(value, ast.JoinedStr | ast.Compare):
            yield from _given_by(ast.iter_child_nodes(value))


def _is_written(node: ast.Name | ast.Attribute | ast.Subscript) -> bool:
    return not isinstance(node.ctx, ast.Load)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")
