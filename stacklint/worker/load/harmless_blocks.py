"""Blocked steps that the target got over, and whose outcome can reach no agent.

The outcome is followed forwards by name, through all of the user's files. It may be stored, tested, returned and
printed. Any other use, such as an argument of a call or the result of a hook, may reach an agent.
"""

import ast
import builtins
import inspect
import re
from collections.abc import Collection, Iterator
from types import ModuleType

from stacklint.snapshot import Source
from stacklint.syntax.builders import FunctionNode, called_name
from stacklint.syntax.scopes import last_name, parameter_names
from stacklint.worker.runtime import frames
from stacklint.worker.runtime.state import BlockedAction
from stacklint.worker.source.code import Code, at_site, namespace_of
from stacklint.worker.source.handlers import only_reports
from stacklint.worker.source.writers import writers_in

_CONVERSIONS = ("int", "float", "str", "bool", "len", "min", "max", "strip", "decode", "lower", "split", "splitlines")
_FETCHING = ("check_output", "run", "getoutput", "get", "head", "urlopen", "gethostbyname", "json", "read", "loads")
_READING_ALL_NAMES = re.compile(r"\b(globals|locals|vars)\(\)")
_CACHES = ("cache", "lru_cache")


class _MayReachAgent(Exception):
    pass


def is_harmless(refusal: BlockedAction, sources: Collection[Source]) -> bool:
    code = at_site(refusal.place.sites[0]) if refusal.place.sites and refusal.permission != "write" else None
    around = code.steps_up() if code else ()
    attempt = next((above for inner, above in around if isinstance(above, ast.Try | FunctionNode)), None)
    if code is None or not isinstance(attempt, ast.Try) or not attempt.handlers:
        return False
    # The step itself may fetch a value. What follows it did not run, so that must have been harmless too.
    step = code.statement
    names = (node.id for node in ast.walk(step) if isinstance(node, ast.Name) and _is_read(node))
    if not all(_is_unchangeable(code, name) for name in names):
        return False
    results = {node.id for node in ast.walk(step) if isinstance(node, ast.Name) and not _is_read(node)}
    if not results <= {last_name(node) for source in sources for node in source.nodes if _is_read(node)}:
        return False  # Nothing reads its result, so the step is there for what else it does.
    try:
        _follow(set(_names_set_by(code.at(attempt), step)), sources)
    except _MayReachAgent:
        return False
    return True


def _is_read(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Load)


def _is_unchangeable(code: Code, name: str) -> bool:
    """A step that connects a client, or fills a list, has more of an outcome than its result."""
    value = (vars(builtins) | namespace_of(code.source)).get(name)
    is_local = any(
        name in writers_in(scope) or name in parameter_names(scope)
        for scope in code.scopes
        if isinstance(scope, FunctionNode)
    )
    is_library = (isinstance(value, type) or inspect.isroutine(value)) and not frames.definition_of(value)
    return not is_local and (isinstance(value, ModuleType | str | int | float) or is_library)


def _follow(names: set[str], sources: Collection[Source]) -> None:
    seen: set[str] = set()
    while fresh := names - seen:
        seen |= fresh
        for source in (each for each in sources if any(name in each.text for name in fresh)):
            if source.tree is None or _READING_ALL_NAMES.search(source.text):
                raise _MayReachAgent
            for node in source.nodes:
                if isinstance(node, ast.alias) and node.name in fresh:
                    names.add(node.asname or node.name)
                elif isinstance(node, ast.Constant) and node.value in fresh:  # As in `getattr`.
                    raise _MayReachAgent
                elif _is_read(node) and last_name(node) in fresh:
                    use = Code(source, node)
                    names |= set(_names_set_by(use.at(use.statement), None, names))


def _names_set_by(code: Code, step: ast.stmt | None, followed: Collection[str] = ()) -> Iterator[str]:
    """The variables and functions whose values a statement decides. Raises if it may do more than that."""
    statement = code.node
    if isinstance(statement, ast.Pass) or only_reports(statement):
        return
    own = (node for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr) for node in ast.walk(part))
    allowed = (*_CONVERSIONS, *(_FETCHING if statement is step else followed))
    for node in own:
        is_call = isinstance(node, ast.Call) and called_name(node) not in allowed
        if is_call or isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom):
            raise _MayReachAgent
    match statement:
        case ast.If() | ast.Try() | ast.ExceptHandler():
            for inner in ast.iter_child_nodes(statement):
                yield from () if isinstance(inner, ast.expr) else _names_set_by(code.at(inner), step, followed)
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) if _is_variable(code):
            yield name
        case ast.Return() if isinstance(function := code.scope, FunctionNode) and code.owner is None:
            if not all(last_name(getattr(each, "func", each)) in _CACHES for each in function.decorator_list):
                raise _MayReachAgent
            yield function.name
            # An early `return` also decides whether the rest runs.
            later = (each for each in function.body if each.lineno > statement.lineno)
            for inner in later if code.source.parents[statement] is not function else ():
                yield from _names_set_by(code.at(inner), step, followed)
        case _:
            raise _MayReachAgent


def _is_variable(assignment: Code) -> bool:
    """A library may read the attribute of a class, and no name in the user's files would show it."""
    scopes = (above for _, above in assignment.steps_up() if isinstance(above, ast.ClassDef | FunctionNode))
    return not isinstance(next(scopes, None), ast.ClassDef)
