"""Rewrites a block so that each of its steps asks `skip_step` what to do when it fails.

    rows = fetch(url)       becomes       try:
                                              rows = fetch(url)
                                          except:
                                              if not __stacklint__.may_skip(7): raise
                                              rows = __stacklint__.by_name("rows")

Code that does not fail does exactly what it did: no test is decided for it, and no statement runs twice. Every node
keeps its position, so places and tracebacks stay the user's. The original tree is never changed.
"""

import ast
from collections.abc import Collection
from typing import Any, TypeVar

from stacklint.syntax.builders import FunctionNode, builder_calls
from stacklint.worker.load.goal import CallChain
from stacklint.worker.source.code import Code

RUNTIME = "__stacklint__"
"""The built-in name of the module that rewritten code calls."""
_CANNOT_FAIL = (ast.Pass, ast.Break, ast.Continue, ast.Global, ast.Nonlocal)
_BOUND_TO_ITS_FRAME = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.Starred)
_PLACE = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_READ_THEIR_FRAME = ("super", "locals", "vars", "eval", "dir")

codes: list[Code] = []
"""Rewritten code names a piece of the original by its index here."""

AnyNode = TypeVar("AnyNode", bound=ast.AST)


class Rewriter:
    def __init__(
        self, code: Code, functions: Collection[ast.AST] | None = None, chain: CallChain | None = None
    ) -> None:
        """Only the functions in `functions` are rewritten inside, or all without it."""
        self._code, self._functions, self._chain = code, functions, chain
        self._sites = {*builder_calls(code.source), *(chain.waypoints if chain else ())}
        self._around_sites = {node for site in self._sites for node, _ in code.at(site).steps_up()}

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """On a call chain, each statement is followed by the chance to leave it."""
        rewritten = []
        for statement in statements:
            rewritten += self._statement(statement)
            if self._chain and not _is_inert(statement) and self._chain.point_in(self._code.at(statement).scope):
                rewritten.append(_like(statement, ast.Expr(self._ask("leave_chain_if_done", statement))))
        return rewritten

    def around(self, node: AnyNode) -> AnyNode:
        """The node, with only the chosen functions in it rewritten."""
        if (
            isinstance(node, FunctionNode)
            and isinstance(node.body[-1], ast.Raise)
            and all(map(_is_inert, node.body[:-1]))
        ):
            return node  # A stub, which is known by its bytecode.
        if isinstance(node, FunctionNode) and (self._functions is None or node in self._functions):
            kept = [_like(node, _runtime("kept"))] if node in self._sites else []
            return _with(node, body=self.block(node.body), decorator_list=[*node.decorator_list, *kept])
        fields = (name for name in ("body", "orelse", "finalbody", "handlers", "cases") if hasattr(node, name))
        return _with(node, **{name: [self.around(inner) for inner in getattr(node, name)] for name in fields})

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        match node:
            case ast.If():
                return [
                    self._hold(node.test),
                    _with(node, test=_held(node.test), **self._blocks(node, "body", "orelse")),
                ]
            case ast.For():
                return [
                    self._hold(node.iter),
                    _with(node, iter=_held(node.iter), **self._blocks(node, "body", "orelse")),
                ]
            case ast.Expr(value=ast.Yield(value=ast.expr() as value) as item):  # What is thrown in is not its failure.
                return [self._hold(value), _with(node, value=_with(item, value=_held(value)))]
            case ast.While() | ast.AsyncFor():
                return [_with(node, **self._blocks(node, "body", "orelse"))]
            case ast.With() | ast.AsyncWith():
                return self._entered(node, node.items)
            case ast.Match():
                cases = [_with(case, body=self.block(case.body)) for case in node.cases]
                return [self._hold(node.subject), _with(node, subject=_held(node.subject), cases=cases)]
            case ast.Try():
                handlers = [_with(each, body=self.block(each.body)) for each in node.handlers]
                return [_with(node, handlers=handlers, **self._blocks(node, "body", "orelse", "finalbody"))]
            case ast.ClassDef():
                members = [
                    self._step(each) if isinstance(each, ast.Assign) else self.around(each) for each in node.body
                ]
                return [self._step(node, _with(node, body=members))]
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return [self._step(node, self.around(node))]
        return [node if _is_inert(node) or hasattr(node, "body") else self._step(node, self._sites_in(node))]

    def _blocks(self, node: ast.stmt, *fields: str) -> dict[str, list[ast.stmt]]:
        return {name: self.block(getattr(node, name)) for name in fields}

    def _entered(self, node: ast.With | ast.AsyncWith, items: list[ast.withitem]) -> list[ast.stmt]:
        first, *rest = items
        manager = self._ask("Entered", first.context_expr, _held(first.context_expr), _name_of(first.optional_vars))
        body = self._entered(node, rest) if rest else self.block(node.body)
        return [self._hold(first.context_expr), _with(node, items=[_with(first, context_expr=manager)], body=body)]

    def _hold(self, value: ast.expr) -> ast.stmt:
        """The head of a compound statement is a step of its own. A variable for it would show in `globals()`."""
        return self._step(value, _like(value, ast.Assign([_slot()], self._sites_in(value))))

    def _step(self, original: ast.AST, statement: Any = None) -> ast.stmt:
        statement = statement or original
        refusal = ast.If(ast.UnaryOp(ast.Not(), self._ask("may_skip", original)), [ast.Raise()], [])
        handler = _like(original, ast.ExceptHandler(None, None, [refusal, *self._instead(statement)]))
        return ast.copy_location(ast.Try([statement], [handler], [], []), original)

    def _instead(self, statement: ast.stmt) -> list[ast.stmt]:
        """Whatever the statement would have set gets a stand-in."""
        match statement:
            case ast.Return(value=ast.expr() as value):
                return [ast.Return(_stand_in(getattr(self._code.at(value).scope, "name", "")))]
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                names = [alias.asname or alias.name.partition(".")[0] for alias in aliases if alias.name != "*"]
                targets: list[ast.expr] = [ast.Name(name, ast.Store()) for name in names]
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                targets = [ast.Name(name, ast.Store())]
            case ast.Assign(targets=written):
                targets = [inner for target in written for inner in getattr(target, "elts", [target])]
            case ast.AnnAssign(target=target, value=ast.expr()):
                targets = [target]
            case _:
                targets = []
        plain = (target.value if isinstance(target, ast.Starred) else target for target in targets)
        # The calls in a target such as `table[next(keys)]` may have run already.
        safe = (target for target in plain if not any(isinstance(each, ast.Call) for each in ast.walk(target)))
        assignments = (ast.Assign([target], _stand_in(_name_of(target).value)) for target in safe)
        return [ast.Try([each], [ast.ExceptHandler(None, None, [ast.Pass()])], [], []) for each in assignments]

    def _sites_in(self, node: AnyNode) -> AnyNode:
        """Each argument of a call that builds may fail by itself."""
        if node not in self._around_sites:
            return node
        if isinstance(node, ast.Call) and node in self._sites:
            keywords = [_with(each, value=self._argument(each.value, each.arg or "**")) for each in node.keywords]
            return _with(node, args=[self._argument(each, "") for each in node.args], keywords=keywords)
        changed = {
            name: [self._sites_in(item) if isinstance(item, ast.AST) else item for item in value]
            if isinstance(value, list)
            else self._sites_in(value)
            for name, value in ast.iter_fields(node)
            if isinstance(value, ast.AST | list)
        }
        return _with(node, **changed)

    def _argument(self, value: ast.expr, name: str) -> ast.expr:
        if isinstance(value, ast.List | ast.Tuple):
            return _with(value, elts=[self._argument(item, "") for item in value.elts])
        if isinstance(value, ast.Starred):
            return _with(value, value=self._argument(value.value, ""))
        stays = any(
            isinstance(each, _BOUND_TO_ITS_FRAME) or getattr(each, "id", "") in _READ_THEIR_FRAME
            for each in ast.walk(value)
        )
        if stays or name == "**" or isinstance(value, ast.Constant | ast.Name) or value in self._around_sites:
            return self._sites_in(value)
        later = ast.Lambda(ast.arguments([], [], None, [], [], None, []), value)
        return self._ask("attempted", value, later, ast.Constant(name))

    def _ask(self, function: str, about: ast.AST, *arguments: ast.expr) -> ast.expr:
        codes.append(self._code.at(about))
        return _like(about, ast.Call(_runtime(function), [ast.Constant(len(codes) - 1), *arguments], []))


