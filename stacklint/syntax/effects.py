"""What each statement of a function binds or may change. In doubt, it changes something."""

import ast
from collections.abc import Collection, Iterable, Iterator

from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import (
    all_statements,
    bound_name,
    first_name,
    parameter_names,
    per_scope,
)
from stacklint.syntax.uses import LOG_CALLS

_EDITING = ("add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "setdefault", "update")
"""The methods by which a container changes, and that leave their arguments alone."""
_READING_FUNCTIONS = ("all", "any", "bool", "dict", "int", "isinstance", "len", "list", "set", "sorted", "str", "tuple")
ONLY_READING = (
    *LOG_CALLS, "Path", "copy", "dumps", "format", "get", "items", "join", "keys", "makedirs", "mkdir", "open",
    "values",
)  # fmt: skip
"""The functions and methods that change no value of the program."""
_MAKING_NEW = ("copy", "deepcopy", "findall", "loads", "readlines", "split", "splitlines")
_PASSING_ON = ("cast", "enumerate", "filter", "iter", "list", "next", "reversed", "sorted", "zip")
"""The functions that give their arguments back, or parts of them."""
_KEEPING_NO_LIST = ("Chat", "Azure", "Path")
"""Any other class may keep what it is made from, and change it in a method."""
OUTSIDE = "anything outside the function"


def lasting_edits(function: FunctionNode) -> Iterator[tuple[ast.AST, set[str]]]:
    """The statements that set or edit what outlives the call, each with the names of that."""
    statements = all_statements(function)[1:]
    own = _own_names(function)
    for statement in statements:
        nodes = nodes_of_step(statement)
        methods = (each.func for each in nodes if isinstance(each, ast.Call) and isinstance(each.func, ast.Attribute))
        edits = [each for each in methods if each.attr in (*_EDITING, "set")]
        stores = [each for each in nodes if isinstance(getattr(each, "ctx", None), ast.Store | ast.Del)]
        is_in_place = isinstance(statement, ast.AugAssign)
        edited = {first_name(each) for each in (*edits, *stores) if is_in_place or not isinstance(each, ast.Name)}
        aliases = (each for each in statements if isinstance(each, ast.Assign) and bound_by(each) & edited)
        edited |= {
            first_name(each.value)
            for each in aliases
            if isinstance(each.value, ast.Name | ast.Attribute | ast.Subscript)
        }
        if names := (edited | bound_by(statement)) - own - {""}:
            yield statement, names


def _own_names(function: FunctionNode) -> set[str]:
    statements = all_statements(function)[1:]
    own = {*parameter_names(function), *(name for each in statements for name in bound_by(each))}
    return own - {name for each in statements if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}


@per_scope
def changes_in(function: FunctionNode) -> list[set[str]]:
    """For each statement in it, the names that it binds or may change."""
    statements = all_statements(function)[1:]
    own = _own_names(function)
    definitions = (each for each in statements if isinstance(each, FunctionNode | ast.ClassDef))
    inner = {each for definition in definitions for each in all_statements(definition)[1:]}
    fresh = _fresh_names(function)
    shared, changes = _shared_values(statements, own), []
    for statement in statements:
        edited = set(_edited_by(statement, own))
        written = edited | bound_by(statement)
        while more := {each for name in edited for each in shared.get(name, ())} - edited:
            edited |= more
        is_outside = written - own or any(_may_be_shared(each, fresh) for each in _edited_values(statement))
        changes.append(written | edited | ({OUTSIDE} if is_outside and statement not in inner else set()))
    return changes


def _edited_values(statement: ast.AST) -> Iterator[ast.expr]:
    for node in nodes_of_step(statement):
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                yield node.value
            case ast.AugAssign(target=target, value=value) if not isinstance(value, ast.Constant | ast.JoinedStr):
                yield target
            case ast.Call(func=ast.Attribute(value=holder, attr=name)) if name in _EDITING:
                yield holder


def _may_be_shared(edited: ast.expr, fresh: Collection[str]) -> bool:
    """A part of anything, or a result of any call, may be a value that has another name too."""
    return not (isinstance(edited, ast.Name) and edited.id in fresh)


def _fresh_names(function: FunctionNode) -> set[str]:
    """Its parameters, and the variables that never get anything but a new object, or another's value by its name."""
    plain: set[ast.AST] = set()
    for statement in all_statements(function):
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        is_binding = isinstance(statement, ast.Assign | ast.AnnAssign)
        if isinstance(statement, ast.AugAssign) or (is_binding and _is_new(getattr(statement, "value", None))):
            plain.update(
                part for each in targets if each for part in _unpacked(each, getattr(statement, "value", None))
            )
    bound = [(name, node) for node in ast.walk(function) if (name := bound_name(node))]
    return {name for name, _ in bound} - {
        name for name, node in bound if not (node in plain or isinstance(node, ast.arg))
    }


def _unpacked(target: ast.AST, value: ast.AST | None) -> list[ast.AST]:
    if not (isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)):
        return [target]
    return [each for each, part in zip(target.elts, value.elts, strict=False) if _is_new(part)]


