"""Which steps of a function may have an effect on the value of an expression. In doubt, one does."""

import ast
import itertools
import math
import sys
from collections.abc import Callable, Collection, Iterable, Iterator

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import (
    all_statements,
    ancestors,
    bound_name,
    first_name,
    last_name,
    parameter_names,
    per_scope,
)
from stacklint.syntax.uses import LOG_CALLS

_EDITING = ("add", "append", "clear", "discard", "extend", "insert", "pop", "remove", "setdefault", "update")
"""The methods by which a container changes, and that leave their arguments alone."""
_READING_FUNCTIONS = ("all", "any", "bool", "dict", "int", "isinstance", "len", "list", "set", "sorted", "str", "tuple")
_ONLY_READING = (
    *LOG_CALLS, "Path", "copy", "dumps", "format", "get", "items", "join", "keys", "makedirs", "mkdir", "open",
    "values",
)  # fmt: skip
"""The functions and methods that change no value of the program."""
_MAKING_NEW = ("copy", "deepcopy", "findall", "loads", "readlines", "split", "splitlines")
_PASSING_ON = ("cast", "enumerate", "filter", "iter", "list", "next", "reversed", "sorted", "zip")
"""The functions that give their arguments back, or parts of them."""
_KEEPING_NO_LIST = ("Chat", "Azure", "Path")
"""Any other class may keep what it is made from, and change it in a method."""
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_JUMPS = (ast.Break, ast.Continue, ast.Return)
_OUTSIDE = "anything outside the function"
_ANY_MODULE = "what any module of the project keeps"
_MODULE = "the module "


def flowing_into(
    parts: Iterable[ast.AST],
    function: FunctionNode,
    use: ast.AST,
    source: Source,
    names_in: Callable[[Iterable[ast.AST]], set[str]],
) -> set[ast.AST]:
    """With each step that binds or may change a name that they read, and the conditions under which that runs."""
    around = set(ancestors(source, use))
    built = {name for each in around if isinstance(each, ast.Assign | ast.AnnAssign) for name in _bound_by(each)}
    pending: dict[ast.AST, set[str]] = {}
    feeding = _names_feeding(use, function) | built
    for statement, changed, calls in zip(
        all_statements(function)[1:], _changes_in(function), _giving_calls_in(function), strict=True
    ):
        if statement in around and not _is_compound(statement):
            inner = (each for each in _own_nodes(statement) if isinstance(each, ast.comprehension | ast.NamedExpr))
            pending |= {each: set(filter(None, map(bound_name, ast.walk(each.target)))) for each in inner}
        else:
            stores = (each for each in getattr(statement, "targets", ()) if isinstance(each, ast.Attribute))
            states = {_state_behind(each, source) for each in calls}
            is_for_effect = _bound_by(statement) and _bound_by(statement).isdisjoint(feeding)
            states |= {_ANY_MODULE} if is_for_effect and any(map(_is_projects, states)) else set()
            states |= {
                first_name(each)
                for each in calls
                if isinstance(each.func, ast.Attribute) and each.func.attr not in _ONLY_READING
            }
            pending[statement] = changed | states - {""} if built.isdisjoint(map(first_name, stores)) else {_OUTSIDE}

    def read_by(own: set[ast.AST]) -> set[str]:
        read, getters = names_in(own), (each for each in _calls_in(own) if not (each.args or each.keywords))
        states = {_state_behind(each, source) for each in getters if first_name(each) in read}
        return read | states | ({_ANY_MODULE} if any(map(_is_projects, states)) else set())

    found, conditions = set(parts), _Conditions(function, use, source)
    names = {*read_by(found), _OUTSIDE}
    while steps := [each for each, changed in pending.items() if changed & names]:
        new = {part for each in steps for part in (*_own_parts(each), *conditions.new_for(each))}
        names |= read_by(new - found)
        found |= new
        for each in steps:
            del pending[each]
    return found


@per_scope
def _giving_calls_in(function: FunctionNode) -> list[list[ast.Call]]:
    """For each statement in it, the calls that have arguments."""
    return [[call for call in _calls_in([each]) if call.args or call.keywords] for each in all_statements(function)[1:]]


