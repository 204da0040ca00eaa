"""Evaluating statements, and the functions that they make up."""

import ast
import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import FunctionType, GeneratorType, ModuleType
from typing import Any

from stacklint.syntax.scopes import AnyFunction, all_statements, bound_name, parameter_names
from stacklint.worker.probe.proof.branches import Branch, Departures, holds, is_same
from stacklint.worker.probe.proof.calls import Surroundings
from stacklint.worker.probe.proof.constants import Changes
from stacklint.worker.probe.proof.expressions import ExpressionEvaluator
from stacklint.worker.probe.proof.imports import modules_named
from stacklint.worker.probe.proof.values import (
    ABSENT,
    SET_ORDER,
    BranchEnded,
    Closure,
    Entries,
    Frame,
    Items,
    NotUnderstood,
    OpenFile,
    Pending,
    Ref,
    Unknown,
    is_simple,
)
from stacklint.worker.source.functions import syntax_of

ROUNDS_BEFORE_WIDENING = 2
"""After these, what a loop of unknown length still changes is taken for unknown."""
MAX_ROUNDS = 20
MAX_RECURSION = 30
_RECURSION_LIMIT = 10_000


@dataclass
class _Destinations:
    """Where `return`, `break` and `continue` lead."""

    returns: Departures
    breaks: Departures | None = None
    continues: Departures | None = None
    handled: Any = None