def _is_new(value: ast.AST | None) -> bool:
    match value:
        case ast.Call():
            return called_name(value) in (*_READING_FUNCTIONS, *_MAKING_NEW) or called_name(value)[:1].isupper()
        case ast.IfExp(body=first, orelse=second) | ast.BoolOp(values=[first, second]):
            return _is_new(first) and _is_new(second)
    return not isinstance(value, ast.Attribute | ast.Subscript | ast.Await | ast.NamedExpr | ast.BoolOp)


def is_compound(node: ast.AST) -> bool:
    return (hasattr(node, "body") or isinstance(node, ast.Match)) and not isinstance(node, FunctionNode | ast.ClassDef)


def parts_of_step(statement: ast.AST) -> list[ast.AST]:
    return head_of(statement) if is_compound(statement) else [statement]


def head_of(statement: ast.AST) -> list[ast.AST]:
    parts = ast.iter_child_nodes(statement) if is_compound(statement) else ()
    return [each for each in parts if isinstance(each, ast.expr | ast.withitem | ast.pattern)]


def nodes_of_step(statement: ast.AST) -> list[ast.AST]:
    is_definition = isinstance(statement, FunctionNode | ast.ClassDef)
    return [] if is_definition else [node for part in parts_of_step(statement) for node in ast.walk(part)]


def bound_by(statement: ast.AST) -> set[str]:
    nodes = [statement, *nodes_of_step(statement)]
    captured = (
        getattr(each, "rest", None) or getattr(each, "name", None) for each in nodes if isinstance(each, ast.pattern)
    )
    return set(filter(None, (*map(bound_name, nodes), *captured)))


def _edited_by(statement: ast.AST, own: Collection[str]) -> Iterator[str]:
    """A call may change those of the function's own values that it gets. One for its effect may change any."""
    for node in nodes_of_step(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield first_name(node)
        elif isinstance(node, ast.AugAssign):
            yield first_name(node.target)
        elif isinstance(node, ast.Call) and (name := called_name(node)) not in ONLY_READING:
            if isinstance(node.func, ast.Name) and name in _READING_FUNCTIONS:
                continue
            given = [] if name in _EDITING else [*node.args, *(each.value for each in node.keywords)]
            is_for_effect = name in _EDITING or _is_for_effect(node, statement)
            values = (first_name(node), *(() if name.startswith(_KEEPING_NO_LIST) else _given_by(given)))
            yield from (each for each in values if is_for_effect or each in own)


def _is_for_effect(call: ast.Call, statement: ast.AST) -> bool:
    match statement:
        case ast.Expr(value=value) | ast.Assign(targets=[ast.Name(id="_")], value=value):
            return call is (value.value if isinstance(value, ast.Await) else value)
        case ast.With(items=items) | ast.AsyncWith(items=items):
            return any(each.context_expr is call for each in items) and not first_name(call)[:1].isupper()
    return False


def _shared_values(statements: list[ast.AST], own: Collection[str]) -> dict[str, set[str]]:
    """By name, the other names whose values may change with its own. A call of a local function counts as a change."""
    shared: dict[str, set[str]] = {}
    for statement in statements:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                inner = all_statements(statement)[1:]
                others = {name for each in inner for name in (*_edited_by(each, own), *getattr(each, "names", ()))}
            case ast.For(iter=value) | ast.AsyncFor(iter=value):
                others = set(_given_by([value]))
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) | ast.AugAssign(value=value):
                others = set(_given_by([value]))
            case ast.Expr(value=ast.Call() as call) if called_name(call) in _EDITING:
                others = set(_given_by([*call.args, *call.keywords]))
            case _:
                continue
        stores = (each for each in nodes_of_step(statement) if isinstance(getattr(each, "ctx", None), ast.Store))
        holders = [statement.value] if isinstance(statement, ast.Expr) else stores
        for name in (*bound_by(statement), *map(first_name, holders)):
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
            is_made = called_name(value)[:1].isupper() and not called_name(value).startswith(_KEEPING_NO_LIST)
            kept = [each for each in (*value.args, *(each.value for each in value.keywords)) if is_made]
            yield from _given_by(value.args if called_name(value) in _PASSING_ON else kept)
            yield from _given_by([value.func] if called_name(value) in ("get", "items", "setdefault", "values") else [])
        elif not isinstance(value, ast.JoinedStr | ast.Compare):
            yield from _given_by(ast.iter_child_nodes(value))