def _is_inert(statement: ast.stmt) -> bool:
    is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_future or is_text or isinstance(statement, _CANNOT_FAIL)


def _name_of(target: ast.expr | None) -> ast.Constant:
    return ast.Constant(getattr(target, "id", None) or getattr(target, "attr", ""))


def _stand_in(name: Any) -> ast.expr:
    return ast.Call(_runtime("by_name"), [ast.Constant(name)], [])


def _slot() -> ast.expr:
    return ast.Attribute(_runtime("held"), "value", ast.Store())


def _held(original: ast.expr) -> ast.expr:
    return _like(original, ast.Call(ast.Attribute(_runtime("held"), "take", ast.Load()), [], []))


def _runtime(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load())


def _with(node: AnyNode, **fields: Any) -> AnyNode:
    return type(node)(**vars(node) | fields)


def _like(original: Any, new: AnyNode) -> AnyNode:
    """Unlike `ast.fix_missing_locations`, this does not go through the parts that have their place already."""
    place = {name: getattr(original, name) for name in _PLACE}
    pending: list[Any] = [new]
    for node in pending:
        members = vars(node)
        for part in members.values():
            if type(part) is list:
                pending += [each for each in part if not hasattr(each, "lineno")]
            elif isinstance(part, ast.expr) and not hasattr(part, "lineno"):
                pending.append(part)
        members.update(place)
    return new
