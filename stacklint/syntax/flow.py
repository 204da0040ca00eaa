"""The paths through a function or a module, from statement to statement.

It errs towards the paths that the author meant: a loop runs at least once, and a retry loop that treats its last
attempt apart does not run out.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from stacklint.syntax.exhaustive import closing_branches, matches_all
from stacklint.syntax.scopes import last_name, per_scope

Loop = ast.For | ast.AsyncFor | ast.While
Try = ast.Try | ast.TryStar

_ENDLESS = ("count", "cycle", "repeat")
_NEVER_RETURN = ("sys.exit", "exit", "os._exit", "assert_never", "typing.assert_never")


@dataclass(frozen=True)
class _Exits:
    """Where `break`, `continue` and an exception lead."""

    breaking: tuple[ast.AST, ...] = ()
    continuing: tuple[ast.AST, ...] = ()
    raising: tuple[ast.AST, ...] = ()


class Flow:
    """A point is a statement or an `except` clause. A compound statement stands for its header alone."""

    def __init__(self, statements: Sequence[ast.stmt], exhaustive: frozenset[ast.AST] = frozenset()) -> None:
        """`exhaustive` has each `match` and each last `elif` that is known to leave no case out."""
        self._closing = closing_branches(statements) | exhaustive
        self._latest: dict[frozenset[ast.AST], dict[ast.AST, frozenset[ast.AST]]] = {}
        self.bindings: dict[str, tuple[frozenset[ast.AST], dict[ast.AST, list[tuple[int, ast.AST]]]]] = {}
        """`Body` keeps here the points that bind each name, and the bindings at each, numbered in source order."""
        self.start: ast.AST = ast.Pass()
        self.end: ast.AST = ast.Pass()
        """Reached by running past the last statement. A `return` leads nowhere."""
        self.successors: dict[ast.AST, list[ast.AST]] = {self.end: []}
        self.successors[self.start] = [self._block(statements, self.end, _Exits())]
        self.reachable = self.reached_from(self.start)
        self.predecessors: dict[ast.AST, list[ast.AST]] = {point: [] for point in self.successors}
        for point, successors in self.successors.items():
            for successor in successors if point in self.reachable else ():
                self.predecessors[successor].append(point)

    def reached_from(
        self, origin: ast.AST, passes: Callable[[ast.AST, ast.AST], bool] = lambda _from, _to: True
    ) -> set[ast.AST]:
        """`origin` and the points after it, by the steps that `passes` allows."""
        reached, pending = {origin}, [origin]
        while pending:
            point = pending.pop()
            fresh = [step for step in self.successors[point] if step not in reached and passes(point, step)]
            reached.update(fresh)
            pending += fresh
        return reached

    def latest_before(self, point: ast.AST, candidates: frozenset[ast.AST]) -> frozenset[ast.AST]:
        """The candidates that some path passes last on its way to `point`."""
        known = self._latest.setdefault(candidates, {})
        found: set[ast.AST] = set()
        seen, pending = set(), [point]
        while pending:
            later = pending.pop()
            if later in known:
                found |= known[later]
                continue
            for earlier in self.predecessors[later]:
                if earlier in candidates:
                    found.add(earlier)
                # A statement that raised may not have had its effect.
                if earlier not in seen and (earlier not in candidates or isinstance(later, ast.ExceptHandler)):
                    seen.add(earlier)
                    pending.append(earlier)
        return known.setdefault(point, frozenset(found))

    def _block(self, statements: Sequence[ast.stmt], after: ast.AST, exits: _Exits) -> ast.AST:
        for statement in reversed(statements):
            raising = () if isinstance(statement, Try) else exits.raising
            self.successors[statement] = [*self._steps(statement, after, exits), *raising]
            after = statement
        return after

    def _steps(self, statement: ast.stmt, after: ast.AST, exits: _Exits) -> Sequence[ast.AST]:
        match statement:
            case ast.Return() | ast.Raise() | ast.Assert(test=ast.Constant(value=False | 0)):
                return []
            case ast.Expr(value=ast.Call(func=callee)) if ast.unparse(callee) in _NEVER_RETURN:
                return []
            case ast.Break():
                return exits.breaking
            case ast.Continue():
                return exits.continuing
            case ast.If(test=test, body=body, orelse=orelse):
                branches = [self._block(body, after, exits), self._block(orelse, after, exits)]
                if statement in self._closing and not orelse:
                    return branches[:1]
                return [branches[not test.value]] if isinstance(test, ast.Constant) else branches
            case ast.For() | ast.AsyncFor() | ast.While():
                return [self._loop(statement, after, exits)]
            case ast.Try() | ast.TryStar():
                return [self._try(statement, after, exits)]
            case ast.With(body=body) | ast.AsyncWith(body=body):
                return [self._block(body, after, exits), *([after] if suppressed_by(statement) else [])]
            case ast.Match(cases=cases):
                unmatched = [] if any(map(matches_all, cases)) or statement in self._closing else [after]
                return [*(self._block(case.body, after, exits) for case in cases), *unmatched]
        return [after]

    def _loop(self, loop: Loop, after: ast.AST, exits: _Exits) -> ast.AST:
        again, exhausted = ast.copy_location(ast.Pass(), loop), self._block(loop.orelse, after, exits)
        runs_out = not _is_endless(loop) and not (exhausted is self.end and _watches_its_attempts(loop))
        self.successors[again] = [loop, exhausted] if runs_out else [loop]
        return self._block(loop.body, again, replace(exits, breaking=(after,), continuing=(again,)))

    def _try(self, statement: Try, after: ast.AST, exits: _Exits) -> ast.AST:
        after = self._block(statement.finalbody, after, exits)
        for clause in statement.handlers:
            self.successors[clause] = [self._block(clause.body, after, exits)]
        guarded = replace(exits, raising=(*statement.handlers, *exits.raising))
        return self._block(statement.body, self._block(statement.orelse, after, exits), guarded)


def flow_of(
    scope: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Module, exhaustive: frozenset[ast.AST]
) -> Flow:
    known = _flows_of(scope)
    if exhaustive not in known:
        known[exhaustive] = Flow(scope.body, exhaustive)
    return known[exhaustive]


@per_scope
def _flows_of(_scope: ast.AST) -> dict[frozenset[ast.AST], Flow]:
    return {}


def header_nodes(point: ast.AST) -> Iterator[ast.AST]:
    """The nodes that a point evaluates itself, without the statements under it."""
    for child in ast.iter_child_nodes(point):
        if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from ast.walk(child)


def suppressed_by(statement: ast.With | ast.AsyncWith) -> list[ast.expr]:
    """The exceptions that a `with suppress(...)` drops."""
    calls = [item.context_expr for item in statement.items if last_name(item.context_expr) == "suppress"]
    return [argument for call in calls if isinstance(call, ast.Call) for argument in call.args]


def outcomes_of(test: ast.AST, decide: Callable[[ast.AST], bool | None]) -> set[bool]:
    """What a test may give. `decide` answers for each operand of its `not`, `and` and `or`, or gives None."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return {not outcome for outcome in outcomes_of(operand, decide)}
        case ast.BoolOp(op=operator, values=operands):
            decisive, each = isinstance(operator, ast.Or), [outcomes_of(operand, decide) for operand in operands]
            return {decisive} if {decisive} in each else set().union(*each)
    return {True, False} if (outcome := decide(test)) is None else {outcome}


def _is_endless(loop: Loop) -> bool:
    if isinstance(loop, ast.While):
        return isinstance(loop.test, ast.Constant) and bool(loop.test.value)
    return isinstance(loop.iter, ast.Call) and last_name(loop.iter) in _ENDLESS


def _watches_its_attempts(loop: Loop) -> bool:
    """A retry loop that tests its counter, and has a second way out for when that is spent."""
    inside = [node for statement in loop.body for node in ast.walk(statement)]
    counted = isinstance(loop, ast.While) or last_name(loop.iter) == "range"
    if not counted and not any(isinstance(node, Try) for node in inside):
        return False
    counters = _names(loop.test if isinstance(loop, ast.While) else loop.target) - {"self"}
    for node in inside:
        if isinstance(node, ast.AugAssign) or (isinstance(node, ast.Assign) and _names(node.value) & counters):
            counters |= _names(node.target if isinstance(node, ast.AugAssign) else node.targets[0])
    tested = any(isinstance(node, ast.If) and _names(node.test) & counters for node in inside)
    return tested and sum(isinstance(node, ast.Return | ast.Raise) for node in inside) > 1


def _names(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
