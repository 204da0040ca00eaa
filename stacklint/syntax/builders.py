"""Finding the code that builds an agent."""

import ast
import re
from collections.abc import Collection
from weakref import WeakKeyDictionary

from stacklint.snapshot import Source
from stacklint.snapshot.catalogue import CONSTRUCTORS
from stacklint.syntax.neighbours import texts_behind
from stacklint.syntax.scopes import bound_name, last_name, per_scope
from stacklint.syntax.values import Codebase, Value

_LIBRARIES = ("langchain", "deepagents")

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
_found: WeakKeyDictionary[ast.Module, tuple[ast.Call, ...]] = WeakKeyDictionary()


def builder_calls(source: Source) -> tuple[ast.Call, ...]:
    """The calls of `create_agent` and `create_deep_agent`, under any alias, in source order."""
    if not any(name in source.text for name in CONSTRUCTORS) or source.tree is None:
        return ()
    if source.tree not in _found:
        _found[source.tree] = tuple(_find_calls(source))
    return _found[source.tree]


def _find_calls(source: Source) -> list[ast.Call]:
    calls = [node for node in source.nodes if isinstance(node, ast.Call)]
    callees = {call: _uncast(call.args[0] if is_deferred(call) else call.func) for call in calls}
    # Tracing is costly, and most files call a constructor only by its own name.
    is_renamed = any(map(_renames_constructor, source.nodes))
    project = Codebase({})
    found = [
        call
        for call, callee in callees.items()
        if (last_name(callee) in CONSTRUCTORS or (is_renamed and isinstance(callee, ast.Name)))
        and _is_constructor(project.value_of(source, callee))
    ]
    return sorted(found, key=lambda call: call.lineno)


def _uncast(callee: ast.expr) -> ast.expr:
    return (
        _uncast(callee.args[-1])
        if isinstance(callee, ast.Call) and called_name(callee) == "cast" and callee.args
        else callee
    )


def is_deferred(call: ast.Call) -> bool:
    """Whether the call hands a constructor and its arguments to something that calls it later, as `partial` does."""
    has_model = len(call.args) > 1 or any(keyword.arg == "model" for keyword in call.keywords)
    return bool(call.args) and (
        called_name(call) == "partial" or (has_model and last_name(call.args[0]) in CONSTRUCTORS)
    )


def _renames_constructor(node: ast.AST) -> bool:
    if isinstance(node, ast.alias):
        return node.name in CONSTRUCTORS and node.asname is not None
    if (
        isinstance(node, ast.Assign | ast.AnnAssign)
        and node.value
        and not isinstance(value := _uncast(node.value), ast.Call)
    ):
        return any(last_name(each) in CONSTRUCTORS for each in (value, *ast.iter_child_nodes(value)))
    return False


def _is_constructor(callee: Value) -> bool:
    origins = callee.origins(stop=lambda step: isinstance(step.node, ast.Call))
    if last_name(callee.node) in CONSTRUCTORS:
        # `create_agent = traced(create_agent)` still builds one.
        wrappers = [(each, each.node.args) for each in origins if isinstance(each.node, ast.Call)]
        origins += [origin for call, args in wrappers for each in args for origin in call.at(each).origins()]
    names = [(origin.library_name() or _from_a_star(origin)).split(".") for origin in origins]
    return any(name[0] in _LIBRARIES and name[-1] in CONSTRUCTORS for name in names) or _is_passed_on(callee)


def _is_passed_on(callee: Value) -> bool:
    """It is imported from a module of the project that has imported it from a library, and has no such function."""
    source, name = callee.source, getattr(callee.node, "id", None)
    if name not in CONSTRUCTORS or f"def {name}(" in source.text:
        return False
    aliases = (each for each in source.nodes if isinstance(each, ast.alias) and bound_name(each) in (name, "*"))
    text = "\n".join(text for alias in aliases for text in texts_behind(alias, source))
    imported = rf"from ({'|'.join(_LIBRARIES)})[\w.]* import (\([^)]*|.*)\b{name}\b(?! as)"
    return f"def {name}(" not in text and re.search(imported, text) is not None


def _from_a_star(origin: Value) -> str:
    if not isinstance(origin.node, ast.Name):
        return ""
    imports = (node for node in origin.source.nodes if isinstance(node, ast.ImportFrom) and node.names[0].name == "*")
    modules = (module for node in imports if (module := node.module or "").partition(".")[0] in _LIBRARIES)
    return next((f"{module}.{origin.node.id}" for module in modules), "")


def building_definitions(
    source: Source, known: Collection[str] = (), within: ast.ClassDef | None = None
) -> list[list[FunctionNode | ast.ClassDef]]:
    """The top-level functions and classes that build an agent, or the methods of one class, in rounds.

    The first round calls a constructor itself, or one of the `known` names; each later one calls an earlier one.
    """
    scope = within or source.tree
    remaining = _calls_by_definition(scope) if scope else {}
    direct, names = set(builder_calls(source)), set(known)
    rounds = []
    while found := [
        node for node, calls in remaining.items() if any(call in direct or called_name(call) in names for call in calls)
    ]:
        rounds.append(found)
        names |= {node.name for node in found}
        remaining = {node: calls for node, calls in remaining.items() if node not in found}
    return rounds


@per_scope
def _calls_by_definition(scope: ast.Module | ast.ClassDef) -> dict[FunctionNode | ast.ClassDef, list[ast.Call]]:
    definitions = (node for node in scope.body if isinstance(node, FunctionNode | ast.ClassDef))
    return {node: [inner for inner in ast.walk(node) if isinstance(inner, ast.Call)] for node in definitions}


def other_names_of(functions: Collection[str], source: Source) -> set[str]:
    """The names under which a file hands these functions on: as a keyword, in a variable or in a table."""
    names: set[str] = set()
    for node in source.nodes:
        if isinstance(node, ast.keyword | ast.Assign | ast.AnnAssign) and node.value:
            held = getattr(node.value, "values", None) or getattr(node.value, "elts", None) or [node.value]
            picked = (each.value if isinstance(each, ast.Subscript) else each for each in held)
            if any(not isinstance(each, ast.Call) and last_name(each) in {*functions, *names} for each in picked):
                targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
                names |= {getattr(each, "arg", None) or last_name(each) for each in targets}
    return names - {"", *functions}


def called_name(call: ast.Call) -> str:
    """The last part of the callee's name. For `table[key](...)`, that of the table."""
    callee = call.func.value if isinstance(call.func, ast.Subscript) else call.func
    return str(getattr(callee, "id", None) or getattr(callee, "attr", ""))