def lasting_edits(function: FunctionNode) -> Iterator[tuple[ast.AST, set[str]]]:
    """The statements that set or edit what outlives the call, each with the names of that."""
    statements = all_statements(function)[1:]
    own = _own_names(function)
    for statement in statements:
        nodes = _own_nodes(statement)
        edits = [each for each in nodes if isinstance(each, ast.Call) and called_name(each) in _EDITING]
        stores = [each for each in nodes if isinstance(getattr(each, "ctx", None), ast.Store | ast.Del)]
        is_in_place = isinstance(statement, ast.AugAssign)
        edited = {first_name(each) for each in (*edits, *stores) if is_in_place or not isinstance(each, ast.Name)}
        aliases = (each for each in statements if isinstance(each, ast.Assign) and _bound_by(each) & edited)
        edited |= {
            first_name(each.value)
            for each in aliases
            if isinstance(each.value, ast.Name | ast.Attribute | ast.Subscript)
        }
        if names := (edited | _bound_by(statement)) - own - {""}:
            yield statement, names


def _own_names(function: FunctionNode) -> set[str]:
    statements = all_statements(function)[1:]
    own = {*parameter_names(function), *(name for each in statements for name in _bound_by(each))}
    return own - {name for each in statements if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}


def _calls_in(steps: Iterable[ast.AST]) -> Iterator[ast.Call]:
    return (node for step in steps for node in _own_nodes(step) if isinstance(node, ast.Call))


def _names_feeding(use: ast.AST, function: FunctionNode) -> set[str]:
    """The variables whose values go into any argument of it."""
    names = {each.id for each in ast.walk(use) if isinstance(each, ast.Name)}
    for statement in sorted(all_statements(function)[1:], key=_line_of, reverse=True):
        if not names.isdisjoint(_bound_by(statement)):
            names |= {each.id for each in _own_nodes(statement) if isinstance(each, ast.Name)}
    return names


def _is_projects(state: str) -> bool:
    package = state.removeprefix(_MODULE).partition(".")[0]
    is_known = package in sys.stdlib_module_names or package.startswith(("langchain", "langgraph", "deepagents"))
    return state.startswith(_MODULE) and not is_known


def _state_behind(call: ast.Call, source: Source) -> str:
    """What a function may keep between calls. Of another module's, one may set what the next gives."""
    if last_name(call)[:1].isupper() or last_name(call) in _ONLY_READING or source.tree is None:
        return ""
    origin = _origins_in(source.tree).get(first_name(call), "")
    return origin if isinstance(call.func, ast.Name) or origin != _OUTSIDE else ""


@per_scope
def _origins_in(module: ast.Module) -> dict[str, str]:
    origins = {}
    for statement in all_statements(module):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for each in statement.names:
                origins[str(bound_name(each))] = f"{_MODULE}{getattr(statement, 'module', None) or each.name}"
    functions = (each for each in module.body if isinstance(each, FunctionNode))
    return origins | {each.name: _OUTSIDE for each in functions if any(_OUTSIDE in own for own in _changes_in(each))}


@per_scope
def _changes_in(function: FunctionNode) -> list[set[str]]:
    """For each statement in it, the names that it binds or may change."""
    statements = all_statements(function)[1:]
    own = _own_names(function)
    definitions = (each for each in statements if isinstance(each, FunctionNode | ast.ClassDef))
    inner = {each for definition in definitions for each in all_statements(definition)[1:]}
    fresh = _fresh_names(function)
    shared, changes = _shared_values(statements, own), []
    for statement in statements:
        edited = set(_edited_by(statement, own))
        written = edited | _bound_by(statement)
        while more := {each for name in edited for each in shared.get(name, ())} - edited:
            edited |= more
        is_outside = written - own or any(_may_be_shared(each, fresh) for each in _edited_values(statement))
        changes.append(written | edited | ({_OUTSIDE} if is_outside and statement not in inner else set()))
    return changes


def _edited_values(statement: ast.AST) -> Iterator[ast.expr]:
    for node in _own_nodes(statement):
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


