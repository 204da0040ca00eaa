"""Tells a retry, which depends on the first result, from a call that is simply made again."""

import ast
from types import CodeType

from stacklint.snapshot import Site
from stacklint.worker.source.code import site_of, statement_at
from stacklint.worker.source.flow import bindings, conditions, feeding, names_in
from stacklint.worker.source.functions import syntax_of

_EXITS = (ast.Return, ast.Break, ast.Continue, ast.Raise)


def ignores_first_result(code: CodeType, first: Site, second: Site) -> bool:
    """Whether the function makes its second call of the handler whatever the first gave, and drops that."""
    function, statement, repeat = syntax_of(code), statement_at(first), statement_at(second)
    if function is None or statement is None or repeat is None:
        return False
    if _prepares_apart(function, statement, repeat):
        return False
    if repeat not in ast.walk(function):
        return isinstance(statement, ast.Expr) and _is_bare(statement.value, first)
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name)))) if name in code.co_varnames:
            return False  # It is collected, as by `results.append(...)`.
        case ast.Expr(value=value):
            is_checked = any(isinstance(node, ast.Try) and statement in node.body for node in ast.walk(function))
            return _is_bare(value, first) or not is_checked
        case ast.If(test=test):
            is_named = any(isinstance(part, ast.NamedExpr) for part in ast.walk(test))
            return not is_named and not _steers(statement, repeat)
        case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(ast.Name(id=name), _, value):
            called = value.value if isinstance(value, ast.Await) else value
            is_single = isinstance(called, ast.Call) and not any(
                isinstance(part, ast.comprehension) for part in ast.walk(called)
            )
            return (
                is_single and not _decides(function, name, statement, repeat) and not _is_kept(function, name, repeat)
            )
    return False


def pauses_on_result(code: CodeType, call: Site, pause: Site) -> bool:
    """Whether the pause depends on what the result says, which may be that the tool did nothing."""
    function, statement = syntax_of(code), statement_at(pause)
    if function is None:
        return True
    earlier = (node for node in ast.walk(function) if call.line <= getattr(node, "lineno", 0) <= pause.line)
    branches = (node for node in earlier if isinstance(node, ast.If | ast.While | ast.Match) and statement)
    tests = [
        test
        for node in branches
        if node is not statement and statement and _steers(node, statement)
        for test in conditions(node)
    ]
    read = (getattr(part, "attr", "") for root in feeding(function, tests) for part in ast.walk(root))
    return not {"content", "text", "artifact"}.isdisjoint(read)


def _prepares_apart(function: ast.AST, statement: ast.stmt, repeat: ast.stmt) -> bool:
    """Something that the tool may read is switched between the two calls, as for a dry run."""
    for node in ast.walk(function):
        if isinstance(node, ast.With | ast.AsyncWith) and (statement in node.body) != (repeat in ast.walk(node)):
            return statement in node.body or repeat in node.body
        is_switch = isinstance(node, ast.Attribute) and node.attr in ("set", "reset")
        is_store = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
        if (is_switch or is_store) and statement.lineno < getattr(node, "lineno", 0) < repeat.lineno:
            return True
    return False


def _is_bare(value: ast.expr, call: Site) -> bool:
    """The expression is the call itself, and passes its result to nothing."""
    return call in (
        site_of(each, call.path) for each in (value, *([value.value] if isinstance(value, ast.Await) else []))
    )


def _steers(branch: ast.AST, repeat: ast.stmt) -> bool:
    return any(part is repeat or isinstance(part, _EXITS) for part in ast.walk(branch))


def _sets_a_flag(branch: ast.AST, function: ast.AST) -> bool:
    tested = names_in(test for node in ast.walk(function) if node is not branch for test in conditions(node))
    return isinstance(branch, ast.If | ast.Match) and any(names & tested for names, _ in bindings(branch))


def _decides(function: ast.AST, name: str, statement: ast.AST, repeat: ast.stmt) -> bool:
    for node in ast.walk(function):
        tests = [test for test in conditions(node) if statement not in ast.walk(test)]
        if isinstance(node, ast.Try | ast.With):  # Only a check that may raise decides here.
            tests = [test for test in tests if not isinstance(test, ast.Return)]
        if name in names_in(feeding(function, tests)):
            if isinstance(node, ast.IfExp | ast.BoolOp):
                steers = node in ast.walk(repeat) and repeat is not statement
            else:
                steers = _steers(node, repeat) or _sets_a_flag(node, function)
            if steers:
                return True
    return False


def _is_kept(function: ast.AST, name: str, repeat: ast.stmt) -> bool:
    """Whether the variable may be part of what the function returns after the second call."""
    returns = (node for node in ast.walk(function) if isinstance(node, ast.Return) and node.lineno >= repeat.lineno)
    returned = names_in(returns) - names_in(getattr(repeat, "targets", ()))
    return name in names_in(feeding(function, map(ast.Name, returned)))