class Evaluator(ExpressionEvaluator):
    def __init__(self, changes: Changes, surroundings: Surroundings) -> None:
        super().__init__(changes, surroundings)
        self._block = _Destinations(Departures(self.scope))
        self._running: list[tuple[AnyFunction, object]] = []
        self._outermost: list[list[Branch]] = []
        """The ways out of each call that no evaluated code has made, before they meet."""

    def endings(self, function: Any, arguments: list[Any], named: dict[str, Any] | None = None) -> list[Branch]:
        """Each way in which the function returns. Raises `NotUnderstood`."""
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        try:
            ends = self.to_its_end(lambda: self.awaited(self.call(function, arguments, named or {})))
        except RecursionError as error:
            raise NotUnderstood("helpers that are nested too deeply") from error
        finally:
            sys.setrecursionlimit(limit)
        is_direct = len(self._outermost) == 1 and not any(
            isinstance(each.value, Pending) for each in self._outermost[0]
        )
        return self._outermost[0] if ends and is_direct and self.follows(function) else ends

    def enter(self, function: FunctionType | Closure, arguments: list[Any], named: dict[str, Any]) -> Any:
        """Under the name `**`, `named` may hold the value of every parameter that is not given."""
        syntax = function.node if isinstance(function, Closure) else syntax_of(function.__code__)
        if syntax is None:
            raise NotUnderstood(f"`{getattr(function, '__name__', '')}`, whose source is missing")
        own_names, is_generator = _outline(syntax)
        if is_generator:
            captured = _captured(function) if isinstance(function, Closure) else ()
            self.hand_over([*arguments, *named.values(), *captured], "a generator", to_user=True)
            return self.call_unseen(Unknown("a generator"), [])
        outer = function.scope if isinstance(function, Closure) else None
        scope = Frame(outer.function if outer else function, own_names, outer)
        scope.variables = self._parameters(function, syntax, arguments, named)
        run = functools.partial(self._run, syntax, scope, dict(scope.variables))
        return Pending(run) if isinstance(syntax, ast.AsyncFunctionDef) else run()

    def _run(self, syntax: AnyFunction, scope: Frame, given: dict[str, Any]) -> Any:
        depths = [doubt for node, doubt in self._running if node is syntax]
        if (
            len(depths) > MAX_RECURSION
            or (len(depths) > 1 and depths[-1] != depths[-2])
            or (len(depths) > 1 and any(isinstance(each, Unknown) for each in given.values()))
        ):
            return self.call_unseen(Unknown("a function that calls itself"), list(given.values()))
        caller, block = self.scope, self._block
        self.scope, self._block, scope.variables = scope, _Destinations(Departures(scope)), dict(given)
        self._running.append((syntax, self.doubt))
        try:
            ends = self.to_its_end(
                lambda: self.value(syntax.body) if isinstance(syntax, ast.Lambda) else self.run_block(syntax.body)
            )
            ends = [*self._block.returns.paths, *ends]
            self._outermost += [ends] if len(self._running) == 1 else []
            return self.meet(ends)
        finally:
            self._running.pop()
            self.scope, self._block = caller, block

    def _parameters(
        self, function: FunctionType | Closure, syntax: AnyFunction, arguments: list[Any], named: dict[str, Any]
    ) -> dict[str, Any]:
        written = syntax.args
        positional = [each.arg for each in (*written.posonlyargs, *written.args)]
        names = [*positional, *(each.arg for each in written.kwonlyargs)]
        if "**" in named:
            every = [*names, *(each.arg for each in (written.vararg, written.kwarg) if each)]
            # A call may replace the keyword of a partial, so no known value counts.
            typed = {name: each for name, each in named.items() if name in every and isinstance(each, Unknown)}
            return dict.fromkeys(every, named["**"]) | typed | dict(zip(positional, arguments, strict=False))
        if isinstance(function, Closure):
            defaults = function.defaults
        else:
            live = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False)) | (
                function.__kwdefaults__ or {}
            )
            defaults = {name: self.constant(each, name) for name, each in live.items()}
        given = dict(zip(positional, arguments, strict=False))
        extra, more = arguments[len(positional) :], {name: each for name, each in named.items() if name not in names}
        values = defaults | given | {name: each for name, each in named.items() if name in names}
        if (
            (extra and not written.vararg)
            or (more and not written.kwarg)
            or given.keys() & named.keys()
            or set(names) - values.keys()
        ):
            self.throw(TypeError)
        values |= {written.vararg.arg: self.new(Items(tuple, tuple(extra)))} if written.vararg else {}
        return values | ({written.kwarg.arg: self.new(Entries(dict, more))} if written.kwarg else {})

    def run_block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.note_site(statement)
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        self.step()
        match node:
            case ast.Expr(value=value):
                self.value(value)
            case ast.Return(value=value):
                self.leave(self._block.returns, value and self.value(value))
            case ast.Assign(targets=targets, value=written):
                result = self.value(written)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target=target, value=written):
                self.assign(target, self.value(written)) if written else None
            case ast.AugAssign():
                self._augment(node)
            case ast.Delete(targets=targets):
                for target in targets:
                    self.assign(target, ABSENT)
            case ast.If(test=test, body=body, orelse=otherwise):
                self.branch(test, lambda: self.run_block(body), lambda: self.run_block(otherwise))
            case ast.Assert(test=test):
                self.branch(test, lambda: None, lambda: self.throw(AssertionError))
            case ast.Raise(exc=None):
                self.throw(self._block.handled or RuntimeError)
            case ast.Raise(exc=ast.expr() as written):
                error = self.value(written)
                self.throw(error if isinstance(error, type) else self.kind_of(error) or Unknown(self.why(error)))
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop_statement(node)
            case ast.Break() | ast.Continue():
                exits = self._block.breaks if isinstance(node, ast.Break) else self._block.continues
                assert exits
                self.leave(exits)
            case ast.Try():
                self._try(node)
            case ast.With() | ast.AsyncWith():
                self._with(node.items, node.body)
            case ast.Match(subject=subject, cases=cases):
                self._match(self.value(subject), cases)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                function: Any = self.closure(node)
                for decorator in reversed(node.decorator_list):
                    function = self.call(self.value(decorator), [function], {})
                self.scope.variables[node.name] = function
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Nonlocal() if self.scope.outer:
                raise NotUnderstood("a `nonlocal` variable")
            case ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case _:
                raise NotUnderstood(f"a `{ast.unparse(node).split()[0].rstrip(':')}` statement, which is not followed")

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(id=name) if name in self.scope.own_names:
                self.scope.variables[name] = value
            case ast.Name(id=name):  # `Changes` knows that this global is no constant.
                self.on_effect()
                self.escape(value, f"`{name}`")
            case ast.Attribute(value=holder, attr=name):
                self.store(self.value(holder), self.mangled(name), value, is_attribute=True)
            case ast.Subscript(value=holder, slice=key):
                self.store(self.value(holder), self.value(key), value, is_attribute=False)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                self._unpack(targets, value)
            case ast.Starred(value=inner):
                self.assign(inner, value)

    def _unpack(self, targets: list[ast.expr], value: Any) -> None:
        if isinstance(value, Unknown) and value.options:
            self.for_each_option(value, functools.partial(self._unpack, targets))
            return
        content = self.content(value)
        is_named_tuple = isinstance(content, Entries) and issubclass(content.kind, tuple)
        items = Items(tuple, tuple(content.known.values())) if is_named_tuple else self.items_of(value)
        star = next((index for index, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
        values = list(items.certain)
        if not items.is_whole or items.kind in (set, frozenset):
            self.escape(self.new(items), why := self.unknown(value).why)
            values = [Unknown(why) for _ in targets]
        elif star is not None and len(values) >= len(targets) - 1:
            end = len(values) - (len(targets) - star - 1)
            values[star:end] = [self.new(Items(list, tuple(values[star:end])))]
        if len(values) != len(targets):
            self.throw(ValueError)
        for target, each in zip(targets, values, strict=True):
            self.assign(target, each)

    def _augment(self, node: ast.AugAssign) -> None:
        old = self.value(node.target)
        kind, given = self.kind_of(old), self.value(node.value)
        takes_any_iterable = (kind, type(node.op)) in ((list, ast.Add), (dict, ast.BitOr))
        new = self.combined(node.op, old, self.call(kind, [given], {}) if takes_any_iterable else given)
        if isinstance(old, Ref) and self.kind_of(old) in (list, set, dict):  # These change in place.
            self.heap[old], new = self.content(new), old
        elif isinstance(old, Unknown):
            self.forget(old, old.why)
        self.assign(node.target, new)

    def _loop_statement(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        outer, breaks = self._block, Departures(self.scope)

        def one_round() -> None:
            self._block = replace(outer, breaks=breaks, continues=(continues := Departures(self.scope)))
            try:
                self.meet([*self.to_its_end(lambda: self.run_block(node.body)), *continues.paths])
            finally:
                self._block = outer

        def round_with(target: ast.expr, item: Any) -> None:
            self.assign(target, item)
            one_round()

        def rounds() -> None:
            if isinstance(node, ast.While):
                self._while(node.test, one_round)
            else:
                body = functools.partial(round_with, node.target)
                orders = self._orders_of(self.value(node.iter), node)
                ways = [functools.partial(self.loop, each, body) for each in orders]
                self.either(SET_ORDER, *ways) if len(ways) > 1 else ways[0]()
            self.run_block(node.orelse)

        self.meet([*self.to_its_end(rounds), *breaks.paths])

    def _orders_of(self, iterable: Any, loop: ast.stmt) -> list[Any]:
        """Where the first or the last item may win, each item of a set gets to be first and last."""
        items = self.content(iterable)
        if not (isinstance(items, Items) and items.is_shuffled and items.kind is not GeneratorType):
            return [iterable]
        inside = all_statements(loop)[1:]
        assigned = (bound_name(target) for each in inside for target in getattr(each, "targets", ()))
        has_winner = any(isinstance(each, ast.Break | ast.Return | ast.Raise) for each in inside)
        if not has_winner and self.scope.variables.keys().isdisjoint(assigned):
            return [iterable]
        turned = (items.certain[index:] + items.certain[:index] for index in range(1, len(items.certain)))
        return [iterable, *(self.new(replace(items, certain=each)) for each in turned)]

    def _while(self, test: ast.expr, one_round: Callable[[], None]) -> None:
        for _ in range(1000):
            if not (truth := self.truth(value := self.value(test))) or (isinstance(test, ast.Constant)):
                break
            one_round()

        def round_and_test() -> None:
            one_round()
            self.value(test)

        if truth is not False:
            self._any_number_of(self.why(value), round_and_test)
            if isinstance(test, ast.Constant):
                raise BranchEnded  # Only a `break` leaves it.

    def loop(self, iterable: Any, body: Callable[[Any], object]) -> None:
        items = self.items_of(iterable)
        before = self.content(iterable)
        why = "" if items.is_whole else self.why(items.others)

        def one_round(item: Any) -> None:
            body(item)
            if isinstance(iterable, Ref) and not _is_alike(before, self.content(iterable)):
                raise NotUnderstood("a list that changes while a loop goes over it")

        for index, item in enumerate(items.certain):
            if why and not (index == 0 and items.keeps_start):
                self._any_number_of(why, lambda: one_round(items.others))
            one_round(item)
        if why and not (items.certain and items.keeps_end):
            self._any_number_of(why, lambda: one_round(items.others))

    def _any_number_of(self, why: str, one_round: Callable[[], object]) -> None:
        """Repeats it until one more round would change nothing that is known."""
        older = set(self.first_contents)
        for number in range(MAX_ROUNDS):
            before = self.here()
            self.perhaps(why, one_round)
            names, refs = self._changed_since(before, older) if number >= ROUNDS_BEFORE_WIDENING - 1 else ([], [])
            for name in names:
                self.scope.variables[name] = self._widened(
                    before.variables.get(name, ABSENT), self.scope.variables[name], why
                )
            for ref in refs:
                content = self.content(ref)
                if isinstance(content, Items) and not content.is_whole:
                    self.heap[ref] = replace(content, others=self._widened(ABSENT, content.others, why))
                else:
                    self.forget(ref, why)
            if not any(self._changed_since(before, older)):
                return
        raise NotUnderstood("a loop that does not settle")

    def _changed_since(self, before: Branch, older: set[Ref]) -> tuple[list[str], list[Ref]]:
        variables = self.scope.variables.items()
        contents = ((ref, before.heap.get(ref) or self.first_contents[ref]) for ref in self.heap if ref in older)
        return (
            [name for name, each in variables if not _covers(before.variables.get(name, ABSENT), each)],
            [ref for ref, content in contents if not _is_alike(content, self.heap[ref])],
        )

    def _widened(self, old: Any, new: Any, why: str) -> Unknown:
        """Anything of the same class, or what it was. The new values that it may be are given up."""
        kept = list(old.options) if isinstance(old, Unknown) and old.options else [old]
        kept = [each for each in kept if isinstance(each, Ref)]
        options = (new.options if isinstance(new, Unknown) else ()) or [new]
        kinds = {self.kind_of(option) for option in options}
        anything = Unknown(why, kind=kinds.pop() if len(kinds) == 1 else None)
        for option in options:
            self.escape(option, why) if not holds(kept, option) else None
        return Unknown(why, (*kept, anything)) if kept else anything

    def _try(self, node: ast.Try) -> None:
        if not node.finalbody:
            self._try_except(node)
            return
        exits = [each for each in (self._block.returns, self._block.breaks, self._block.continues) if each]
        counts = [len(each.paths) for each in exits]
        with self.catching() as raised:
            ends = self.to_its_end(lambda: self._try_except(node))
        leaving = [(each, each.paths[count:]) for each, count in zip(exits, counts, strict=True)]
        for each, count in zip(exits, counts, strict=True):
            del each.paths[count:]
        for each, paths in leaving:
            with contextlib.suppress(BranchEnded):
                value = self.meet(paths)
                self.run_block(node.finalbody)
                self.leave(each, value)
        with contextlib.suppress(BranchEnded):
            error = self.meet(raised)
            self.run_block(node.finalbody)
            self.throw(error if isinstance(error, type) else Unknown(self.why(error)))
        self.meet(ends)
        self.run_block(node.finalbody)

    def _try_except(self, node: ast.Try) -> None:
        with self.catching() as raised:
            ends = self.to_its_end(lambda: self.run_block(node.body))

        def without_error() -> None:
            self.meet(ends)
            self.run_block(node.orelse)

        ends = self.to_its_end(without_error)
        for kind in {path.value if isinstance(path.value, type) else None for path in raised}:
            same = [path for path in raised if (path.value if isinstance(path.value, type) else None) is kind]
            ends += self.to_its_end(functools.partial(self._handle, node.handlers, same, kind))
        self.meet(ends)

    def _handle(self, handlers: list[ast.ExceptHandler], raised: list[Branch], kind: type | None) -> None:
        self.meet([replace(path, value=None) for path in raised])
        why = self.doubt[0] if self.doubt else "an exception"
        error = kind or Unknown(why)

        def handle(rest: list[ast.ExceptHandler]) -> None:
            if not rest:
                self.throw(error)
            caught = self.new(Entries(kind, {}, Unknown(why))) if kind else Unknown(why, is_true=True)
            fits = self.call(isinstance, [caught, self.value(rest[0].type)], {}) if rest[0].type else True
            self.decide(fits, lambda: run(rest[0], caught), lambda: handle(rest[1:]))

        def run(handler: ast.ExceptHandler, caught: Any) -> None:
            self.scope.variables |= {handler.name: caught} if handler.name else {}
            outer, self._block = self._block, replace(self._block, handled=error)
            try:
                self.run_block(handler.body)
            finally:
                self._block = outer

        handle(handlers)

    def _with(self, items: list[ast.withitem], body: list[ast.stmt]) -> None:
        if not items:
            self.run_block(body)
            return
        manager = self.value(items[0].context_expr)
        entered = manager if isinstance(manager, OpenFile) else self.call_unseen(Unknown(self.why(manager)), [manager])
        self.assign(items[0].optional_vars, entered) if items[0].optional_vars else None
        if isinstance(manager, OpenFile):
            self._with(items[1:], body)
            return
        with self.catching() as raised:
            ends = self.to_its_end(lambda: self._with(items[1:], body))
        for path in raised:  # The manager may swallow it, or not.
            self.resume(path)
            self.may_throw(path.value)
        doubt = ("a `with` that may swallow an exception", self.site)
        self.meet([*ends, *(replace(path, value=None, doubt=doubt) for path in raised)])

    def _match(self, subject: Any, cases: list[ast.match_case]) -> None:
        if not cases:
            return
        case, others = cases[0], functools.partial(self._match, subject, cases[1:])
        body = functools.partial(self.run_block, case.body)
        self.decide(
            self._fits(subject, case.pattern),
            lambda: self.branch(case.guard, body, others) if case.guard else body(),
            others,
        )

    def _fits(self, subject: Any, pattern: ast.pattern) -> Any:
        content = self.content(subject)
        match pattern:
            case ast.MatchValue(value=written):
                return self.comparison(ast.Eq(), subject, self.value(written))
            case ast.MatchSingleton(value=value):
                return self.is_identical(subject, value)
            case ast.MatchAs(pattern=inner, name=name):
                self.scope.variables |= {name: subject} if name else {}
                return self._fits(subject, inner) if inner else True
            case ast.MatchOr(patterns=choices) if not any(getattr(each, "name", None) for each in ast.walk(pattern)):
                return self.call(any, [self.new(Items(list, tuple(self._fits(subject, each) for each in choices)))], {})
            case ast.MatchSequence(patterns=parts) if (
                isinstance(content, Items)
                and content.is_whole
                and content.kind in (list, tuple)
                and not any(isinstance(each, ast.MatchStar) for each in parts)
            ):
                return len(parts) == len(content.certain) and self._all_fit(zip(content.certain, parts, strict=True))
            case ast.MatchMapping(keys=keys, patterns=parts, rest=None) if (
                isinstance(content, Entries) and content.kind is dict
            ):
                names = list(map(self.value, keys))
                if all(self.contains(subject, name) is True for name in names):
                    return self._all_fit(
                        (self.item(subject, name), part) for name, part in zip(names, parts, strict=True)
                    )
        self.escape(subject, why := self.why(subject))
        captured = (getattr(each, "name", None) or getattr(each, "rest", None) for each in ast.walk(pattern))
        self.scope.variables |= dict.fromkeys(filter(None, captured), Unknown(why))
        return Unknown(why)

    def _all_fit(self, pairs: Iterator[tuple[Any, ast.pattern]]) -> Any:
        return self.call(all, [self.new(Items(list, tuple(self._fits(*pair) for pair in pairs)))], {})

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        origin = next(iter(modules_named(node, self.scope.function)), "")
        for alias in node.names:
            name = (
                origin
                if isinstance(node, ast.ImportFrom)
                else alias.name
                if alias.asname
                else alias.name.partition(".")[0]
            )
            module = sys.modules.get(name)
            value: Any = module if isinstance(module, ModuleType) else self.unknown(Unknown(f"the module `{name}`"))
            value = self.attribute(value, alias.name) if isinstance(node, ast.ImportFrom) else value
            self.scope.variables[alias.asname or alias.name.partition(".")[0]] = value


@functools.cache
def _outline(function: AnyFunction) -> tuple[frozenset[str], bool]:
    """The function's own variables, and whether it is a generator."""
    body = function.body if isinstance(function.body, list) else [function.body]
    nodes = [node for part in body for node in _own_nodes(part)]
    names = parameter_names(function)
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            names.add(name)
    shared = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
    return frozenset(names - shared), any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Without the functions in it, and without the variables of its comprehensions."""
    yield node
    if not isinstance(node, AnyFunction | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from () if isinstance(node, ast.comprehension) and child is node.target else _own_nodes(child)


def _captured(function: Closure) -> Iterator[Any]:
    names = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
    scope: Frame | None = function.scope
    while scope:
        yield from (value for name, value in scope.variables.items() if name in names)
        scope = scope.outer


def _covers(old: Any, new: Any) -> bool:
    """Whether `new` tells of nothing that `old` did not allow for."""
    olds, news = ((each.options or (each,)) if isinstance(each, Unknown) else (each,) for each in (old, new))
    kinds = {each.kind for each in olds if isinstance(each, Unknown) and not (each.is_true or each.is_false)}

    def is_allowed(value: Any) -> bool:
        if isinstance(value, Unknown):
            return None in kinds or value.kind in kinds
        return (value is ABSENT or is_simple(value)) and (None in kinds or type(value) in kinds)

    return all(holds(olds, each) or is_allowed(each) for each in news)


def _is_alike(old: Any, new: Any) -> bool:
    if isinstance(old, Items) and isinstance(new, Items):
        is_kept = len(old.certain) == len(new.certain) and all(map(is_same, old.certain, new.certain))
        return is_kept and old.is_whole == new.is_whole and _covers(old.others, new.others)
    if isinstance(old, Entries) and isinstance(new, Entries):
        return bool(old.rest) == bool(new.rest) and all(
            _covers(old.known.get(key, ABSENT), each) for key, each in new.known.items()
        )
    return isinstance(old, Unknown)