def _is_compound(node: ast.AST) -> bool:
    return (hasattr(node, "body") or isinstance(node, ast.Match)) and not isinstance(node, FunctionNode | ast.ClassDef)


def _own_parts(statement: ast.AST) -> list[ast.AST]:
    return _head_of(statement) if _is_compound(statement) else [statement]


def _head_of(statement: ast.AST) -> list[ast.AST]:
    parts = ast.iter_child_nodes(statement) if _is_compound(statement) else ()
    return [each for each in parts if isinstance(each, ast.expr | ast.withitem | ast.pattern)]


def _own_nodes(statement: ast.AST) -> list[ast.AST]:
    is_definition = isinstance(statement, FunctionNode | ast.ClassDef)
    return [] if is_definition else [node for part in _own_parts(statement) for node in ast.walk(part)]


class _Conditions:
    """Those around a statement, those that choose a round of its loop, and all that may raise past it or into it."""

    def __init__(self, function: FunctionNode, use: ast.AST, source: Source) -> None:
        self._function, self._source = function, source
        self._around_use = set(ancestors(source, use))
        later = (each for each in all_statements(function) if _line_of(each) > _line_of(use))
        self._returns = sorted((each for each in later if isinstance(each, ast.Return)), key=_line_of, reverse=True)
        """Each may skip a later edit of what was built."""
        self._entered: set[ast.AST] = set()
        self._may_raise: dict[ast.AST, list[ast.AST]] = {}
        """By each block that catches, its statements that have not been given yet, with the first at the end."""

    def new_for(self, statement: ast.AST) -> Iterator[ast.AST]:
        """Without those that an earlier statement shares with it."""
        while self._returns and _line_of(self._returns[-1]) < _line_of(statement):
            yield from (part for block in self._blocks_around(self._returns.pop()) for part in _head_of(block))
        for block in (*([statement] if isinstance(statement, _LOOPS) else []), *self._blocks_around(statement)):
            if block not in self._entered:
                self._entered.add(block)
                inside = all_statements(block) if isinstance(block, _LOOPS) else []
                choosing = (each for each in inside if isinstance(each, _JUMPS) or each in self._around_use)
                skipping = (above for each in choosing for above in self._blocks_around(each))
                yield from (part for each in {block, *skipping} for part in _head_of(each))
                body = getattr(block, "body", ()) if _catches(block) else ()
                raising = (each for top in body for each in all_statements(top))
                self._may_raise[block] = sorted(raising, key=_line_of, reverse=True)
            earlier = self._may_raise[block]
            while earlier and _line_of(earlier[-1]) < getattr(statement, "lineno", math.inf):
                yield from _own_parts(earlier.pop())

    def _blocks_around(self, node: ast.AST) -> Iterator[ast.AST]:
        return itertools.takewhile(lambda each: each is not self._function, ancestors(self._source, node))


def _line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 0)


def _catches(block: ast.AST) -> bool:
    managers = (each.context_expr for each in getattr(block, "items", ()))
    return bool(getattr(block, "handlers", None)) or "suppress" in map(last_name, managers)


def _bound_by(statement: ast.AST) -> set[str]:
    nodes = [statement, *_own_nodes(statement)]
    captured = (
        getattr(each, "rest", None) or getattr(each, "name", None) for each in nodes if isinstance(each, ast.pattern)
    )
    return set(filter(None, (*map(bound_name, nodes), *captured)))


def _edited_by(statement: ast.AST, own: Collection[str]) -> Iterator[str]:
    """A call may change those of the function's own values that it gets. One for its effect may change any."""
    for node in _own_nodes(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield first_name(node)
        elif isinstance(node, ast.AugAssign):
            yield first_name(node.target)
        elif isinstance(node, ast.Call) and (name := called_name(node)) not in _ONLY_READING:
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
        stores = (each for each in _own_nodes(statement) if isinstance(getattr(each, "ctx", None), ast.Store))
        holders = [statement.value] if isinstance(statement, ast.Expr) else stores
        for name in (*_bound_by(statement), *map(first_name, holders)):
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
